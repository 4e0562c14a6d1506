"""What keeps reading cheap as runs pile up. `benchmarks/stored_runs.py` times it."""

import subprocess
import sys

import pytest
from sqlalchemy import event

from solscreen.errors import BadInput
from solscreen.runs import queue, service
from solscreen.runs.halt import Cancelled, EmergencyStop, RunInterrupted, StopCheck
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs.rig import Rig
from solscreen_db import bench_use, jobs, runs
from solscreen_db.records import list_runs, read_run
from tests.support.stored_runs import BENCH

only_sqlite = pytest.mark.parametrize("home", ["sqlite"], indirect=True)


@pytest.fixture
def add(store):
    store.home.config_file.write_text(BENCH)

    def add(solute="AB-1", solvent="CD-2", **more):
        request = TitrationRequest(solute=solute, solvent=solvent, mass_mg=50, **more)
        runs.create(store, run := plan_run(store.home, request))
        return run

    return add


@pytest.fixture
def sent(store):
    sent = []
    event.listen(store.engine, "before_cursor_execute", lambda *said: sent.append(said[2:4]))
    return sent


def test_filters_and_searches_ignore_case_and_take_text_literally(store, add):
    first, second = add("Lot_5%", vial_id="Rack-A1").id, add("LotX55", "EF-3").id

    def found(**filters):
        return [run.id for run in list_runs(store, **filters)]

    assert found(status="QUEUED", source="Measured", bench="Lab") == [second, first]
    assert found(solute="lot_5%") == found(vial_id="rack-a1") == found(solvent="cd-2") == [first]
    assert found(search="LOT") == found(search=" \0") == [second, first]
    assert found(search="t_5") == found(search="%") == found(search="a1 lot") == [first]
    assert found(search=second[:8].upper()) == [second]
    assert found(search="lot zzz") == found(search=second[1:]) == []
    with pytest.raises(BadInput, match="at most 20 words"):
        found(search="a " * 2000)


@only_sqlite
def test_no_page_run_or_queue_reads_every_run(store, add, sent):
    run = add()
    service.resume(store, run.id)
    job = jobs.of(store, run.id)
    sent.clear()
    for name in ("status", "source", "bench", "solute", "solvent", "vial_id"):
        list(list_runs(store, limit=5, **{name: "x"}))
    list(list_runs(store, limit=5, after=run))
    read_run(store, run.id)
    jobs.open_on(store, "lab")
    jobs.statuses(store), jobs.count_unfinished(store, "lab")
    queue.obstacle(store, job)
    runs.with_dose_in_doubt(store, "lab")
    bench_use.last_disturbed(store, run, [("lab", None), ("lab", 3)])
    with store.engine.connect() as connection:
        for statement, values in list(sent):
            plan = connection.exec_driver_sql(f"EXPLAIN QUERY PLAN {statement}", values)
            steps = [row[-1] for row in plan]
            sorts_all = "USE TEMP B-TREE FOR ORDER BY" in steps and "(bench=?)" in steps[0]
            assert not sorts_all and not any(s.startswith("SCAN") for s in steps), steps


@only_sqlite
def test_a_long_wait_spares_the_database_but_sees_the_hold_at_once(store, add, sent, monkeypatch):
    run, seconds = add(), 0.0
    monkeypatch.setattr("time.monotonic", lambda: seconds)
    watch, hold = StopCheck(store, Rig(store.home, "lab"), run.id), EmergencyStop(store.home, "lab")
    with watch.throttled():
        watch()
        runs.change(store, run.id, cancel_requested=True)
        sent.clear()
        watch()
        hold.set()
        with pytest.raises(RunInterrupted):
            watch()
        assert not sent
        hold.reset()
        seconds = 0.2
        with pytest.raises(Cancelled):
            watch()
    with pytest.raises(Cancelled):  # Before a dose, it always asks.
        watch()


@only_sqlite
def test_after_a_command_the_database_is_one_file(home):
    script = (
        "from solscreen.home import Home; from solscreen.runs.loading import loading\n"
        "from solscreen_db.store import Store\n"
        "with loading(): store = Store(Home())"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
    assert [file.name for file in home.home.glob("solscreen.db*")] == ["solscreen.db"]
