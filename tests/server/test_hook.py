"""The hook in this process. Where a worker would take a run, the test does."""

import io
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from solscreen.errors import SolscreenError
from solscreen.runs.dispatch import carry_out
from solscreen.runs.execution.execute import RunContext
from solscreen.server import titrations
from solscreen_db import runs
from solscreen_db.journal import Journal
from solscreen_db.records import list_runs, read_run
from tests.server.lab import REPLAYED, events_in
from tests.support.gauge import gauge_photo

RUNS = "/v1/titrations"
SIMULATED = {"solute": "caffeine", "solvent": "ethanol", "backend": "gauge"}


def finished(hook, store, **more):
    run_id = hook.post(RUNS, json=REPLAYED | more).json()["id"]
    carry_out(store, run_id, RunContext())
    return run_id


def test_a_submission_is_queued_and_reads_as_the_command_line_shows_it(hook, store):
    response = hook.post(RUNS, json=SIMULATED)
    run = response.json()
    assert (response.status_code, run["status"], run["source"]) == (202, "queued", "simulated")
    assert hook.get(response.headers["Location"]).json() == run
    assert run == read_run(store, run["id"]).model_dump(mode="json")
    assert hook.get("/v1/benches/simulator").json()["queue"] == [run["id"]]


def test_fifty_submissions_at_once_with_one_key_make_one_run(hook, store):
    def submit(body):
        return hook.post(RUNS, json=body, headers={"Idempotency-Key": "k"})

    with ThreadPoolExecutor(50) as pool:
        responses = list(pool.map(submit, [REPLAYED] * 50))
    [run] = list_runs(store)
    assert {(r.status_code, r.json()["id"]) for r in responses} == {(202, run.id)}
    hook.post("/v1/benches/replay/stop")
    reordered = dict(reversed(REPLAYED.items())) | {"mass_mg": 50.0, "vial_id": None}
    assert submit(reordered).json()["id"] == run.id
    assert submit(REPLAYED | {"mass_mg": 51}).status_code == 409


FAULTS = [
    ({"mass_mg": 0}, "mass_mg"),
    ({"mass_mg": True}, "mass_mg"),
    ({"mass_mg": "50 mg"}, "mass_mg"),
    ({"mass_mg": 30_000}, "mass_mg"),
    ({"mass": 50}, "mass"),
    ({"solute": " "}, "solute"),
    ({"solvent": "a\0b"}, "solvent"),
    ({"solute": None}, "solute"),
    ({"solute": "AB-1"}, "sim_solubility_mg_ml"),
    ({"temperature_c": 95}, "temperature_c"),
    ({"backend": "nope"}, "backend"),
    ({"protocol": "nope"}, "protocol"),
    ({"sim_colour": "plaid"}, "sim_colour"),
    ({"bench": "by-hand", "mass_mg": 50}, "bench"),
    ({"replay": "a"}, "mass_mg"),
    ({"replay": "a", "mass_mg": 50, "sim_colour": "blue"}, "sim_colour"),
    ({"replay": ".", "mass_mg": 50}, "replay"),
    ({"replay": "a" * 5000}, "replay"),
    ({"model": "\0"}, "model"),
    ({"webhook_url": "http://unlisted.invalid/"}, "webhook_url"),
    ({"webhook_url": "ftp://127.0.0.1/"}, "webhook_url"),
    ({"webhook_url": ""}, "webhook_url"),
]


def test_a_bad_value_is_refused_by_its_field_and_nothing_is_queued(hook, store):
    for fault, field in FAULTS:
        response = hook.post(RUNS, json=SIMULATED | fault)
        error = response.json()
        assert (response.status_code, error["error"]) == (422, "invalid"), fault
        assert field in error["fields"] and "--" not in error["message"], error
    assert not list(list_runs(store))


def test_a_body_that_is_no_json_object_is_refused(hook):
    start = b'{"solute": "a", "solvent": "b", '
    odd = [start + b'"mass_mg": NaN}', start + b'"\\ud800": 1}', b'{"solute": "\\ud800"}']
    for body in [b"", b"{", b"[]", b"null", b"\xff\xfe\xfd", b"[" * 30_000, *odd]:
        response = hook.post(RUNS, content=body, headers={"Content-Type": "application/json"})
        assert (response.status_code, response.json()["error"]) == (422, "invalid"), body
    assert "Content-Type" in hook.post(RUNS, data=SIMULATED).json()["message"]


