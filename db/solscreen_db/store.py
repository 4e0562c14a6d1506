"""The database, the image store and the locks of one home."""

import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Protocol

from sqlalchemy import text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session, sessionmaker

from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen_db import schema, soundness
from solscreen_db.faults import Damaged, DatabaseFault, DiskFull, Lost, plain_faults
from solscreen_db.locks import Locks
from solscreen_db.tables import Base

_LEAST_ROOM_MB = 20
_QUICK_TO_CHECK_BYTES = 32 * 10**6


class Sessions(Protocol):
    """All of a store that a migration can offer."""

    def session(self) -> AbstractContextManager[Session]: ...


class Store:
    def __init__(self, home: Home, *, to_restore: bool = False) -> None:
        """Creates the database, but in place of a lost one only `to_restore` it."""
        try:
            home.home.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SolscreenError(f"Cannot use {home.home} as SOLSCREEN_HOME: {error}") from error
        self.home = home
        self.engine = schema.connect(home.database)
        self.is_shared = self.engine.dialect.name == "postgresql"
        """Whether other computers may be using it."""
        self._lock_engine = None
        if self.is_shared:  # A lock keeps its connection, and must never wait for one.
            self._lock_engine = schema.connect(
                home.database, isolation_level="AUTOCOMMIT", max_overflow=-1
            )
        # At exit too: closing is what folds SQLite's log into solscreen.db, which people copy.
        weakref.finalize(self, self.engine.dispose)
        self.locks = Locks(home.locks, self._lock_engine)
        self._file = soundness.file_of(self.engine)
        self._beyond_use: DatabaseFault | None = None
        try:
            soundness.check_file(self.engine)
            if not to_restore:
                soundness.check_not_lost(self.engine, home)
            soundness.check_pages(self.engine, most_bytes=_QUICK_TO_CHECK_BYTES)
            schema.bring_up_to_date(self.engine, self.locks)
        except SolscreenError:
            self.close()  # Windows would not let the file be moved away.
            raise
        self._inode = self._file and self._file.stat().st_ino
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)
        self._shared = threading.local()

    @contextmanager
    def session(self) -> Iterator[Session]:
        """One transaction, committed on leaving, or a part of this thread's `together`."""
        bind = getattr(self._shared, "connection", self.engine)
        with self._only_while_sound(), self._sessions(bind=bind) as session, session.begin():
            yield session

    @contextmanager
    def together(self) -> Iterator[None]:
        """The block's sessions commit as one, or not at all. Be quick: other writers may wait."""
        if hasattr(self._shared, "connection"):
            yield
            return
        with self._only_while_sound(), self.engine.begin() as self._shared.connection:
            try:
                yield
            finally:
                del self._shared.connection

    def check_whole(self) -> None:
        """Opening looks for damage only in a database that is small enough to read at once."""
        with self._only_while_sound():
            soundness.check_pages(self.engine)

    def check_ready(self, *, wait_s: float | None = None) -> None:
        """That a run could be stored now. `wait_s` shortens the wait for a locked database."""
        with self._only_while_sound():
            soundness.check_not_lost(self.engine, self.home)
            soundness.check_pages(self.engine, most_bytes=_QUICK_TO_CHECK_BYTES)
            self.check_room()
            with self.engine.connect() as connection:
                if wait_s is not None:
                    connection.detach()  # So that no other work gets this short wait.
                    schema.limit_lock_wait(connection, wait_s)
                # It changes no row, but needs the lock and the right to write.
                connection.execute(text("UPDATE runs SET status = status WHERE id = ''"))

    def check_room(self) -> None:
        home = self.home
        for folder in {home.home, home.images, (self._file or home.database_file).parent}:
            _check_room(folder)

    def close(self) -> None:
        for engine in filter(None, [self.engine, self._lock_engine]):
            engine.dispose()

    @contextmanager
    def _only_while_sound(self) -> Iterator[None]:
        """SQLite would go on writing to a file that has been deleted, or around a damaged page."""
        if fault := self._beyond_use:
            raise type(fault)(str(fault))
        file = self._file
        if file and not (soundness.size_of(file) and file.stat().st_ino == self._inode):
            raise Lost(
                f"The database {file} was deleted, emptied or replaced while it was in use. Stop "
                "solscreen, then put it back or run `solscreen restore BACKUP`."
            )
        try:
            with plain_faults(self.engine):
                yield
        except (Damaged, Lost) as error:
            self._beyond_use = type(error)(str(error))
            raise


def _check_room(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    if shutil.disk_usage(folder).free < _LEAST_ROOM_MB * 10**6:
        raise DiskFull(
            f"The disk of {folder} is full: it has under {_LEAST_ROOM_MB} MB left. Make room, and "
            "try again."
        )
    # A quota, or a share that has become read-only, shows only in a write.
    with tempfile.TemporaryFile(dir=folder, prefix=".") as file:
        file.write(bytes(64_000))


def insert_if_new(session: Session, table: type[Base], **values: object) -> None:
    """For rows named by their content, which two processes may add at once."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    session.execute(dialect.insert(table).values(**values).on_conflict_do_nothing())
