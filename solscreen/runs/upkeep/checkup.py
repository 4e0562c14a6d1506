"""`bench check`: what each device says."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

from solscreen.bench.abilities import ChecksSupply
from solscreen.bench.bench import Bench
from solscreen.bench.context import Operator
from solscreen.bench.devices import Device, DeviceError, ReflexStop
from solscreen.runs.execution.photographer import reflex_question
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import CONTINUE


@dataclass(frozen=True)
class Finding:
    subject: str
    ok: bool
    text: str


def check_devices(
    bench: Bench, protocol: TitrationSettings, operator: Operator | None
) -> Iterator[Finding]:
    for role, device in bench.devices.items():
        try:
            yield Finding(role, True, _description(device, bench, operator))
        except DeviceError as error:
            yield Finding(role, False, str(error).removeprefix(f"{role}: "))
    if isinstance(bench.pump, ChecksSupply) and bench.pump.solvents:
        yield _solvents(bench, protocol.most_solvent_ml(0))


def _solvents(bench: Bench, ml: float) -> Finding:
    """Each station must be ready for one solvent at least."""
    stations: list[int | None] = [*bench.stations] or [None]
    ready: dict[str, list[int | None]] = {}
    faults: dict[int | None, str] = {}
    for solvent, station in product(bench.pump.solvents or (), stations):
        try:
            bench.check_supply(solvent, ml, station)
            ready.setdefault(solvent, []).append(station)
        except DeviceError as error:
            faults.setdefault(station, str(error))
    for station in stations:
        if not any(station in where for where in ready.values()):
            return Finding("solvent", False, faults[station])
    named = (
        solvent if where == stations else f"{solvent} (station {', '.join(map(str, where))})"
        for solvent, where in ready.items()
    )
    return Finding("solvent", True, f"ready to dose {', '.join(named)}")


def _description(device: Device, bench: Bench, operator: Operator | None) -> str:
    try:
        return device.check()
    except ReflexStop as error:
        if not (bench.arm and operator and operator.ask(reflex_question(error)) == CONTINUE):
            raise
        bench.arm.recover()
        return device.check()
