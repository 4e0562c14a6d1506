"""The ways in which a run is told to stop from outside."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from solscreen.files import write_atomically
from solscreen.home import Home
from solscreen.runs.rigs.sharing import sharing_with
from solscreen_db import bench_links, runs
from solscreen_db.bench_links import Request
from solscreen_db.locks import Busy
from solscreen_db.store import Store
from solscreen_db.tables import Run

_AT_EASE_S = 0.2

worker_gone = threading.Event()
"""Set in a process that a worker started, once that worker stops or dies."""


class Halt(BaseException):
    """Like Ctrl-C, it passes through a driver's own error handling."""


class Cancelled(Halt):
    pass


class RunInterrupted(Halt):
    """The run is interrupted, and can be resumed."""


class EmergencyStop:
    """An emergency stop, which lasts until it is reset. A file, so it needs no database."""

    def __init__(self, home: Home, bench: str) -> None:
        self._file: Path = home.bench_dir(bench) / "held"
        self.message = (
            f"The bench {bench} is held by an emergency stop. Once it is safe, run "
            f"`solscreen bench reset --bench {bench}`."
        )

    @property
    def is_set(self) -> bool:
        return self._file.exists()

    def set(self) -> None:
        write_atomically(self._file, b"")

    def reset(self) -> None:
        self._file.unlink(missing_ok=True)

    def refuse_if_set(self) -> None:
        if self.is_set:
            raise Busy(self.message)


class StopCheck:
    """Called between actions and throughout every wait."""

    def __init__(self, store: Store, run: Run, cancelled: threading.Event | None = None) -> None:
        self._store = store
        self._run_id = run.id
        self._bench = run.bench
        # A stop holds these as well, unless the file has since changed or been damaged.
        self._sharers = list(sharing_with(store.home, run.bench))
        self._holds = [EmergencyStop(store.home, name) for name in (run.bench, *self._sharers)]
        self._cancelled = cancelled or threading.Event()
        self._ask_at: float | None = None

    @contextmanager
    def throttled(self) -> Iterator[None]:
        """While no pump or arm moves, ask the database less often. The hold is seen as ever."""
        self._ask_at = time.monotonic()
        try:
            yield
        finally:
            self._ask_at = None

    def __call__(self) -> None:
        self._heed_holds()
        if worker_gone.is_set():
            raise RunInterrupted("Its worker stopped.")
        if self._ask_at is not None:
            if time.monotonic() < self._ask_at:
                return
            self._ask_at = time.monotonic() + _AT_EASE_S
        cancel, pause, request = runs.requests_to(self._store, self._run_id)
        if request == Request.STOP:
            self._obey_stop(self._bench)
        for name in self._sharers if self._store.is_shared else []:  # It may have no worker.
            if bench_links.read(self._store, name).request == Request.STOP:
                self._obey_stop(name)
        if self._store.locks.is_lost(f"run-{self._run_id}"):
            raise RunInterrupted("It lost its connection to the database, and with that its lock.")
        if cancel or self._cancelled.is_set():
            raise Cancelled
        if pause:
            raise RunInterrupted("It was paused.")

    def _heed_holds(self) -> None:
        for hold in self._holds:
            if hold.is_set:
                raise RunInterrupted(hold.message)

    def _obey_stop(self, bench: str) -> None:
        """One that another computer has asked for."""
        for hold in self._holds:
            hold.set()
        bench_links.reply(self._store, bench, [Request.STOP], request=Request.REPORT)
        raise RunInterrupted(self._holds[0].message)
