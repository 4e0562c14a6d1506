"""Mettler Toledo balances, in MT-SICS. Tested against an emulator, never hardware."""

from pydantic import Field

from solscreen.bench.context import Context
from solscreen.bench.devices import DeviceError
from solscreen.bench.drivers.readings import outvoted
from solscreen.bench.drivers.serial_line import (
    ATTEMPTS,
    SerialLine,
    SerialSettings,
    Wire,
    wait_until,
)

_WIRE = Wire(
    "\r\n", b"\n", "and that its menu selects MT-SICS with continuous output off", xonxoff=True
)
_MG_PER_UNIT = {"mg": 1, "g": 1e3, "kg": 1e6}
_WEIGHT = r"(?P<status>[SD]) +(?P<value>-?\d+(?:\.\d+)?) +(?P<unit>\S+)"
_FAILURE = r"(?P<failure>[IL+-]|\S +Error.*?)"
_FAILURES = {
    "+": "is overloaded. Take something off",
    "-": "is underloaded. Check that the pan is in place",
}


class MtSicsSettings(SerialSettings):
    timeout_s: float = Field(3.0, ge=0.01, le=10, description="The wait for one reply.")
    settle_timeout_s: float = Field(60, ge=1, le=600, description="The wait for a steady weight.")


class MtSicsBalance:
    """Polls with SI. The balance's own waiting commands could not be stopped halfway."""

    Settings = MtSicsSettings

    def __init__(self, settings: MtSicsSettings, context: Context) -> None:
        self._settings = settings
        self._clock = context.clock
        self._name = context.name
        self._line = SerialLine(context.name, settings, _WIRE)
        self._tared = False

    def check(self) -> str:
        serial_number = self._line.ask("I4", r'^I4 +A +"(.*)"\s*$')[1]
        mg = self._weight_mg("SI")
        reading = "not yet steady" if mg is None else f"reading {mg:g} mg"
        return f"MT-SICS balance {serial_number} on {self._settings.port}, {reading}"

    def tare(self) -> None:
        for _ in range(ATTEMPTS):
            self._steady_mg()
            if self._weight_mg("T") is not None:
                self._tared = self._stored_tare() != 0
                return
        raise self._restless()

    def weigh_mg(self) -> float:
        mg = outvoted(self._steady_mg)
        if self._tared and self._stored_tare() == 0:
            raise DeviceError(
                f"The {self._name} lost its tare: it lost power, or someone zeroed it. Start again."
            )
        return mg

    def close(self) -> None:
        self._line.close()

    def _stored_tare(self) -> float:
        return outvoted(lambda: float(self._line.ask("TA", r"^TA +A +(-?\d+\.?\d*) ")[1]))

    def _steady_mg(self) -> float:
        mg = None

        def steady() -> bool:
            nonlocal mg
            mg = self._weight_mg("SI")
            return mg is not None

        wait_until(self._clock, steady, self._settings.settle_timeout_s, every_s=0.5)
        if mg is None:
            raise self._restless()
        return mg

    def _weight_mg(self, command: str) -> float | None:
        """None while the balance is busy or unsteady."""
        for _ in range(ATTEMPTS):  # A garbled letter can pass for a fault or another unit.
            reply = self._line.ask(command, rf"^{command[0]} +(?:{_WEIGHT}|{_FAILURE})\s*$")
            if reply["status"] == "D" or reply["failure"] == "I":
                return None
            if reply["unit"] in _MG_PER_UNIT:
                return round(float(reply["value"]) * _MG_PER_UNIT[reply["unit"]], 4)
        if reply["unit"]:
            raise DeviceError(f"The {self._name} weighs in {reply['unit']}. Set it to g or mg.")
        trouble = _FAILURES.get(reply["failure"], f"reports {reply[0].strip()!r}. See its display")
        raise DeviceError(f"The {self._name} {trouble}.")

    def _restless(self) -> DeviceError:
        return DeviceError(
            f"The {self._name} did not settle within {self._settings.settle_timeout_s:g} s. "
            "Close its doors, stop the stirrer, and cap a volatile solvent."
        )
