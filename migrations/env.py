from collections.abc import Iterator
from contextlib import contextmanager

from alembic import context
from sqlalchemy.orm import Session

from solscreen.home import Home
from solscreen_db import browser_tables, campaign_tables, reference_tables, schema, serving_tables  # noqa: F401
from solscreen_db.tables import Base


class _InThisMigration:
    @contextmanager
    def session(self) -> Iterator[Session]:
        with Session(connection, expire_on_commit=False) as session, session.begin():
            yield session


def _apply_old_labels() -> None:
    """Before schema 0010 a label changed no result. Today's code needs today's tables for this."""
    from solscreen.runs.current import keep_all_amended

    keep_all_amended(_InThisMigration())


engine = context.config.attributes.get("engine")
if engine is None:
    home = Home()
    home.home.mkdir(parents=True, exist_ok=True)
    engine = schema.connect(home.database)

with engine.connect() as connection:
    schema.begin_migration(connection)
    context.configure(connection=connection, target_metadata=Base.metadata, render_as_batch=True)
    with context.begin_transaction():
        before = context.get_context().get_current_revision()
        context.run_migrations()
        is_current = context.get_context().get_current_revision() == schema.REVISIONS[-1]
        if before and before < "0010" and is_current:
            _apply_old_labels()
    connection.commit()
