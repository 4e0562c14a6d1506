"""A Cavro's frames, queries and error bits."""

import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from solscreen.bench.devices import DeviceError
from solscreen.bench.drivers.readings import agreed
from solscreen.bench.drivers.serial_line import SerialLine, SerialSettings, Wire

_WIRE = Wire("\r", b"\x03\r\n", "`address`, and that nothing has spoken OEM to it since power-up")
_READY = 0x20
NOT_INITIALISED = 7
_POSITION_LOST = {1, NOT_INITIALISED, 9, 10}
_ERRORS = {
    1: "it failed to initialise; check for a blocked waste line",
    2: "it does not know a command; check `model`",
    3: "a number is out of its range; check `model` and the port numbers",
    7: "it lost power",
    9: "its plunger is overloaded; check for a blocked line",
    10: "its valve is overloaded",
    11: "its valve is in bypass",
    15: "it is busy with someone else's command",
}


class Reply(NamedTuple):
    ready: bool
    data: str


class CavroLink:
    def __init__(
        self,
        name: str,
        settings: SerialSettings,
        address: int,
        on_position_lost: Callable[[str], None],
    ) -> None:
        self.line = SerialLine(name, settings, _WIRE)
        self.error = 0
        """The first error reported since this was last set to 0."""
        self._name = name
        self._address = address
        self._on_position_lost = on_position_lost

    def idle(self) -> bool:
        """Only Q has a valid ready bit, and one flipped bit must not pass for it."""
        return self.ask("Q").ready and self.ask("Q").ready

    def plunger_still(self) -> bool:
        """T does not end a turn of the valve, which keeps the pump busy but moves no liquid."""
        before = self.ask("?", r"\d+").data
        time.sleep(0.25)
        return self.ask("?", r"\d+").data == before

    def position(self) -> int:
        return int(self.agreed("?", r"\d+"))

    def valve(self) -> int | None:
        port = self.agreed("?6", r"\w+")
        return int(port) if port.isdecimal() else None

    def agreed(self, query: str, data: str) -> str:
        return agreed(lambda: self.ask(query, data).data, f"The {self._name}'s {query} query")

    def ask(self, command: str, data: str = "") -> Reply:
        return self._heed(*self.line.ask(*self._frame(command, data)).groups())

    def ask_once(self, command: str) -> Reply:
        return self._heed(*self.line.ask_once(*self._frame(command, "")).groups())

    def _heed(self, status: str, data: str) -> Reply:
        """Any reply may carry an error, and may be the only one that does."""
        error = ord(status) & 0x0F
        self.error = self.error or error
        if error in _POSITION_LOST:
            with suppress(DeviceError):  # A full disk must not get in the way of a stop.
                self._on_position_lost(explain(error))
        return Reply(bool(ord(status) & _READY), data)

    def _frame(self, command: str, data: str) -> tuple[str, str]:
        return f"/{chr(0x31 + self._address)}{command}", rf"/0([@-O`-o])({data})$"


def explain(error: int) -> str:
    return _ERRORS.get(error, f"it reports error {error}")
