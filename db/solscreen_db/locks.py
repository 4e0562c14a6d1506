"""Locks that the operating system drops when their holder dies."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from solscreen.errors import SolscreenError


class Busy(SolscreenError):
    pass


class Locks:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @contextmanager
    def hold(self, name: str, *, busy: str, wait_s: float = 2.0) -> Iterator[None]:
        """The default wait outlasts another process's passing check on the lock."""
        self._folder.mkdir(parents=True, exist_ok=True)
        lock = FileLock(self._folder / f"{name}.lock")
        try:
            lock.acquire(timeout=wait_s)
        except Timeout:
            raise Busy(busy) from None
        try:
            yield
        finally:
            lock.release()

    def run(self, run_id: str, *, wait_s: float = 2.0) -> AbstractContextManager[None]:
        return self.hold(f"run-{run_id}", busy=f"Run {run_id} is in progress.", wait_s=wait_s)

    def bench(self, name: str, *, wait_s: float = 2.0) -> AbstractContextManager[None]:
        return self.hold(f"bench-{name}", busy=f"The bench {name} is in use.", wait_s=wait_s)
