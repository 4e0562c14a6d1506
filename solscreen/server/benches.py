"""The benches, their queues, and the emergency stop."""

import asyncio

from fastapi import APIRouter
from pydantic import BaseModel

from solscreen.bench.bench import Stopped
from solscreen.bench.config import REPLAY, SIMULATOR
from solscreen.runs import queueing
from solscreen.runs.rigs import holding, remote
from solscreen.server.errors import documented
from solscreen.server.state import AppState, TheApp
from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs

router = APIRouter(prefix="/v1/benches", tags=["benches"])


class Bench(BaseModel, use_attribute_docstrings=True):
    name: str
    has_queue: bool
    """False for a bench that needs a person at a terminal, or was added after the start."""
    has_worker: bool
    held: bool
    current: str | None
    """The run that is under way, or whose vial is still in place."""
    queue: list[str]
    blocked: str | None
    """Why the first in the queue cannot start."""


class StopReport(BaseModel, use_attribute_docstrings=True):
    bench: str
    confirmed: bool
    """If false, go and stop it by hand."""
    devices: list[Stopped]
    """Those of a bench that shares a device follow, with names like `pump of NAME`."""


@router.get("")
def list_benches(hub: TheApp) -> list[Bench]:
    return [describe(hub, name) for name in hub.benches]


@router.get("/{name}", responses=documented(404))
def get_bench(hub: TheApp, name: str) -> Bench:
    return describe(hub, hub.bench(name))


@router.post("/{name}/stop", responses=documented(404))
async def stop_bench(hub: TheApp, name: str) -> StopReport:
    """Stop every device now, and hold the bench and any that shares a device until a reset."""
    # Not on the threads of the other routes, which may all be taken.
    devices = await asyncio.to_thread(lambda: holding.stop(hub.store, hub.bench(name)))
    return StopReport(bench=name, confirmed=all(d.confirmed for d in devices), devices=devices)


@router.post("/{name}/reset", responses=documented(404, 409))
def reset_bench(hub: TheApp, name: str) -> Bench:
    """Release the hold. The run that was stopped goes on only when it is resumed."""
    holding.reset(hub.store, hub.bench(name))
    return describe(hub, name)


def describe(hub: AppState, name: str) -> Bench:
    store = hub.store
    runs.mark_interrupted(store)
    unfinished = [job for job in jobs.open_on(store, name) if job.run.status not in FINAL]
    queue = [job for job in unfinished if job.run.status == Status.QUEUED]
    current = jobs.occupant(store, name)
    if current and name in (SIMULATOR, REPLAY) and current.status != Status.RUNNING:
        current = None
    return Bench(
        name=name,
        has_queue=name in hub.queued_benches,
        has_worker=remote.has_worker(store, name),
        held=holding.is_held(store, name),
        current=current.id if current else None,
        queue=[job.run_id for job in queue],
        blocked=queueing.obstacle(store, queue[0]) if queue else None,
    )
