"""The one vial and the one time that all emulators share."""

import math
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from solscreen.bench.clock import Clock
from solscreen.bench.simulator.vial import Vial

_MOST_SLICES = 200


class World:
    """Nothing ticks: whoever looks first catches everything up with the clock."""

    def __init__(self, vial: Vial, clock: Clock) -> None:
        self.vial = vial
        self.stirring = False
        self.movers: list[Callable[[float], None]] = []
        self._clock = clock
        self._then = clock.now()
        self._lock = threading.RLock()

    @contextmanager
    def now(self) -> Iterator[None]:
        with self._lock:
            now = self._clock.now()
            seconds, self._then = now - self._then, now
            slices = min(math.ceil(seconds), _MOST_SLICES)
            for _ in range(slices):
                for move in self.movers:
                    move(seconds / slices)
                self.vial.advance(seconds / slices, self.stirring)
            yield
