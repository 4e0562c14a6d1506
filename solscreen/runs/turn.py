"""A queued run's turn at its bench, in the process that a worker has started for it."""

import threading
from contextlib import suppress
from dataclasses import replace

from solscreen.errors import SolscreenError
from solscreen.runs import queueing
from solscreen.runs.benches import bench_config, is_configured
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.halt import worker_gone
from solscreen.runs.operator_ui import OperatorUI, PhoneOperator, RemoteOperator
from solscreen.titration.status import Status
from solscreen_db import jobs, runs
from solscreen_db.store import Store
from solscreen_db.tables import Run

at_work = threading.Event()
"""While it is set, ending the process could leave a device on."""


def is_due(store: Store, run_id: str) -> bool:
    """Whatever Prefect says, only a run at the head of its queue in SQL may start."""
    job = jobs.of(store, run_id)
    return bool(job and job.run.status == Status.QUEUED and not queueing.obstacle(store, job))


def take_turn(store: Store, run_id: str, context: RunContext) -> None:
    run = runs.find(store, run_id)
    operator = _operator(store, run)
    context = replace(context, operator=operator)
    jobs.change(store, run_id, in_flight=True)
    at_work.set()
    try:
        execute(store, run_id, context)
        if is_configured(run) and not operator.at_hand and _waits(store, run_id):
            execute(store, run_id, context)  # With none at hand, it now ends.
    except Exception:
        jobs.change(store, run_id, in_flight=False)
        raise
    finally:
        at_work.clear()
    # A signal skips this, so the run goes on when its worker can start it again.
    if not worker_gone.is_set():
        jobs.change(store, run_id, in_flight=False)


def _operator(store: Store, run: Run) -> OperatorUI:
    if not is_configured(run):
        return OperatorUI()  # Nobody can put a simulated vial right, so a question pauses the run.
    with suppress(SolscreenError):  # The run will record a fault in the configuration.
        if bench_config(store.home, run).needs_browser:
            return PhoneOperator(store, run.id)
    return RemoteOperator(run.protocol["operator_wait_s"])


def _waits(store: Store, run_id: str) -> bool:
    return runs.find(store, run_id).status == Status.WAITING
