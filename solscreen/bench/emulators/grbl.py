"""A GRBL 1.1 gantry that carries the pump's needle over the rack."""

import math
import re
import select
import socket

from solscreen.bench.emulators.emulator import Emulator
from solscreen.bench.emulators.world import BEAKER, IN_A_ROW, World

PITCH_MM, TRAVEL_Z_MM, DOSE_Z_MM = 32.0, -5.0, -30.0
_HOME, _TRAVEL_MM = (-1.0, -1.0, -1.0), 600.0
_RIM_Z_MM, _MOUTH_MM, _OUTSIDE_MM = -20.0, 8.0, 14.0
_HOMING_MM_S = 25.0
_BANNER = "\r\nGrbl 1.1h ['$' for help]\r\n"
_JOG = re.compile(r"\$J=G21G90G53X(-?[\d.]+)Y(-?[\d.]+)Z(-?[\d.]+)F([\d.]+)")
_COMMAND = re.compile(rb"[?\x18]|[^?\x18\n]*\n")

Position = tuple[float, ...]


class GrblEmulator(Emulator):
    """It knows where the needle really is, apart from where the controller counts it to be.

    A stall trips a limit switch partway through a move.
    """

    def __init__(self, world: World, seed: int = 0) -> None:
        super().__init__(world, seed)
        self.places = {BEAKER: (-40.0, -40.0)} | {
            n: (-300 + (n - 1) % IN_A_ROW * PITCH_MM, -60 - (n - 1) // IN_A_ROW * PITCH_MM)
            for n in world.vials
        }
        self.settings = {10: 1, 13: 0, 20: 1, 22: 1}
        self.locks_at_power_up = True
        self.motors_on = True
        """Without them the controller, which USB powers, counts on."""
        self.position: Position = (-150.0, -20.0, -10.0)
        self.collisions = 0
        """How often the needle has moved sideways against a vial."""
        self.passed_over: set[int] = set()
        self._will_stall = False
        self._power_up()
        world.movers.append(self._move)
        world.needle_over = self._over

    @property
    def moving(self) -> bool:
        with self.world.now():
            return bool(self._goals)

    def _over(self, within_mm: float = _MOUTH_MM) -> int | None:
        near = (n for n, at in self.places.items() if math.dist(at, self.position[:2]) < within_mm)
        return next(near, None)

    def _power_up(self) -> None:
        self._counted: Position = (0.0, 0.0, 0.0)
        self._goals: list[Position] = []
        self._state = "Alarm" if self.locks_at_power_up and self.settings[22] else "Idle"
        self._is_deaf, self._unasked, self._mm_s = False, _BANNER, 0.0

    def _stall(self) -> None:
        self._will_stall = True

    def _answer(self, command: str) -> bytes:
        reply = self._reset() if command == "\x18" else self._obey(command)
        unasked, self._unasked = self._unasked, ""
        return (unasked + reply).encode()

    def _reset(self) -> str:
        alarm = {"Jog": "ALARM:3\r\n", "Home": "ALARM:6\r\n"}.get(self._state, "")
        self._goals, self._is_deaf = [], False
        self._state = "Alarm" if alarm else self._state
        return alarm + _BANNER + "[MSG:'$H'|'$X' to unlock]\r\n" * (self._state == "Alarm")

    def _obey(self, command: str) -> str:
        if self._is_deaf or self._state == "Home":
            return ""
        if command == "?":
            at = ",".join(f"{mm:.3f}" for mm in self._counted)
            return f"<{self._state}|{'M' if self.settings[10] & 1 else 'W'}Pos:{at}|FS:0,0>\r\n"
        if command == "$$":
            return "".join(f"${n}={value}\r\n" for n, value in self.settings.items()) + "ok\r\n"
        if command == "$H":
            return self._home()
        if not (jog := _JOG.fullmatch(command)):
            return "error:3\r\n"
        *goal, rate = map(float, jog.groups())
        if self._state == "Alarm":
            return "error:8\r\n"
        if self.settings[20] and not all(-_TRAVEL_MM <= mm <= 0 for mm in goal):
            return "error:15\r\n"
        self._goals.append(tuple(goal))
        self._state, self._mm_s = "Jog", rate / 60
        return "ok\r\n"

    def _home(self) -> str:
        if self._state == "Jog" or not self.settings[22]:
            return f"error:{8 if self.settings[22] else 5}\r\n"
        if not self.motors_on:
            self._state = "Alarm"
            return f"ALARM:9\r\nok\r\n{_BANNER}"
        self._counted, self._goals = self.position, [(*self.position[:2], _HOME[2]), _HOME]
        self._state, self._mm_s = "Home", _HOMING_MM_S
        return ""

    def _move(self, seconds: float) -> None:
        while self._goals and seconds > 0:
            left_mm = math.dist(self._counted, self._goals[0])
            mm = min(left_mm, self._mm_s * seconds, _MOUTH_MM / 2)
            self._step(mm / left_mm if left_mm else 1)
            seconds -= mm / self._mm_s
            if self._will_stall and self._state == "Jog":
                self._will_stall, self._is_deaf, self._goals = False, True, []
                self._state, self._unasked = "Alarm", "ALARM:1\r\n[MSG:Reset to continue]\r\n"
            elif mm == left_mm:
                self._counted = self._goals.pop(0)
                if not self._goals:
                    self._unasked += "ok\r\n" * (self._state == "Home")
                    self._state = "Idle"

    def _step(self, share: float) -> None:
        step = [share * (to - at) for at, to in zip(self._counted, self._goals[0], strict=True)]
        self._counted = tuple(map(sum, zip(self._counted, step, strict=True)))
        if self.motors_on:
            self.position = tuple(map(sum, zip(self.position, step, strict=True)))
            low = self.position[2] < _RIM_Z_MM and self._over(_OUTSIDE_MM) is not None
            self.collisions += low and math.hypot(*step[:2]) > 1e-6
            if (under := self._over()) is not None:
                self.passed_over.add(under)

    def _serve(self, connection: socket.socket) -> None:
        """A query and a reset have no line end, and the end of homing comes unasked."""
        pending = b""
        while True:
            while self._state == "Home" or self._unasked:
                with self.world.now():
                    unasked, self._unasked = self._unasked, ""
                connection.sendall(b"" if self.unplugged else unasked.encode())
                if select.select([connection], [], [], 0.005)[0]:
                    break
            if not (received := connection.recv(4096)):
                return
            pending += received
            while command := _COMMAND.match(pending):
                pending = pending[command.end() :]
                connection.sendall(self.handle(command[0].decode("latin-1").strip("\r\n")))
