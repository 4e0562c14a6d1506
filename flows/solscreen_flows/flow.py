"""The titration as a Prefect flow. Prefect shows the run; our database decides what happens."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from typing import Any, get_args
from uuid import UUID

from prefect import flow, get_client, get_run_logger, tags, task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas import State
from prefect.runtime import flow_run
from prefect.states import Cancelled, Completed, Failed

from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen.titration.status import Status
from solscreen_db import runs
from solscreen_db.store import Store
from solscreen_db.tables import Run
from solscreen_flows.execute import Surroundings, execute
from solscreen_flows.loop import TaskKind

_CANCEL_POLL_S = 2.0

# Flow parameters go to the server as JSON, so live objects travel beside them.
_lent: ContextVar[tuple[Store, Surroundings] | None] = ContextVar("lent", default=None)


def _do(label: str, work: Callable[[], Any]) -> Any:
    return work()


# Spelt out, since Prefect's settings could otherwise skip a dose (caching) or repeat it (retries).
_TASKS = {
    kind: task(
        name=kind, task_run_name="{label}", cache_policy=NO_CACHE, retries=0, persist_result=False
    )(_do)
    for kind in get_args(TaskKind)
}


def _as_task(kind: TaskKind, label: str, work: Callable[[], Any]) -> Any:
    return _TASKS[kind](label, work)


@flow(name="titration", flow_run_name="{title}", retries=0, persist_result=False)
def titration(run_id: str, title: str) -> State[Any]:
    """Carry a stored run on from wherever it stands. For one that has ended, nothing happens."""
    store, surroundings = _lent.get() or (Store(Home()), Surroundings())
    runs.change(store, run_id, prefect_flow_run_id=flow_run.id)
    with _watching_for_cancel(UUID(flow_run.id), surroundings.cancelled):
        execute(store, run_id, replace(surroundings, perform=_as_task))
    run = runs.find(store, run_id)
    get_run_logger().info("Run %s is %s. %s", run.id, run.status, run.message)
    ending = {Status.COMPLETED: Completed, Status.CANCELLED: Cancelled}.get(
        Status(run.status), Failed
    )
    return ending(message=run.message)


def run_flow(store: Store, run: Run, surroundings: Surroundings) -> None:
    """Run the flow in this process. How it went is in the store."""
    token = _lent.set((store, surroundings))
    title = f"{run.solute.name} in {run.solvent.name} ({run.source}, {run.id})"
    try:
        with tags(f"bench:{run.bench}", run.source):
            state = titration(run.id, title, return_state=True)
    except Exception as error:
        if runs.find(store, run.id).status == Status.QUEUED:
            raise SolscreenError(f"Prefect could not start run {run.id}: {error!r}") from error
        surroundings.attendant.tell("Prefect's server was lost, so its view of this run is stale.")
        return
    finally:
        _lent.reset(token)
    if state.is_failed() and isinstance(state.data, BaseException):
        raise state.data


@contextmanager
def _watching_for_cancel(flow_run_id: UUID, cancelled: threading.Event) -> Iterator[None]:
    """Prefect does not interrupt a flow that was called directly, so ask it."""
    over = threading.Event()
    client = get_client(sync_client=True)

    def watch() -> None:
        while not over.wait(_CANCEL_POLL_S):
            with suppress(Exception):  # A lost server must not disturb the titration.
                state = client.read_flow_run(flow_run_id).state
                if state and (state.is_cancelling() or state.is_cancelled()):
                    cancelled.set()

    threading.Thread(target=watch, name="prefect-cancel", daemon=True).start()
    try:
        yield
    finally:
        over.set()
