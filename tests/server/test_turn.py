"""Who is at hand for a run that a worker has started."""

import pytest

from solscreen.runs import operator_ui as operator
from solscreen.runs.execution import execute
from solscreen.runs.execution.execute import RunContext
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.turn import take_turn
from solscreen_db import runs
from solscreen_db.records import read_run
from solscreen_db.serving_tables import Job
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
    take_turn(store, run.id, RunContext())
    ended = read_run(store, run.id)
    assert ended.status == "completed" and asked == ["unsure"]
    assert ("no operator at hand" in ended.message) == (patience_s == 0)
