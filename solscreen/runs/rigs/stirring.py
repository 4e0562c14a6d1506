"""The stirrer of a rig, which stirs all its vials at once and stops for their photographs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from solscreen.bench.bench import Bench
from solscreen.bench.devices import DeviceError
from solscreen.vision.bursts import STIRRING_FRAMES

_SPIN_DOWN_S, _STOPPING_FRAMES = 1, 2


class SharedStirrer:
    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self._is_on = False
        self.stirred_s = 0.0
        """In all. A vial's share is the difference between two readings."""
        self.is_settled = True
        self.photographs: list[list[bytes]] = []
        """Those since it last turned. One shows every vial."""

    def start(self) -> None:
        if not self._is_on:
            self.is_settled, self.photographs = False, []
            self._bench.stirrer.start_stirring()
            self._is_on = True

    def run(self, seconds: float) -> None:
        self._bench.clock.sleep(seconds)
        self.stirred_s += seconds

    @contextmanager
    def counting(self) -> Iterator[None]:
        """For other work, during which it may be turning."""
        began = self._bench.clock.now()
        yield
        self.stirred_s += (self._bench.clock.now() - began) * self._is_on

    def stop(self) -> None:
        if self._is_on:
            self._is_on = False
            self._bench.stirrer.stop_stirring()

    def settle(
        self, settle_s: float, on_stop: Callable[[], None], *, filmed: bool = False
    ) -> list[bytes]:
        """Returns the burst, if one was asked for and came whole."""
        burst = self._burst(STIRRING_FRAMES, 0.5) if filmed else []
        self.stop()
        on_stop()
        if len(burst) == STIRRING_FRAMES:
            self._bench.clock.sleep(_SPIN_DOWN_S)
            burst += self._burst(_STOPPING_FRAMES, 1)
            settle_s = max(0.0, settle_s - _SPIN_DOWN_S - _STOPPING_FRAMES)
        self._bench.clock.sleep(settle_s)
        self.is_settled = True
        return burst if len(burst) == STIRRING_FRAMES + _STOPPING_FRAMES else []

    def _burst(self, frames: int, gap_s: float) -> list[bytes]:
        """Fewer if the camera fails: the look that follows will deal with that."""
        taken = []
        with suppress(DeviceError):
            for _ in range(frames):
                self._bench.clock.sleep(gap_s)
                taken.append(self._bench.camera.capture())
        return taken
