"""Whole runs through the real drivers against the emulators, and what may go wrong in them."""

import pytest

from solscreen.bench.devices import DeviceError, ReflexStop
from solscreen.bench.drivers.person import Person
from solscreen.cli.describe import outcome
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.titration.questions import Topic
from solscreen_db.journal import Journal
from tests.bench.lab import PERSON, TRUE_MG_ML
from tests.support.fake_bench import Answering
from tests.support.wall_clock import set_clock


@pytest.mark.parametrize(("pump", "celsius"), [("ne1000", 30), ("cavro", None)])
def test_a_whole_titration_brackets_the_truth(make_lab, pump, celsius):
    lab = make_lab(pump).fill()
    run = lab.go(lab.create(temperature_c=celsius))
    assert (run.status, run.source, run.warning, lab.safe) == ("completed", "simulated", None, True)
    truth = lab.bench.vial.sample.solubility_at(celsius or 25)
    assert run.result.low_mg_ml < truth < run.result.high_mg_ml
    assert [step.dose_ml for step in run.steps] == pytest.approx(lab.bench.pump.deliveries)
    assert all(step.temperature_c == pytest.approx(celsius or 25, abs=1) for step in run.steps)


def test_nothing_is_dosed_without_a_word_that_the_vial_is_in_place(make_lab):
    lab = make_lab().fill()
    run = lab.go(lab.create(vial_id=None))
    assert (run.status, run.question.topic, lab.bench.pump.deliveries) == ("waiting", "vial", [])
    assert (lab.go(run.id, "stop").status, lab.bench.pump.deliveries) == ("cancelled", [])


def test_not_even_the_first_dose_goes_in_while_the_camera_is_blind(make_lab):
    lab = make_lab().fill()
    lab.bench.camera.mode = "black"
    run = lab.go(lab.create())
    assert "cannot be used" in run.question.text
    assert (lab.go(run.id, "continue").status, lab.bench.pump.deliveries) == ("waiting", [])
    lab.bench.camera.mode = "live"
    assert lab.go(run.id, "continue").status == "completed"


def test_the_last_runs_vial_is_not_taken_for_a_fresh_one(make_lab):
    lab = make_lab().fill()
    lab.put(0, liquid_ml=19)
    assert "could overflow" in lab.go(lab.create()).question.text
    assert not lab.bench.pump.deliveries


def test_a_person_is_never_told_twice_to_add_one_dose(make_lab):
    lab = make_lab()
    lab.table["pump"] = {}
    lab.change("pump", **PERSON)
    run = lab.go(lab.create())
    assert run.question.text.startswith("Add 1 mL") and "Add" not in outcome(run)
    assert "Add nothing now" in lab.go(run.id).question.text


def test_a_stop_while_the_pump_gets_ready_prevents_the_dose(make_lab, home):
    lab = make_lab().fill()
    lab.bench.pump.on_command = lambda command: (
        command == "CLD INF" and EmergencyStop(home, "lab").set()
    )
    assert lab.go(lab.create()).status == "interrupted"
    assert "RUN" not in lab.bench.pump.commands


def test_a_paused_run_asks_for_its_vial_after_the_pump_was_used_for_something_else(make_lab, bench):
    lab = make_lab("cavro").fill()
    lab.bench.camera.inject("power_loss", nth=3)
    run = lab.go(lab.create())
    lab.bench.camera.mode = "live"
    bench("flush", "--solvent", "ethanol", "--yes")
    assert "back in place" in lab.go(run.id, "continue").question.text


@pytest.mark.slow
def test_a_run_at_room_temperature_waits_for_the_last_runs_heat_to_go(make_lab):
    lab = make_lab().fill()
    lab.change("hotplate", sensor="plate")
    lab.go(lab.create(temperature_c=60))
    lab.fill().put(50, temperature_c=55)
    run = lab.go(lab.create(vial_id="v2"))
    assert run.steps[0].temperature_c < 28
    assert run.result.low_mg_ml < TRUE_MG_ML < run.result.high_mg_ml


def test_a_plate_that_stays_warm_is_not_passed_off_as_the_room(make_lab):
    lab = make_lab().fill()
    lab.change("hotplate", sensor="plate")
    for command in ("START_1", "OUT_SP_1 45"):
        lab.bench.hotplate.handle(command)
    lab.bench.hotplate.probe = "absent"
    lab.clock.sleep(600)
    run = lab.go(lab.create())
    assert (run.status, lab.bench.pump.deliveries, lab.safe) == ("interrupted", [], True)
    assert "stays at 45 °C" in run.message


def test_a_resume_after_a_long_gap_asks_first(make_lab, monkeypatch):
    lab = make_lab().fill()
    lab.bench.pump.inject("drop_command", match="RUN", nth=2)
    run = lab.go(lab.create())
    set_clock(monkeypatch.setattr, hours=3)
    run = lab.go(run.id)
    assert (run.question.topic, len(lab.bench.pump.deliveries)) == ("long_gap", 1)


def test_the_chemists_word_on_a_vial_that_has_gone_cold_is_not_taken(make_lab):
    lab = make_lab().fill()
    lab.protocol |= {"by_hand": True, "operator_wait_s": 0}
    lab.change("pump")
    heating_when_asked = []

    class Slow(Answering):
        def show(self, question):
            super().show(question)
            heating_when_asked.append(lab.bench.hotplate.heating)
            if question.topic is Topic.DEVICE:
                raise KeyboardInterrupt

    run = lab.go(lab.create(temperature_c=30), operator=Slow(lambda question: "no"))
    assert heating_when_asked == [True, False]
    assert run.status == "interrupted"
    assert Journal(lab.store, run.id).history.steps[-1].answer(Topic.END_POINT) is None


def test_by_hand_a_frame_that_froze_between_steps_is_no_evidence(make_lab):
    lab = make_lab(hotplate=PERSON).fill()
    lab.bench.camera.mode = "frozen"
    person = Answering(lambda question: "stop" if question.topic is Topic.DEVICE else "")
    run = lab.go(lab.create(), operator=person)
    assert "frozen" in person.asked[-1].text
    assert run.result is None


@pytest.fixture
def arm(monkeypatch):
    """Stands in for the arm's driver: each move or recovery raises the next fault, if any."""

    class Arm:
        def __init__(self):
            self.faults, self.calls = [], []

        def act(self, call):
            self.calls.append(call)
            if self.faults and (fault := self.faults.pop(0)):
                raise fault

    arm = Arm()
    monkeypatch.setattr(Person, "move_to_view", lambda *_: arm.act("move"))
    monkeypatch.setattr(Person, "recover", lambda *_: arm.act("recover"))
    return arm


@pytest.mark.slow
def test_each_reflex_stop_needs_its_own_word(make_lab, arm):
    lab = make_lab(arm=PERSON).fill()
    arm.faults = [ReflexStop("hit."), None, ReflexStop("hit.")]
    run = lab.go(lab.create())
    assert (run.question.topic, arm.calls) == ("reflex", ["move"])
    assert lab.go(run.id, "continue").question.topic == "reflex"
    assert arm.calls == ["move", "recover", "move"]
    arm.faults = [ReflexStop("recovery failed.")]
    assert "recovery failed" in lab.go(run.id, "continue").question.text
    assert lab.go(run.id, "continue").status == "completed"


def test_an_arm_that_failed_to_arrive_is_not_moved_again_unasked(make_lab, arm):
    lab = make_lab(arm=PERSON).fill()
    arm.faults = [DeviceError("was stopped.")]
    assert (lab.go(lab.create()).question.topic, arm.calls) == ("device", ["move"])
