"""A needle on a three-axis gantry that runs GRBL 1.1. Tested against an emulator, never hardware.

Every move is a jog to machine coordinates, so no work offset or mode that another program has left
behind can bend it.
"""

import math
import re
from contextlib import suppress
from typing import NamedTuple

from solscreen.bench.context import Context
from solscreen.bench.devices import DeviceError
from solscreen.bench.drivers.grbl_settings import GrblSettings, Point
from solscreen.bench.drivers.readings import agreed
from solscreen.bench.drivers.serial_line import ATTEMPTS, NoReply, SerialLine, Wire, wait_until

# A query or a reset is one byte, with no line end.
_WIRE = Wire("", b"\r\n", "that it runs GRBL 1.1, and that no limit switch has tripped")
_RESET = "\x18"
_NUMBER = r"(-?\d+\.\d+)"
_STATUS = (
    r"<(Idle|Run|Hold|Jog|Alarm|Door|Check|Home|Sleep)(?::\d)?\|([MW])Pos:"
    rf"{_NUMBER},{_NUMBER},{_NUMBER}[,|>]"
)
_WITHIN_MM = 0.25
"""A position is a whole number of steps."""
_NEEDED = {22: ("1", "homing"), 13: ("0", "reports in mm")}
_REASONS = {
    "error:5": "homing is switched off; set $22=1",
    "error:8": "it is locked or busy, as after a loss of power",
    "error:13": "its safety door is open",
    "error:15": "that is beyond its travel; check stations_mm, lane_mm and the two heights",
    "ALARM:8": "a limit switch stayed pressed",
    "ALARM:9": "it found no limit switch; check that its motors have power",
    "Grbl": "it was reset, or lost power",
}

Position = tuple[float, float, float]


class _Status(NamedTuple):
    state: str
    position: Position

    def rests_at(self, position: Position) -> bool:
        return self.state == "Idle" and math.dist(self.position, position) <= _WITHIN_MM


