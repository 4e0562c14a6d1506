"""Somebody else's robot, over HTTP."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from sqlalchemy import event, func, select, update

from solscreen.runs import service
from solscreen.server import webhooks
from solscreen_db import references
from solscreen_db.tables import Action, Dose, Frame, FrameImage, Run, now
from tests.server.lab import REPLAYED, events_in
from tests.server.robot import RUNS, Robot
from tests.support import gauge
from tests.support.comparing import make_gauge_compare
from tests.support.gauge import gauge_photo


@pytest.fixture
def compared(monkeypatch):
    return make_gauge_compare(monkeypatch)


def count(store, table, *where):
    with store.session() as session:
        return session.scalar(select(func.count()).select_from(table).where(*where))


def fall_silent(store):
    with store.session() as session:
        session.execute(update(Action).values(asked_at=now() - timedelta(hours=1)))


def changed(robot, kind, form):
    """It does nothing at each action of this kind, and reports this."""
    do = robot.do
    robot.do = lambda a: robot.done.append(a) or form if a["action"] == kind else do(a)


def refusal(response):
    return response.status_code, response.json()["fields"]


@pytest.mark.parametrize("more", [{}, {"temperature_c": 40, "mg_ml": 14}])
def test_a_robot_titrates_and_a_repeated_report_changes_nothing(hook, more):
    robot = Robot(hook, **more)
    run = robot.until("finish", times=2)["run"]
    assert (run["status"], run["reported_by"]) == ("completed", "program")
    assert robot.is_booked_truly(run) and run["result"]["kind"] == "between"
    assert run["result"]["measured_c"] == more.get("temperature_c")
    assert robot.next()["run"] == run
    events = events_in(hook.get(f"{robot.url}/events").text)
    assert [name for name, _ in events] == ["step"] * len(run["steps"]) + ["status", "end"]


def test_references_are_asked_for_once_kept_and_read_once(hook, compared, monkeypatch):
    pictures, judge = set(), gauge.Gauge.judge_against

    def noting(self, pixels, given):
        pictures.update([*given.blanks, *given.solids])
        return judge(self, pixels, given)

    monkeypatch.setattr(gauge.Gauge, "judge_against", noting)
    first = Robot(hook)
    assert first.is_booked_truly(first.until("finish")["run"])
    assert first.asked("photograph", "of")[:3] == ["blank", "solid", "sample"]
    second = Robot(hook)
    second.step(second.until("dose"))
    second.step(second.until("photograph"))
    assert set(second.asked("photograph", "of")) == {"sample"}
    assert (compared[-1]["blanks"], compared[-1]["solids"]) == ([0], [3])
    assert len(pictures) == 2  # A backend encodes each object once.
    assert Robot(hook, simulated=True).next()["of"] == "blank"


def test_a_skipped_blank_is_not_asked_for_again(hook, compared):
    robot = Robot(hook)
    blank = robot.next()
    assert refusal(robot.send(blank, {"answer": "no"})) == (422, ["answer"])
    robot.send(blank, {"answer": "skip"}).raise_for_status()
    robot.step(robot.until("dose"))
    robot.until("dose")
    assert set(robot.asked("photograph", "of")) == {"sample"}


@pytest.mark.parametrize("shown", [{"blank": 3}, {"blank": 1, "solid": 0}, {"solid": 0}])
def test_faulty_references_are_not_kept_on_a_robots_first_choice(hook, store, compared, shown):
    robot = Robot(hook)
    robot.references |= shown
    robot.step(robot.until("ask"))
    assert not references.shown(store, "external", "measured")
    robot.until("dose")
    assert not any(any(each["blanks"]) for each in compared)


@pytest.mark.parametrize(
    ("kind", "form"),
    [
        ("dose", {"ml": 0}),
        ("dose", {"ml": 0.0001}),
        ("stir", {"seconds": 0.001}),
        ("photograph", {"image": [gauge_photo(50, liquid_ml=0)]}),  # A frozen camera.
    ],
)
def test_a_robot_that_always_says_continue_is_not_asked_for_ever(hook, kind, form):
    changed(robot := Robot(hook), kind, form)
    run = robot.until("finish")["run"]
    assert run["status"] == "failed" and "3 times" in run["message"]
    assert len(robot.asked("ask", "text")) == 3


def test_a_timer_in_whole_seconds_will_do(hook, store):
    with store.home.config_file.open("a") as file:
        file.write("[protocols.brief]\nwait_s = 1.3\n")
    robot = Robot(hook, protocol="brief")
    assert robot.until("stir")["seconds"] == 1


def test_stale_impossible_and_contradicting_reports_change_nothing(hook):
    robot = Robot(hook, first_ml=0.01)
    look = robot.next()
    for form in [{"image": [b"text"]}, {"image": [gauge_photo(1)] * 2}, {}]:
        assert refusal(robot.send(look, form)) == (422, ["image"])
    dose = robot.until("dose")
    for form in [{"ml": -1}, {"ml": "nan"}, {"ml": 300}, {"ml": 10}, {"ml": "a"}, {}]:
        assert refusal(robot.send(dose, form)) == (422, ["ml"])
    assert refusal(robot.send(dose, {"seconds": 3})) == (422, ["seconds"])
    for number in (0, dose["number"] + 1):
        assert robot.send({"number": number}, {"ml": 1}).status_code == 409
    assert robot.send(look, {"image": [gauge_photo(1)]}).status_code == 409
    assert (robot.next(), robot.run()["steps"]) == (dose, [])
    stir = robot.send(dose, {"ml": 0.011}).json()
    assert "ml 0.011" in robot.send(dose, {"ml": 0.01}).json()["message"]
    assert (robot.next(), robot.run()["steps"][0]["volume_ml"]) == (stir, 0.011)
    driven = hook.post(RUNS, json=REPLAYED).json()
    assert hook.get(f"{RUNS}/{driven['id']}/next").status_code == 409


def test_reports_that_come_at_once_are_booked_once(hook):
    robot = Robot(hook)
    with ThreadPoolExecutor(4) as pool:
        [action] = {each["number"]: each for each in pool.map(Robot.next, [robot] * 4)}.values()
        for _ in range(5):
            answers = list(pool.map(robot.send, [action] * 4, [robot.do(action)] * 4))
            assert {(each.status_code, each.text) for each in answers} == {(200, answers[0].text)}
            action = answers[0].json()
        dose, before_ml = robot.until("dose"), robot.vial.liquid_ml
        answers = pool.map(robot.send, [dose] * 2, [{"ml": 0.5}, {"ml": 0.6}])
        won_ml = dict(zip([each.status_code for each in answers], [0.5, 0.6], strict=True))
    assert won_ml.keys() == {200, 409}
    assert robot.run()["steps"][-1]["volume_ml"] == before_ml + won_ml[200]


class PowerCut:
    """Within `with`, the commit of this number among those that write fails."""

    def __init__(self, store, number):
        self.number, self.left, self.cuts = number, 0, 0
        event.listen(store.engine, "commit", self._commit)

    def __enter__(self):
        self.left = self.number

    def __exit__(self, *_):
        self.left = 0

    def _commit(self, connection):
        if self.left and connection.connection.in_transaction:
            self.left -= 1
            if not self.left:
                self.cuts += 1
                connection.connection.rollback()
                raise OSError("power cut")


@pytest.mark.parametrize("commit", range(1, 7))
def test_a_crash_at_any_commit_books_nothing_twice_and_loses_nothing(hook, store, compared, commit):
    """The first dose falls short, and is told of only in answer to a question."""
    robot, cut = Robot(hook, mg_ml=500, temperature_c=30), PowerCut(store, commit)
    action, numbers = robot.next(), []
    while action["action"] != "finish":
        if action["action"] == "dose" and not robot.vial.liquid_ml:
            robot.vial.add(0.3)
            fall_silent(store)
            with cut:
                robot.next()
            action, form = robot.next(), {"answer": "0.3"}
        else:
            form = robot.do(action)
            form = {"celsius": 33} if "celsius" in form else form
        with cut:
            robot.send(action, form)
        due, sent = robot.next(), action
        action = robot.send(sent, form).json()
        assert due in (sent, action)
        numbers.append(action["number"])
    assert cut.cuts and robot.is_booked_truly(action["run"])
    assert ["33 °C" in text for text in robot.asked("ask", "text")] == [True]
    assert count(store, Dose) == len(robot.asked("dose", "ml")) + 1
    assert len(numbers) == len(set(numbers))


@pytest.mark.parametrize("told", ["late", "answer", "page", "not at all"])
def test_a_dose_that_is_long_overdue_is_never_handed_out_again(hook, store, told):
    robot = Robot(hook)
    look = robot.next()
    dose = robot.send(look, photograph := robot.do(look)).json()
    robot.do(dose)
    fall_silent(store)
    question = robot.send(look, photograph).json()  # It starts again from its last report.
    assert question == robot.next() and question["topic"] == "dose"
    assert robot.run()["dose_in_doubt_ml"] == dose["ml"]
    if told == "not at all":
        run = robot.step(question, times=2)["run"]
        assert (run["status"], run["steps"]) == ("failed", [])
        return
    if told == "page":
        answer = {"number": robot.run()["question"]["number"], "answer": "1"}
        hook.post(f"{robot.url}/answer", json=answer).raise_for_status()
    first, second = (dose, {"ml": 1}), (question, {"answer": "0.9"})
    if told != "late":
        first, second = (question, {"answer": "1"}), (dose, {"ml": 0.9})
    stir = robot.send(*first).json()
    assert stir["action"] == "stir" and robot.send(*first).json() == stir
    assert robot.send(*second).status_code == 409
    assert robot.send(look, photograph).json() == (dose if told == "late" else stir)
    assert [step["volume_ml"] for step in robot.run()["steps"]] == [1]


@pytest.mark.parametrize("kind", ["dose", "stir", "photograph"])
def test_a_cancelled_run_takes_the_last_report_and_says_finish(hook, kind):
    robot = Robot(hook)
    action = robot.until(kind)
    hook.post(f"{robot.url}/cancel")
    assert robot.next()["action"] == "finish"
    run = robot.step(action, times=2)["run"]
    assert run["status"] == "cancelled" and run["dose_in_doubt_ml"] is None
    assert sum(step["dose_ml"] for step in run["steps"]) == robot.vial.liquid_ml
    assert robot.send(robot.next(), {"ml": 1}).status_code == 409


def test_a_cancel_that_came_while_a_report_was_judged_holds(hook, store):
    robot = Robot(hook)
    look = robot.next()
    assert robot.send(look, photograph := robot.do(look)).json()["action"] == "dose"
    with store.locks.run(robot.id):
        service.cancel(store, robot.id, wait_s=0)
    assert robot.send(look, photograph).json()["run"]["status"] == "cancelled"


@pytest.mark.parametrize("kind", ["dose", "photograph"])
@pytest.mark.parametrize("halt", ["pause", "stop"])
def test_a_halt_books_what_was_done_and_hands_out_nothing(hook, store, compared, halt, kind):
    robot = Robot(hook)
    form = robot.do(action := robot.until(kind))
    if halt == "pause":
        service.pause(store, robot.id)
    else:
        stop = hook.post("/v1/benches/external/stop").json()
        assert not stop["confirmed"] and "cannot stop" in stop["devices"][0]["detail"]
    assert robot.send(action, form).status_code == 409
    frames = count(store, Frame)
    assert robot.send(action, form).status_code == 409
    assert "is recorded" in robot.next()["message"] and count(store, Frame) == frames
    assert sum(step["dose_ml"] for step in robot.run()["steps"]) == robot.vial.liquid_ml
    hook.post(f"{robot.url}/resume" if halt == "pause" else "/v1/benches/external/reset")
    assert robot.send(action, form).json()["number"] == action["number"] + 1
    assert robot.run()["status"] == "running"


def test_a_person_may_judge_by_eye_in_place_of_a_dose(hook, store):
    robot = Robot(hook)
    with store.session() as session:
        session.execute(update(Run).values(reported_by="person"))
    first = robot.next()
    assert robot.send(first, {"answer": "judge"}).status_code == 422
    robot.step(first)
    question = robot.send(robot.until("dose"), {"answer": "judge"}).json()
    run = robot.send(question, {"answer": "yes"}).json()["run"]
    assert (question["topic"], run["steps"][-1]["volume_ml"]) == ("end_point", first["ml"])


def test_a_webhook_tells_of_the_end(hook, hub, receiver):
    Robot(hook, mg_ml=500, webhook_url=receiver.url).until("finish")
    webhooks.deliver_due(hub)
    assert [each["type"] for each in receiver.events] == ["titration.completed"]


def test_a_fixed_camera_is_asked_for_bursts_which_are_kept(hook, store, compared):
    robot = Robot(hook, fixed_camera=True)
    question = robot.until("ask")  # Nothing moves in these pictures.
    assert question["topic"] == "stirring"
    robot.send(question, {"answer": "stirred"})
    robot.until("dose")
    assert (bursts := [each for each in robot.done if each.get("stirring")])
    assert count(store, FrameImage) == sum(each["frames"] for each in bursts)


def test_the_temperature_that_was_reached_is_that_of_the_result(hook):
    robot = Robot(hook, temperature_c=40)
    robot.vial.temperature_c = 35
    changed(robot, "set_temperature", {"celsius": 35})
    run = robot.until("finish")["run"]
    assert ["35 °C" in text for text in robot.asked("ask", "text")] == [True]
    assert run["result"]["measured_c"] == 35 and robot.is_booked_truly(run)


def test_a_vial_that_is_too_hot_for_its_solvent_gets_no_dose(hook):
    robot = Robot(hook, temperature_c=40)
    heat = robot.until("set_temperature")
    for celsius in (70, 313.15):
        assert refusal(robot.send(heat, {"celsius": celsius})) == (422, ["celsius"])
    assert robot.next() == heat
    robot.step(robot.until("dose"))
    look = robot.until("photograph")
    assert refusal(robot.send(look, (form := robot.do(look)) | {"celsius": 70}))[0] == 422
    assert robot.send(look, form | {"celsius": 41}).status_code == 200


@pytest.mark.parametrize(("celsius", "status"), [(298, 422), (31, 200)])
def test_a_warm_room_is_no_overheating_but_kelvin_is_refused(hook, celsius, status):
    robot = Robot(hook, solvent="dichloromethane")
    robot.step(robot.until("dose"))
    look = robot.until("photograph")
    assert robot.send(look, robot.do(look) | {"celsius": celsius}).status_code == status


def test_milliseconds_are_not_taken_for_hours_of_stirring(hook, store):
    robot = Robot(hook)
    stir = robot.until("stir")
    long = {"seconds": 1000 * stir["seconds"]}
    assert refusal(robot.send(stir, long)) == (422, ["seconds"])
    with store.session() as session:  # It really was left to stir.
        session.execute(update(Action).values(asked_at=now() - timedelta(**long)))
    assert robot.send(stir, long).status_code == 200
