"""What a worker does with its queue, and who is at hand for a run that it has started."""

import re

import pytest

from solscreen.runs import dispatch, service
from solscreen.runs import operator_ui as operator
from solscreen.runs.dispatch import carry_out
from solscreen.runs.execution import execute
from solscreen.runs.execution.execute import RunContext
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs.rig import Rig
from solscreen.runs.status import move
from solscreen.titration.questions import Question, Topic
from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs
from solscreen_db.journal import Journal
from solscreen_db.records import list_runs, read_run
from solscreen_db.serving_tables import Job
from tests.runs.test_queue import add, leave
from tests.support.command import ROOT
from tests.support.fake_bench import FakeRig
from tests.support.gauge import gauge_photo
from tests.support.stored_runs import BENCH


@pytest.mark.parametrize("patience_s", [0, 3600])
def test_an_unsure_run_waits_for_a_word_and_without_one_ends(store, monkeypatch, patience_s):
    def answer_stop(seconds):
        asked.append(read_run(store, run.id).question.topic)
        if patience_s:
            runs.answer(store, run.id, "stop")

    rig, asked = FakeRig(), []
    rig.capture = lambda: gauge_photo(0.25)
    monkeypatch.setattr(execute, "open_bench", lambda *_: rig.bench())
    monkeypatch.setattr(operator.time, "sleep", answer_stop)
    protocol = f"[protocols.default]\nby_hand = false\noperator_wait_s = {patience_s}\n"
    store.home.config_file.write_text(protocol + BENCH.replace("region", "# region"))
    request = TitrationRequest(
        solute="AB-1", solvent="CD-2", mass_mg=50, backend="gauge", vial_id="v"
    )
    run = plan_run(store.home, request)
    runs.create(store, run, Job(run_id=run.id))
    carry_out(store, run.id, RunContext())
    ended = read_run(store, run.id)
    assert ended.status == "completed" and asked == ["unsure"]
    assert ("no operator at hand" in ended.message) == (patience_s == 0)


def crash(store, run_id):
    """Leaves the rows as a worker's process does that dies in the run."""
    jobs.change(store, run_id, in_flight=True)
    leave(store, run_id, "running")


def due(store):
    return [run.id for run in dispatch.due(store, Rig(store.home, "lab"))]


def test_a_run_goes_on_after_a_crash_until_it_has_crashed_four_times(store):
    run_id, _ = add(store), add(store)
    for _ in range(4):
        assert due(store) == [run_id]
        crash(store, run_id)
        assert read_run(store, run_id).will_resume
    assert due(store) == []
    run = read_run(store, run_id)
    assert (run.status, run.will_resume) == ("interrupted", False) and "4 times" in run.message
    service.resume(store, run_id)
    crash(store, run_id)
    assert due(store) == [run_id]


def test_a_run_that_died_in_an_emergency_stop_does_not_resume_unasked(store):
    run_id, rig = add(store), Rig(store.home, "lab")
    rig.emergency_stop.set()
    crash(store, run_id)
    assert due(store) == []
    rig.reset(store)
    assert due(store) == [] and read_run(store, run_id).status == "interrupted"


def test_a_question_outlives_its_process_and_the_answer_queues_the_run(store):
    crash(store, run_id := add(store))
    Journal(store, run_id).ask(Question(Topic.VIAL, "Is it there?", ("yes",)))
    leave(store, run_id, "waiting")
    assert due(store) == [] and read_run(store, run_id).question
    runs.answer(store, run_id, "yes")
    assert due(store) == [run_id]


def test_reading_a_run_whose_process_died_says_so_and_writes_nothing(store):
    crash(store, run_id := add(store))
    assert read_run(store, run_id).status == "interrupted"
    assert [run.id for run in list_runs(store, status="interrupted")] == [run_id]
    assert not list(list_runs(store, status="running"))
    assert runs.find(store, run_id).status == "running"


@pytest.mark.parametrize("ending", FINAL)
@pytest.mark.parametrize("to", Status)
def test_a_run_that_has_ended_never_changes(store, ending, to):
    leave(store, run_id := add(store), ending)
    assert not move(store, run_id, to) and runs.find(store, run_id).status == ending


def test_only_one_module_writes_a_status():
    writes = re.compile(r"\.status = |(?:change|values)\([^)]*\bstatus=")
    files = [file for top in ("solscreen", "flows", "db") for file in (ROOT / top).rglob("*.py")]
    writers = {file.name for file in files if writes.search(file.read_text(encoding="utf-8"))}
    assert writers - {"client.py", "errors.py"} == {"status.py"}  # Theirs are HTTP's.