def test_only_the_listed_folders_can_be_named(hook, store, tmp_path):
    listed = store.home.home / "recordings"
    outside = shutil.copytree(listed / "a", tmp_path / "outside")
    (listed / "link").symlink_to(outside)
    paths = [outside, "../../outside", "link", tmp_path / "missing"]
    answers = [hook.post(RUNS, json=REPLAYED | {"replay": str(path)}).json() for path in paths]
    assert answers[0]["fields"] == ["replay"] and all(answer == answers[0] for answer in answers)
    assert hook.post(RUNS, json=REPLAYED | {"model": str(outside)}).json()["fields"] == ["model"]
    assert hook.post(RUNS, json=REPLAYED | {"replay": str(listed / "a")}).status_code == 202


def test_what_is_unknown_is_404(hook, store):
    run_id = hook.post(RUNS, json=REPLAYED).json()["id"]
    responses = [
        *(hook.get(f"{RUNS}/{start}") for start in (run_id[:6], "%00", "nope/events")),
        *(hook.post(path) for path in (f"{RUNS}/nope/cancel", "/v1/benches/nope/stop", "/nope")),
        hook.post(RUNS, json=SIMULATED | {"bench": "nope"}),
        hook.get(f"/v1/images/{'0' * 64}"),
        hook.get(f"{RUNS}/{run_id}/webhook"),
    ]
    assert {(r.status_code, r.json()["error"]) for r in responses} == {(404, "not_found")}


def test_a_full_queue_is_429_and_a_used_vial_422(hook):
    ids = [hook.post(RUNS, json=REPLAYED | {"vial_id": f"v{n}"}).json()["id"] for n in range(5)]
    full = hook.post(RUNS, json=REPLAYED)
    assert full.status_code == 429 and full.headers["Retry-After"]
    assert hook.post(f"{RUNS}/{ids[0]}/cancel").json()["status"] == "cancelled"
    assert hook.post(RUNS, json=REPLAYED | {"vial_id": "v1"}).json()["fields"] == ["vial_id"]
    assert hook.post(RUNS, json=REPLAYED).status_code == 202
    assert hook.post(f"{RUNS}/{ids[0]}/resume").status_code == 409


def test_faults_of_the_server_are_503_and_the_stop_still_works(hook, hub, monkeypatch):
    def fail(*_, **__):
        raise SolscreenError("The database failed.")

    hub.store.home.config_file.write_text(hub.store.home.config_file.read_text() + "\noops")
    assert hook.post(RUNS, json=REPLAYED).status_code == 503
    assert hook.post("/v1/benches/by-hand/stop").json()["confirmed"]
    monkeypatch.setattr(titrations, "list_runs", fail)
    assert hook.get(RUNS).json()["error"] == "unavailable"
    hub.store.home.config_file.write_text("")
    assert hook.get("/healthz").status_code == 200
    hub.ready.clear()
    assert hook.get("/healthz").status_code == 503


def test_pages_are_filtered_and_do_not_shift(hook):
    ids = [hook.post(RUNS, json=REPLAYED | {"solute": n}).json()["id"] for n in "ABAA"]
    first = hook.get(RUNS, params={"solute": "a", "limit": 2}).json()
    hook.post(RUNS, json=REPLAYED | {"solute": "A"})
    second = hook.get(RUNS, params={"solute": "a", "limit": 2, "after": first["next"]}).json()
    assert [run["id"] for run in first["items"] + second["items"]] == [ids[3], ids[2], ids[0]]
    assert second["next"] is None
    assert hook.get(RUNS, params={"status": "completed"}).json()["items"] == []
    assert hook.get(RUNS, params={"state": "queued"}).json()["fields"] == ["state"]


def test_events_tell_each_step_once_and_end_with_the_run(hook, store):
    run_id = finished(hook, store)
    events = events_in(hook.get(f"{RUNS}/{run_id}/events").text)
    assert [name for name, _ in events] == ["step"] * 4 + ["status", "end"]
    assert events[-1][1] == hook.get(f"{RUNS}/{run_id}").json()
    again = hook.get(f"{RUNS}/{run_id}/events", headers={"Last-Event-ID": "3"})
    assert events_in(again.text) == events[3:]


