import pytest

from solscreen.runs import queue, service
from solscreen.runs.dispatch import is_due
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.status import move, note_start
from solscreen_db import jobs, runs
from solscreen_db.serving_tables import Job
from tests.support.stored_runs import BENCH


def add(store, bench="lab", queued=True):
    store.home.config_file.write_text(BENCH)
    truth = {"sim_solubility_mg_ml": 10} if bench == "simulator" else {}
    request = TitrationRequest(solute="AB-1", solvent="CD-2", mass_mg=50, bench=bench, **truth)
    run = plan_run(store.home, request)
    runs.create(store, run, *([Job(run_id=run.id)] if queued else []))
    return run.id


def leave(store, run_id, status, started=True):
    """As a process would that took the run so far."""
    move(store, run_id, "running")
    if started:
        note_start(store, run_id)
    move(store, run_id, status)


def due(store, bench="lab"):
    return [job.run_id for job in jobs.open_on(store, bench) if is_due(store, job.run_id)]


def test_a_bench_takes_its_queue_in_order_and_not_while_it_is_held(store):
    first, second, other = add(store), add(store), add(store, "simulator")
    assert (due(store), due(store, "simulator")) == ([first], [other])
    service.cancel(store, first)
    assert due(store) == [second]
    EmergencyStop(store.home, "lab").set()
    assert (due(store), due(store, "simulator")) == ([], [other])


@pytest.mark.parametrize(
    ("status", "started"), [("waiting", True), ("interrupted", True), ("interrupted", False)]
)
def test_a_paused_run_holds_up_a_physical_bench_but_not_the_simulator(store, status, started):
    for bench in ("lab", "simulator"):
        paused, behind = add(store, bench), add(store, bench)
        leave(store, paused, status, started)
        assert due(store, bench) == ([] if bench == "lab" else [behind])
        service.resume(store, paused)
        assert due(store, bench) == [paused]


def test_the_vial_in_place_goes_first_even_if_its_run_began_in_a_terminal(store):
    waiting, in_place = add(store), add(store, queued=False)
    leave(store, in_place, "interrupted")
    assert in_place in queue.obstacle(store, jobs.of(store, waiting))
    service.resume(store, in_place)
    assert [job.run_id for job in jobs.open_on(store, "lab")] == [in_place, waiting]
    assert due(store) == [in_place]


def test_a_paused_run_whose_vial_was_replaced_holds_nothing_up(store):
    old, since, new = add(store), add(store, queued=False), add(store)
    leave(store, old, "interrupted")
    leave(store, since, "completed")
    assert due(store) == [new]