class GrblNeedle:
    Settings = GrblSettings

    def __init__(self, settings: GrblSettings, context: Context) -> None:
        self._settings, self._name, self._clock = settings, context.name, context.clock
        self._line = SerialLine(context.name, settings, _WIRE)
        self._at: Position | None = None
        """None until it has been homed from here, and after any move that was not seen to end."""
        self._may_drip = True
        self._moves = 0

    @property
    def has_beaker(self) -> bool:
        return self._settings.beaker_mm is not None

    def check(self) -> str:
        self._wake()
        for number, (needed, what) in _NEEDED.items():
            if self._setting(number) != needed:
                raise DeviceError(f"The {self._name} needs {what}: send it ${number}={needed}.")
        count = len(self._settings.stations_mm)
        return f"GRBL gantry on {self._settings.port}, with {count} stations"

    def move_to_station(self, station: int) -> None:
        if not 1 <= station <= len(self._settings.stations_mm):
            raise DeviceError(f"The {self._name} has no station {station} in its stations_mm.")
        self._enter(self._settings.stations_mm[station - 1])

    def move_to_beaker(self) -> None:
        assert self._settings.beaker_mm
        self._enter(self._settings.beaker_mm)

    def lift(self) -> None:
        if self._at and self._wake().rests_at(self._at):
            self._let_drip()
            self._jog((*self._at[:2], self._settings.travel_z_mm))

    def stop(self) -> None:
        """Only a reset ends homing too. If it was moving, it is homed before its next move."""
        self._line.ask(_RESET, "Grbl")
        if self._status().state not in ("Idle", "Alarm", "Door"):
            raise DeviceError(f"The {self._name} does not stop. Switch it off.")

    def close(self) -> None:
        self._line.close()

    def _enter(self, place: Point) -> None:
        settings, status = self._settings, self._wake()
        if status.state in ("Hold", "Door"):
            raise DeviceError(f"The {self._name} is held by its own button, or its door is open.")
        if not (self._at and status.rests_at(self._at)):
            self._at = None
        if self._at is None or self._at[:2] != place:
            self._let_drip()
            self._travel(place)
        self._jog((*place, settings.dose_z_mm))
        self._may_drip = True

    def _let_drip(self) -> None:
        if self._may_drip:
            self._clock.sleep(self._settings.drip_s)
            self._may_drip = False

    def _travel(self, place: Point) -> None:
        """Along the gaps between the vials, so that a late drop falls into none of them."""
        settings, (dx, dy) = self._settings, self._settings.lane
        z = settings.travel_z_mm
        if self._at is None or self._moves >= settings.home_every:
            x, y, _ = self._home()
            self._jog((x, y, z))
        else:
            x, y, _ = self._at
            self._jog((x, y, z))
            self._jog((x + dx, y := y + dy, z))
        self._moves += 1
        self._jog((place[0] + dx, y, z))
        self._jog((place[0] + dx, place[1] + dy, z))
        self._jog((*place, z))

    def _home(self) -> Position:
        """GRBL raises Z first. It answers nothing meanwhile, and `ok` at the end."""
        self._at, heard = None, ""
        self.stop()  # Any `ok` from now on is for this homing.
        self._line.send("$H\n")

        def end() -> re.Match[str] | None:
            nonlocal heard
            heard += self._line.received()
            return re.search(r"(?m)^(ok|error:\d+|ALARM:\d+|Grbl)\b.*\n", heard)

        wait_until(self._clock, lambda: bool(end()), self._settings.home_timeout_s, every_s=0.5)
        if not (reply := end()) or reply[1] != "ok":
            why = _REASONS.get(reply[1], reply[1]) if reply else "it never said that it was done"
            raise self._halted(f"could not be homed: {why}")
        if (status := self._steady_status()).state != "Idle":
            raise self._halted(f"is in the state {status.state} after homing")
        self._at, self._moves = status.position, 0
        return status.position

    def _jog(self, goal: Position) -> None:
        assert self._at
        if not (distance := math.dist(start := self._at, goal)):
            return
        self._at, where = None, ", ".join(f"{mm:g}" for mm in goal)
        # An axis may have a far lower top speed of its own: 500 mm/min unless it was changed.
        seconds = 10 + 1.5 * 60 * distance / min(self._settings.rate_mm_min, 200)
        for _ in range(ATTEMPTS):
            if (reply := self._send_jog(goal)) and reply != "ok":
                raise self._halted(f"refused to move to {where}: {_REASONS.get(reply, reply)}")
            wait_until(self._clock, lambda: self._status().state != "Jog", seconds, every_s=0.1)
            if (status := self._steady_status()).rests_at(goal):
                self._at = goal
                return
            if not status.rests_at(start):
                break
        found = ", ".join(f"{mm:g}" for mm in status.position)
        raise self._halted(
            f"did not reach {where}: it reports {status.state} at {found}. Look for something in "
            "its way, a tripped limit switch or a loss of power"
        )

    def _send_jog(self, goal: Position) -> str | None:
        """Once only: silence may be a power cut, after which it counts from wherever it stands."""
        words = "".join(f"{axis}{mm:.3f}" for axis, mm in zip("XYZ", goal, strict=True))
        command = f"$J=G21G90G53{words}F{self._settings.rate_mm_min:.0f}\n"
        with suppress(NoReply):
            return self._line.ask_once(command, r"^(ok|error:\d+)$")[1]
        return None

    def _halted(self, fault: str) -> DeviceError:
        self.stop()
        return DeviceError(f"The {self._name} {fault}.")

    def _wake(self) -> _Status:
        """Once a limit switch has tripped, it answers nothing until it is reset."""
        try:
            return self._steady_status()
        except NoReply:
            self._at = None
            self.stop()
            return self._steady_status()

    def _setting(self, number: int) -> str:
        pattern = rf"^\${number}=(\d)$"
        return agreed(lambda: self._line.ask("$$\n", pattern)[1], f"The {self._name}'s ${number}")

    def _steady_status(self) -> _Status:
        if (status := self._status()).state in ("Jog", "Run"):
            return status
        return agreed(self._status, f"The {self._name}'s position")

    def _status(self) -> _Status:
        state, frame, x, y, z = self._line.ask("?", _STATUS).groups()
        if frame != "M":
            raise DeviceError(f"The {self._name} must report machine positions: send it $10=1.")
        return _Status(state, (float(x), float(y), float(z)))
