"""The database, the image store and the locks of one home."""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Session, sessionmaker

from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen_db import schema
from solscreen_db.locks import Locks
from solscreen_db.tables import Base


class Store:
    def __init__(self, home: Home) -> None:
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
        schema.bring_up_to_date(self.engine, self.locks)
        self._sessions = sessionmaker(self.engine, expire_on_commit=False)

    @contextmanager
    def session(self) -> Iterator[Session]:
        """One transaction, committed on leaving."""
        try:
            with self._sessions.begin() as session:
                yield session
        except OperationalError as error:
            raise SolscreenError(f"The database failed: {error.orig}.") from error

    def close(self) -> None:
        for engine in filter(None, [self.engine, self._lock_engine]):
            engine.dispose()


def insert_if_new(session: Session, table: type[Base], **values: object) -> None:
    """For rows named by their content, which two processes may add at once."""
    dialect = sqlite if session.get_bind().dialect.name == "sqlite" else postgresql
    session.execute(dialect.insert(table).values(**values).on_conflict_do_nothing())
