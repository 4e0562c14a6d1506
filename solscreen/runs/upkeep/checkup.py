"""`bench check`: what each device says."""

from collections.abc import Iterator
from dataclasses import dataclass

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
    if hasattr(bench.pump, "check_supply") and bench.pump.solvents:
        ready, faults = [], []
        for solvent in bench.pump.solvents:
            try:
                bench.pump.check_supply(solvent, protocol.most_solvent_ml(0))
                ready.append(solvent)
            except DeviceError as error:
                faults.append(str(error))
        text = f"ready to dose {', '.join(ready)}" if ready else faults[0]
        yield Finding("solvent", bool(ready), text)


def _description(device: Device, bench: Bench, operator: Operator | None) -> str:
    try:
        return device.check()
    except ReflexStop as error:
        if not (bench.arm and operator and operator.ask(reflex_question(error)) == CONTINUE):
            raise
        bench.arm.recover()
        return device.check()
