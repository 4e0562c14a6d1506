"""Opens the database, creating or upgrading it first."""

import json
from importlib.resources import files
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, inspect, make_url, text
from sqlalchemy.exc import ArgumentError

from solscreen.errors import SolscreenError
from solscreen_db import faults
from solscreen_db.faults import Garbled, name_of, plain_faults
from solscreen_db.locks import Locks
from solscreen_db.soundness import check_pages

_VERSIONS = files("solscreen_migrations").joinpath("versions")
REVISIONS = tuple(sorted(file.name[:4] for file in _VERSIONS.iterdir() if file.name[:4].isdigit()))
"""Every migration, in order. From the files' names, so an up-to-date database needs no Alembic."""

_BAD_URL = "SOLSCREEN_DATABASE_URL must look like postgresql://user:password@host/database."

# Each end notices within half a minute that the other has gone, so that a run does not hang
# with its heater on, and a dead computer's locks are freed.
_KEEPALIVES = {"keepalives_idle": 10, "keepalives_interval": 5, "keepalives_count": 3}
_POSTGRES = _KEEPALIVES | {"connect_timeout": 10, "tcp_user_timeout": 25_000}


def connect(url: str | URL, **options: Any) -> Engine:
    try:
        url = make_url(url)
    except (ArgumentError, ValueError):
        raise SolscreenError(_BAD_URL) from None  # The URL may hold a password.
    if url.get_backend_name() == "sqlite":
        engine = create_engine(url, json_deserializer=_read_json, **options)
        event.listen(engine, "connect", _configure_sqlite)
        return engine
    if url.get_backend_name() not in ("postgresql", "postgres"):
        raise SolscreenError(_BAD_URL)
    url = url.set(drivername="postgresql+psycopg")
    try:
        engine = create_engine(url, pool_pre_ping=True, connect_args=_POSTGRES, **options)
    except ImportError as error:
        raise SolscreenError(
            'PostgreSQL needs a driver: in the solscreen folder, run pip install ".[postgres]".'
        ) from error
    event.listen(engine, "connect", _configure_postgres)
    return engine


def bring_up_to_date(engine: Engine, locks: Locks) -> None:
    with plain_faults(engine):
        if _revision(engine) != REVISIONS[-1]:
            with locks.acquire(
                "schema", wait_s=120, busy="Another process is upgrading the database."
            ):
                _revision(engine)
                check_pages(engine)
                upgrade(engine)


def begin_migration(connection: Connection) -> None:
    """Python's SQLite driver would otherwise commit each table on its own."""
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA journal_mode=WAL")
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def limit_lock_wait(connection: Connection, seconds: float) -> None:
    setting = "PRAGMA busy_timeout" if connection.dialect.name == "sqlite" else "SET lock_timeout"
    connection.exec_driver_sql(f"{setting} = {seconds * 1000:.0f}")


def _configure_sqlite(connection: Any, _record: object) -> None:
    connection.execute(f"PRAGMA busy_timeout={faults.LOCK_WAIT_S * 1000:.0f}")
    connection.execute("PRAGMA foreign_keys=ON")
    try:
        connection.execute("PRAGMA synchronous=FULL")  # A dose's intent must survive a power cut.
    except UnicodeDecodeError as error:  # It read the schema, and its complaint quotes the damage.
        connection.close()
        raise Garbled from error


def _read_json(stored: str) -> Any:
    try:
        return json.loads(stored)
    except ValueError as error:
        raise Garbled from error


def _configure_postgres(connection: Any, _record: object) -> None:
    for name, value in _KEEPALIVES.items():
        connection.execute(f"SET tcp_{name} = {value}")
    connection.execute(f"SET lock_timeout = {faults.LOCK_WAIT_S * 1000:.0f}")
    connection.commit()


def _revision(engine: Engine) -> str | None:
    with engine.connect() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        revision = connection.scalar(text("SELECT version_num FROM alembic_version"))
    if revision is not None and revision not in REVISIONS:
        raise SolscreenError(
            f"The database {name_of(engine)} was written by a newer version of solscreen (schema "
            f"{revision}). It has not been touched; upgrade solscreen to open it."
        )
    return revision


def upgrade(engine: Engine, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"engine": engine})
    scripts = str(_VERSIONS).removesuffix("versions")
    config.set_main_option("script_location", scripts.replace("%", "%%"))
    command.upgrade(config, revision)
