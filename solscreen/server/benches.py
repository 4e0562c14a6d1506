"""The benches, their queues, and the emergency stop."""

import asyncio

from fastapi import APIRouter
from pydantic import BaseModel

from solscreen.bench.bench import Stopped
from solscreen.runs.queue import Queue
from solscreen.runs.rigs.rig import Rig
from solscreen.server.errors import documented
from solscreen.server.state import AppState, TheApp

router = APIRouter(prefix="/v1/benches", tags=["benches"])


class StationState(BaseModel):
    station: int
    run: str | None


class Bench(BaseModel, use_attribute_docstrings=True):
    name: str
    has_queue: bool
    """False for a bench that needs a person at a terminal, or was added after the start."""
    has_worker: bool
    held: bool
    current: str | None
    """The run that is under way, or whose vial is still in place."""
    stations: list[StationState]
    """The same for each station of a rack."""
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
    devices = await asyncio.to_thread(lambda: Rig(hub.store.home, hub.bench(name)).stop())
    return StopReport(bench=name, confirmed=all(d.confirmed for d in devices), devices=devices)


@router.post("/{name}/reset", responses=documented(404, 409))
def reset_bench(hub: TheApp, name: str) -> Bench:
    """Release the hold. The run that was stopped goes on only when it is resumed."""
    Rig(hub.store.home, hub.bench(name)).reset(hub.store)
    return describe(hub, name)


def describe(hub: AppState, name: str) -> Bench:
    store = hub.store
    queue = Queue(store, rig := Rig(store.home, name))
    in_place = [run for run in queue.occupants if run.bench == name]
    return Bench(
        name=name,
        has_queue=name in hub.queued_benches,
        has_worker=rig.has_worker(store),
        held=rig.is_stopped(store),
        current=in_place[-1].id if in_place else None,
        stations=[
            StationState(station=n, run=next((r.id for r in in_place if r.vial.station == n), None))
            for n in rig.stations
            if n
        ],
        queue=[job.run_id for job in queue.waiting],
        blocked=queue.obstacle(queue.waiting[0]) if queue.waiting else None,
    )
