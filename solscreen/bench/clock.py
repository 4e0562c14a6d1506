"""Time, passed in so that simulated hours take none."""

import time
from collections.abc import Callable
from typing import Protocol

CHECK_EVERY_S = 0.025


class Clock(Protocol):
    def now(self) -> float:
        """Seconds from an arbitrary start."""

    def sleep(self, seconds: float) -> None:
        """Wait. During a run this is where a stop takes effect, so it may raise."""


class RealClock:
    """Wall time; `speed` above 1 hurries it, for rehearsals against emulators."""

    def __init__(self, speed: float = 1.0, check: Callable[[], None] = lambda: None) -> None:
        self.speed = speed
        self._check = check

    def now(self) -> float:
        return time.monotonic() * self.speed

    def sleep(self, seconds: float) -> None:
        end = self.now() + seconds
        self._check()
        while (left := end - self.now()) > 0:
            time.sleep(min(left / self.speed, CHECK_EVERY_S))
            self._check()


class VirtualClock:
    def __init__(self, start: float = 0.0) -> None:
        self._now = start

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        self._now += seconds
