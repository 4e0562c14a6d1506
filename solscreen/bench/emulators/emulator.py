"""What every emulator has: a port, a log of commands, and faults to order."""

import random
import re
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, get_args

from solscreen.bench.emulators.server import HOST, LoopbackServer
from solscreen.bench.emulators.world import World

FaultKind = Literal["drop_reply", "drop_command", "delay", "garble", "stall", "power_loss"]
FAULT_KINDS: tuple[FaultKind, ...] = get_args(FaultKind)


@dataclass
class Fault:
    kind: FaultKind
    match: str
    nth: int
    later: int
    seconds: float
    struck: str | None = None
    """The command that it met, once it has."""

    def strikes(self, command: str) -> bool:
        if self.struck is not None:
            return False
        if self.nth > 0:
            self.nth -= bool(re.search(self.match, command))
        else:
            self.later -= 1
        if self.nth == self.later == 0:
            self.struck = command
        return self.struck is not None


class Emulator(ABC):
    scheme = "socket"
    command_end = b"\r"

    def __init__(self, world: World, seed: int = 0) -> None:
        self.world = world
        self.commands: list[str] = []
        self.on_command: Callable[[str], None] | None = None
        """Called with each command as it arrives, before its faults and before it takes effect."""
        self.unplugged = False
        """While true, no command arrives. The instrument carries on with what it was doing."""
        self._faults: list[Fault] = []
        self._random = random.Random(seed)
        self._server = LoopbackServer(self._serve)

    @property
    def url(self) -> str:
        return f"{self.scheme}://{HOST}:{self._server.port}"

    def inject(
        self, kind: FaultKind, match: str = "", nth: int = 1, later: int = 0, seconds: float = 1.5
    ) -> Fault:
        """Strike the nth next command that fits the regex `match`, or `later` commands after it.

        A delay lasts `seconds` of real time. A power loss takes the command with it.
        """
        if kind not in FAULT_KINDS:
            raise ValueError(f"{kind!r} is none of {FAULT_KINDS}")
        self._faults.append(fault := Fault(kind, match, nth, later, seconds))
        return fault

    def clear_faults(self) -> None:
        self._faults = []

    def lose_power(self) -> None:
        with self.world.now():
            self._power_up()

    def hang_up(self) -> None:
        """Break every connection, as when a USB adapter is pulled and plugged in again."""
        self._server.hang_up()

    def close(self) -> None:
        self._server.close()

    def handle(self, command: str) -> bytes:
        """The bytes that go back for one command, with any faults."""
        if self.unplugged:
            return b""
        if hook := self.on_command:
            hook(command)
        with self.world.now():
            self.commands.append(command)
            faults = {fault.kind: fault for fault in self._faults if fault.strikes(command)}
            if "stall" in faults:
                self._stall()
            if "power_loss" in faults:
                self._power_up()
            lost = "power_loss" in faults or "drop_command" in faults
            reply = b"" if lost else self._answer(command)
        if "delay" in faults:
            time.sleep(faults["delay"].seconds)
        if "garble" in faults and reply:
            reply = self._garble(reply)
        return b"" if "drop_reply" in faults else reply

    @abstractmethod
    def _answer(self, command: str) -> bytes: ...

    @abstractmethod
    def _power_up(self) -> None: ...

    @abstractmethod
    def _stall(self) -> None: ...

    def _garble(self, reply: bytes) -> bytes:
        """Mostly one wrong digit, which still parses; else one flipped bit anywhere."""
        garbled = bytearray(reply)
        digits = [at for at, byte in enumerate(reply) if at > 2 and chr(byte).isdigit()]
        if digits and self._random.random() < 0.7:
            at = self._random.choice(digits)
            garbled[at] = self._random.choice([d for d in b"0123456789" if d != reply[at]])
        else:
            garbled[self._random.randrange(len(reply))] ^= 1 << self._random.randrange(7)
        return bytes(garbled)

    def _serve(self, connection: socket.socket) -> None:
        pending = b""
        while received := connection.recv(4096):
            if hasattr(socket, "TCP_QUICKACK"):
                # Or Linux holds up whatever follows an unanswered command for 40 ms.
                connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            *commands, pending = (pending + received).split(self.command_end)
            for command in commands:
                connection.sendall(self.handle(command.decode("latin-1").strip()))