def test_frames_lead_to_their_images_and_features(hook, store):
    frames = hook.get(f"{RUNS}/{finished(hook, store)}/frames", params={"vectors": True}).json()
    assert [frame["verdict"]["features"]["mg"] for frame in frames] == [20, 10, 0, 0]
    assert frames[0]["vector"] == [20, 1] and frames[0]["verdict"]["box"] == [4, 4, 28, 28]
    original = store.home.home / "recordings" / "a" / "0.png"
    assert hook.get(frames[0]["image_url"]).content == original.read_bytes()
    assert Image.open(io.BytesIO(hook.get(frames[0]["preview_url"]).content)).format == "JPEG"


def test_classify(hook):
    def classify(data, **form):
        files = {"image": ("v.png", data)}
        return hook.post("/v1/classify", files=files, data={"backend": "gauge"} | form).json()

    verdict = classify(gauge_photo(12))
    assert (verdict["image"], verdict["state"]) == ("v.png", "undissolved")
    assert verdict["features"] == {"mg": 12}
    assert classify(b"no image")["state"] == classify(b"")["state"] == "unusable"
    assert classify(b"x", backend="nope")["fields"] == ["backend"]
    assert classify(b"x", backend="assnet")["fields"] == ["checked"]
    assert classify(b"x", model="..")["fields"] == ["model"]
    assert hook.post("/v1/classify", data={"image": "text"}).json()["fields"] == ["image"]


def test_a_stop_interrupts_a_run_and_refuses_work_until_the_reset(hook, store, monkeypatch):
    run_id = hook.post(RUNS, json=REPLAYED).json()["id"]
    with monkeypatch.context() as patch:
        patch.setattr(Journal, "close_step", lambda *_: hook.post("/v1/benches/replay/stop"))
        carry_out(store, run_id, RunContext())
    run = hook.get(f"{RUNS}/{run_id}").json()
    assert (run["status"], run["will_resume"]) == ("interrupted", False)
    assert hook.post(RUNS, json=REPLAYED).status_code == 409
    assert hook.post(f"{RUNS}/{run_id}/resume").status_code == 409
    assert hook.post("/v1/benches/replay/reset").json()["held"] is False
    assert hook.post(f"{RUNS}/{run_id}/resume").json()["status"] == "queued"


@pytest.fixture
def waiting(hook, store, monkeypatch):
    """The gauge cannot read the simulator's pictures, so the run has a question."""
    monkeypatch.setattr("solscreen.bench.simulator.vial.Vial.photograph", lambda _: b"torn")
    run_id = hook.post(RUNS, json=SIMULATED).json()["id"]
    carry_out(store, run_id, RunContext())
    return hook.get(f"{RUNS}/{run_id}").json()


def test_only_the_open_question_can_be_answered_and_only_once(hook, store, waiting):
    def answer(text, number=waiting["question"]["number"]):
        return hook.post(f"{RUNS}/{waiting['id']}/answer", json={"answer": text, "number": number})

    assert answer("perhaps").json()["fields"] == ["answer"]
    assert answer("stop", number=99).status_code == 409
    assert answer("stop").json()["question"] is None
    assert answer("continue").status_code == 409
    carry_out(store, waiting["id"], RunContext())
    assert runs.find(store, waiting["id"]).status == "completed"


@pytest.mark.parametrize(
    ("fault", "fields", "kept"),
    [
        ({"backend": "--mass-mg"}, ["backend"], "'--mass-mg'"),
        ({"solute": "--vial-id"}, ["sim_solubility_mg_ml"], "for --vial-id in"),
        ({"vial_id": "a", "temperature_c": 95}, ["temperature_c"], "95 °C"),
        ({"first_ml": 30}, ["first_ml", "capacity_ml"], "first_ml must be less than capacity_ml"),
    ],
)
def test_what_a_user_typed_is_never_taken_for_a_field(hook, fault, fields, kept):
    error = hook.post(RUNS, json=SIMULATED | fault).json()
    assert error["fields"] == fields and kept in error["message"]
