"""The titration as a Prefect flow. Prefect shows the run; our database decides what happens."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, cast, get_args
from uuid import UUID

from prefect import flow, flow_engine, get_client, get_run_logger, tags, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import FlowRun, State
from prefect.context import TagsContext
from prefect.runtime import flow_run

from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen.runs import dispatch, service
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.execution.loop import Perform, TaskKind
from solscreen.runs.halt import Shutdown
from solscreen.titration.status import Status
from solscreen_db import jobs, runs
from solscreen_db.records import read_run
from solscreen_db.store import Store
from solscreen_db.tables import Run
from solscreen_flows.artifacts import Artifacts, ending_of, tags_of, title_of

_POLL_S = 3.0
_LAST_WORD_S = 30.0

# Flow parameters go to the server as JSON, so live objects travel beside them.
_lent: ContextVar[tuple[Store, Callable[[Perform], None]] | None] = ContextVar("lent", default=None)


def _do(label: str, work: Callable[[], None]) -> None:
    work()


# Spelt out, since Prefect's settings could otherwise skip a dose (caching) or repeat it (retries).
_TASKS = {
    kind: task(
        name=kind, task_run_name="{label}", cache_policy=NO_CACHE, retries=0, persist_result=False
    )(_do)
    for kind in get_args(TaskKind)
}


def _as_task(kind: TaskKind, label: str, work: Callable[[], Any]) -> Any:
    values: list[Any] = []  # Prefect would keep a record of each one that a task returned.
    # A task with tags first asks the server for leave to run, and fails if the server is lost.
    with TagsContext():
        _TASKS[kind](label, lambda: values.append(work()))
    return values.pop()


@flow(name="titration", flow_run_name="{title}", retries=0, persist_result=False)
def titration(run_id: str, title: str) -> State[Any]:
    """Carry a stored run on from wherever it stands. Unless solscreen calls it, it only reports."""
    store, carry_out = _lent.get() or (Store(Home()), None)
    if carry_out:
        runs.change(store, run_id, prefect_flow_run_id=flow_run.id)
        with _in_touch_with_prefect(store, run_id):
            carry_out(_as_task)
    run = read_run(store, run_id)
    get_run_logger().info("Run %s is %s. %s", run.id, run.status, run.message or "")
    return ending_of(run)


def run_flow(store: Store, run: Run, context: RunContext) -> None:
    """Run the flow in this process. How it went is in the store."""
    jobs.change(store, run.id, in_flight=False, pause_requested=False)
    before = runs.find(store, run.id).prefect_flow_run_id
    token = _lent.set((store, lambda task: execute(store, run.id, replace(context, perform=task))))
    try:
        with tags(*tags_of(run)):
            state = titration(run.id, title_of(run), return_state=True)
    except Exception as error:
        after = runs.find(store, run.id)
        if after.prefect_flow_run_id == before or after.status == Status.QUEUED:
            raise SolscreenError(f"Prefect could not start run {run.id}: {error!r}") from error
        context.operator.tell("Prefect's server was lost, so its view of this run is stale.")
        return
    finally:
        _lent.reset(token)
    raise_fault(state)


def run_queued_flow(store: Store, queued: FlowRun, shutdown: Shutdown) -> None:
    """Run a flow run that a worker has been handed, in this thread."""
    run_id = queued.parameters["run_id"]

    def carry_out(task: Perform) -> None:
        if dispatch.is_due(store, run_id):
            dispatch.carry_out(store, run_id, RunContext(perform=task, shutdown=shutdown))

    token = _lent.set((store, carry_out))
    try:
        ended = flow_engine.run_flow(titration, queued, queued.parameters, return_type="state")
    finally:
        _lent.reset(token)
    raise_fault(cast(State[Any], ended))


def raise_fault(state: State[Any]) -> None:
    """Raise again what a flow raised. A flow that only returned a failed state has recorded why."""
    fault = getattr(state.data, "result", state.data)  # Prefect wraps it in a record.
    if state.is_failed() and isinstance(fault, BaseException):
        raise fault


@contextmanager
def _in_touch_with_prefect(store: Store, run_id: str) -> Iterator[None]:
    """In a thread of its own, so that a slow or lost server cannot hold up the bench."""
    over = threading.Event()
    client, flow_run_id = get_client(sync_client=True), UUID(flow_run.id)
    artifacts = Artifacts(client, flow_run_id, store, run_id)

    def keep_in_touch() -> None:
        while not over.wait(_POLL_S):
            with suppress(Exception):
                # Prefect does not interrupt a flow that was called directly, so ask it.
                state = client.read_flow_run(flow_run_id).state
                if state and (state.is_cancelling() or state.is_cancelled()):
                    service.cancel(store, run_id, wait_s=0)
                elif state and state.is_paused():
                    service.pause(store, run_id, wait_s=0)
                artifacts.bring_up_to_date()
        with suppress(Exception):
            artifacts.bring_up_to_date()

    thread = threading.Thread(target=keep_in_touch, name="prefect", daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
    thread.join(_LAST_WORD_S)
