"""Locks that end with their holder: a file lock, and on PostgreSQL an advisory lock as well."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import Connection, Engine, func, select
from sqlalchemy.exc import SQLAlchemyError

from solscreen.errors import SolscreenError

_RETRY_S = 0.005
_PASSING_CHECK_S = 0.05


class Busy(SolscreenError):
    pass


class Locks:
    def __init__(self, folder: Path, postgres: Engine | None = None) -> None:
        """Without `postgres`, the locks hold for one home on one computer."""
        self._folder = folder
        self._postgres = postgres
        self._advisory: dict[str, _Advisory] = {}

    @contextmanager
    def acquire(self, name: str, *, busy: str, wait_s: float = 2.0) -> Iterator[None]:
        """The default wait outlasts another process's passing check on the lock."""
        self._folder.mkdir(parents=True, exist_ok=True)
        deadline = time.monotonic() + wait_s
        lock = FileLock(self._folder / f"{name}.lock", thread_local=False)
        try:
            lock.acquire(timeout=wait_s, poll_interval=_RETRY_S)
        except Timeout:
            raise Busy(busy) from None
        try:
            if self._postgres:
                self._advisory[name] = advisory = _Advisory(self._postgres, name, busy)
                advisory.acquire(deadline)
            yield
        finally:
            if name in self._advisory:
                self._advisory.pop(name).release()
            lock.release()

    def run(self, run_id: str, *, wait_s: float = 2.0) -> AbstractContextManager[None]:
        return self.acquire(f"run-{run_id}", busy=f"Run {run_id} is in progress.", wait_s=wait_s)

    def bench(self, name: str, *, wait_s: float = 2.0) -> AbstractContextManager[None]:
        return self.acquire(f"bench-{name}", busy=f"The bench {name} is in use.", wait_s=wait_s)

    def is_held(self, name: str) -> bool:
        with suppress(Busy), self.acquire(name, busy="", wait_s=_PASSING_CHECK_S):
            return False
        return True

    def is_lost(self, name: str) -> bool:
        """Whether a lock that we took has gone with its connection, so another may have it."""
        return name in self._advisory and not self._advisory[name].is_alive()

    def renew(self, name: str, wait_s: float = 40.0) -> None:
        """Take a lost lock again, or raise `Busy`. The wait outlasts our own dead connection."""
        if self.is_lost(name):
            self._advisory[name].release()
            self._advisory[name].acquire(time.monotonic() + wait_s)


class _Advisory:
    def __init__(self, engine: Engine, name: str, busy: str) -> None:
        self._engine = engine
        self._busy = busy
        digest = hashlib.sha256(f"solscreen:{name}".encode()).digest()
        self._key = int.from_bytes(digest[:8], signed=True)
        self._connection: Connection | None = None

    def acquire(self, deadline: float) -> None:
        try:
            self._connection = self._engine.connect()
            while not self._connection.scalar(select(func.pg_try_advisory_lock(self._key))):
                if time.monotonic() >= deadline:
                    self._connection.close()
                    self._connection = None
                    raise Busy(self._busy)
                time.sleep(5 * _RETRY_S)
        except SQLAlchemyError as error:
            self._drop()
            raise SolscreenError(f"The database failed: {error.__cause__ or error}") from error

    def is_alive(self) -> bool:
        try:
            return self._connection is not None and self._connection.scalar(select(1)) == 1
        except SQLAlchemyError:
            self._drop()
            return False

    def release(self) -> None:
        try:
            with suppress(SQLAlchemyError):
                if self._connection:
                    self._connection.execute(select(func.pg_advisory_unlock(self._key)))
                    self._connection.close()
                    self._connection = None
        finally:
            self._drop()

    def _drop(self) -> None:
        """A connection that may still hold the lock must not go back to the pool."""
        if self._connection:
            self._connection.invalidate()
            self._connection.close()
            self._connection = None
