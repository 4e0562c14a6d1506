"""What a worker does with the queue: find the runs that are due, and carry each out."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from solscreen.errors import SolscreenError
from solscreen.runs import service, status
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.operator_ui import NotingOperator, OperatorUI, PhoneOperator
from solscreen.runs.queue import Queue, obstacle
from solscreen.runs.rigs.rig import Kind, Rig
from solscreen.titration.status import Status
from solscreen_db import jobs, runs
from solscreen_db.locks import Busy
from solscreen_db.serving_tables import Job
from solscreen_db.store import Store
from solscreen_db.tables import Run

MOST_CRASHES = 4


def due(
    store: Store, rig: Rig, live: Collection[str] = (), only: Collection[str] | None = None
) -> list[Run]:
    """Those that may start now. `live` are the runs that the caller is carrying out already."""
    if rig.kind is Kind.REPORTED:
        return []

    def is_ours(job: Job) -> bool:
        taken = only is None or job.run_id in only
        return taken and job.run.bench == rig.name and job.run_id not in live

    queue = Queue(store, rig, only)
    if [job for job in queue.jobs if is_ours(job) and _see_to(store, rig, job)]:
        queue = Queue(store, rig, only)
    return [job.run for job in queue.waiting if is_ours(job) and not queue.obstacle(job)]


def is_due(store: Store, run_id: str) -> bool:
    job = jobs.of(store, run_id)
    return bool(job and job.run.status == Status.QUEUED and not obstacle(store, job))


def carry_out(store: Store, run_id: str, context: RunContext) -> None:
    """With nobody at this computer. If its process dies, a worker takes it up again."""
    run = runs.find(store, run_id)
    rig = Rig(store.home, run.bench)
    context = replace(context, operator=(operator := _operator(store, rig, run)))
    try:
        jobs.change(store, run_id, in_flight=True)
        execute(store, run_id, context)
        gave_up = rig.has_drivers and not operator.at_hand
        if gave_up and runs.find(store, run_id).status == Status.WAITING:
            execute(store, run_id, context)  # With none at hand, it may now end.
    finally:
        operator.close()
        if not context.shutdown.is_set():
            jobs.change(store, run_id, in_flight=False)


def _see_to(store: Store, rig: Rig, job: Job) -> bool:
    """Whether it changed. A run goes on after a crash or an answer, but not after a fault."""
    run = job.run
    if run.cancel_requested:
        service.cancel(store, run.id, wait_s=0)
        return True
    if run.status == Status.QUEUED or (run.status == Status.INTERRUPTED and not job.in_flight):
        return False
    if runs.question_in(store, run) and not job.in_flight:
        return False
    # If the lock is taken it lives, in a terminal or in a process that is just letting go.
    with suppress(Busy), store.locks.run(run.id, wait_s=0):
        _go_on_if_it_may(store, rig, jobs.of(store, run.id) or job)
        return True
    return False


def _go_on_if_it_may(store: Store, rig: Rig, job: Job) -> None:
    run = job.run
    if run.status == Status.WAITING:
        jobs.change(store, run.id, in_flight=False)
        if not runs.question_in(store, run):
            service.requeue(store, run)
        return
    crashes = job.crashes + (run.status == Status.RUNNING)
    if job.in_flight and crashes < MOST_CRASHES and not rig.is_stopped(store):
        service.requeue(store, run, crashes)
        return
    jobs.change(store, run.id, in_flight=False)
    why = runs.PROCESS_DIED
    if crashes >= MOST_CRASHES:
        why = f"Its process died {crashes} times. Its log in Prefect may say why."
    status.move(store, run.id, Status.INTERRUPTED, why, only_from=[Status.RUNNING])


def _operator(store: Store, rig: Rig, run: Run) -> OperatorUI:
    if not rig.has_drivers:
        # Nobody can put a simulated vial right, so a question pauses the run.
        return NotingOperator(store, run.id, patience_s=None)
    with suppress(SolscreenError):  # The run will record a fault in the configuration.
        if rig.config_for(run).needs_browser:
            return PhoneOperator(store, run.id)
    return NotingOperator(store, run.id, run.protocol["operator_wait_s"])
