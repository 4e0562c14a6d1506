"""How a run that is under way learns that it is to stop."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.rigs.rig import Rig
from solscreen_db import bench_links, runs
from solscreen_db.bench_links import Request
from solscreen_db.store import Store

PAUSED = "It was paused."
STOPPED = "It was halted by an emergency stop."
"""It is stored, so it must still be true after the reset."""


class Halt(BaseException):
    """Like Ctrl-C, it passes through a driver's own error handling."""


class Cancelled(Halt):
    pass


class RunInterrupted(Halt):
    """It can be resumed."""


class Shutdown(threading.Event):
    """Set when whatever carries runs out is ending."""

    def __init__(self, why: str = "Its worker stopped.") -> None:
        super().__init__()
        self.why = why
        self.at_work: set[str] = set()
        """Runs that may have a device on. The process must not end before they do."""


class StopCheck:
    """Called between actions and throughout every wait."""

    def __init__(
        self, store: Store, rig: Rig, run_id: str, shutdown: Shutdown | None = None
    ) -> None:
        self._store = store
        self._run_id = run_id
        self._rig = rig
        # A stop holds these as well, unless the file has since changed or been damaged.
        self._stops = [EmergencyStop(store.home, name) for name in (rig.name, *rig.sharers)]
        self._shutdown = shutdown or Shutdown()
        self._every_s = self._ask_at = 0.0

    @contextmanager
    def throttled(self, every_s: float = 0.2) -> Iterator[None]:
        """While no pump or arm moves, ask the database less often. The stop is seen as ever."""
        before, self._every_s = self._every_s, every_s
        try:
            yield
        finally:
            self._every_s, self._ask_at = before, 0.0

    def __call__(self) -> None:
        for stop in self._stops:
            if stop.is_set:
                raise RunInterrupted(STOPPED)
        if self._shutdown.is_set():
            raise RunInterrupted(self._shutdown.why)
        if self._every_s and time.monotonic() < self._ask_at:
            return
        self._ask_at = time.monotonic() + self._every_s
        cancel, pause, request = runs.requests_to(self._store, self._run_id)
        if request == Request.STOP:
            self._obey_stop(self._rig.name)
        for name in self._rig.sharers if self._store.is_shared else []:  # It may have no worker.
            if bench_links.read(self._store, name).request == Request.STOP:
                self._obey_stop(name)
        if self._store.locks.is_lost(f"run-{self._run_id}"):
            raise RunInterrupted("It lost its connection to the database, and with that its lock.")
        if cancel:
            raise Cancelled
        if pause:
            raise RunInterrupted(PAUSED)

    def _obey_stop(self, bench: str) -> None:
        """One that another computer has asked for."""
        for stop in self._stops:
            stop.set()
        bench_links.reply(self._store, bench, [Request.STOP], request=Request.REPORT)
        raise RunInterrupted(STOPPED)
