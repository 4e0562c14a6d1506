"""The benches, their queues and pumps, and the emergency stop."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from fastapi import APIRouter
from pydantic import BaseModel, Field

from solscreen.bench.bench import Bench as Devices
from solscreen.bench.bench import Stopped
from solscreen.errors import BadInput, SolscreenError
from solscreen.runs.queue import Queue
from solscreen.runs.rigs.rig import Kind, Rig
from solscreen.runs.upkeep import pump_upkeep
from solscreen.runs.upkeep.at_bench import at_bench
from solscreen.runs.upkeep.pump_upkeep import Flush, Refilled
from solscreen.server.errors import Refusal, documented
from solscreen.server.state import AppState, TheApp
from solscreen.titration.vials import MOST_STATIONS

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


class RefillRequest(BaseModel, use_attribute_docstrings=True, extra="forbid"):
    solvent: str | None = Field(default=None, max_length=200)
    """Needed if the pump has several."""
    ml: float | None = Field(default=None, strict=True, allow_inf_nan=False)
    """What the bottle holds now. A syringe is full by default."""


class FlushRequest(BaseModel, use_attribute_docstrings=True, extra="forbid"):
    beaker_in_place: bool = Field(default=False, strict=True)
    """Must be true: your word that a waste beaker, and no vial, is where the liquid will go."""
    solvent: str | None = Field(default=None, max_length=200)
    """Needed if the pump has several."""
    stations: list[int] = Field(default_factory=list, max_length=MOST_STATIONS)
    """On a rack, each that has a beaker. Not needed for a needle with a beaker of its own."""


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


@router.post("/{name}/refill", responses=documented(404, 409, 422))
def refill(hub: TheApp, name: str, body: RefillRequest) -> Refilled:
    """Say what a bottle holds, or that the syringe and its line are full. Nothing moves."""
    with _at_pump(hub, name, "refill") as (rig, devices):
        return pump_upkeep.refill(rig.home, rig.config, devices, body.solvent, body.ml)


@router.post("/{name}/flush", responses=documented(404, 409, 422, 503))
def flush(hub: TheApp, name: str, body: FlushRequest) -> Flush:
    """Rinse the line to the vial into a waste beaker. The answer comes when that is done."""
    with _at_pump(hub, name, "flush") as (rig, devices):
        try:
            plan = pump_upkeep.plan_flush(rig.config, devices, body.solvent, body.stations)
        except BadInput as error:
            key = {"station": "stations"}
            fields = [key.get(field, field) for field in error.fields]
            raise Refusal(422, error.worded(lambda f: key.get(f, f)), fields) from None
        if not body.beaker_in_place:
            text = (
                "A flush pumps solvent out of the needle. Put a waste beaker there, and no vial, "
                'then send "beaker_in_place": true.'
            )
            raise Refusal(422, text, ["beaker_in_place"])
        pump_upkeep.flush(rig.home, rig.config, devices, plan)
        return plan


@contextmanager
def _at_pump(hub: AppState, name: str, command: str) -> Iterator[tuple[Rig, Devices]]:
    """Raises Busy while a run has the bench."""
    rig = Rig(hub.store.home, hub.bench(name))
    if rig.kind is not Kind.DEVICES:
        raise Refusal(422, f"The bench {name} has no pump that solscreen drives.")
    if rig.is_remote:
        raise Refusal(
            409,
            f"The bench {name} is wired to another computer, so nothing was done. Run "
            f"`solscreen bench {command} --bench {name}` there.",
        )
    rig.refuse_if_stopped(hub.store)

    def check() -> None:
        if hub.stopping.is_set():
            raise SolscreenError(f"The server is stopping, so the {command} was cut short.")

    with at_bench(rig.home, rig.config, check=check) as devices:
        yield rig, devices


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
