"""A backup is a home of its own, on SQLite, whichever database it came from."""

import hashlib
import shutil
import tempfile
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Table, func, inspect, select, text

from solscreen.errors import BadInput
from solscreen.files import write_atomically
from solscreen.home import DATABASE, Home
from solscreen_db.campaign_tables import Campaign
from solscreen_db.deleting import none_elsewhere
from solscreen_db.faults import Damaged, Lost
from solscreen_db.home_files import CopiedFiles, copy_files
from solscreen_db.soundness import has_photographs, size_of
from solscreen_db.store import Store
from solscreen_db.tables import Base, Image, Run

_OF_THE_MOMENT = {"server", "bench_links", "browsers", "pairing_codes", "activities"}


@dataclass
class Copied:
    runs: int
    images: int = 0
    files: CopiedFiles = field(default_factory=CopiedFiles)
    lost: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    foreign_tables: list[str] = field(default_factory=list)


def back_up(home: Home, folder: Path) -> Copied:
    """The database appears last, so a backup that was cut short is never taken for one."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is not empty. Give a new folder for each backup.")
    if not (home.database_url or size_of(home.database_file) or has_photographs(home)):
        raise BadInput(f"{home.home} has no database to back up.")
    backup = _home_in(folder)
    with closing(Store(home)) as source, none_elsewhere(source):
        source.check_whole()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            draft = _home_in(Path(scratch))
            with closing(Store(draft)) as copy:
                with copy.session() as session:
                    _copy_rows(source, session.connection())
                # An image is on disk before its row, and never changes, so all of these are there.
                copied = _copy_images(copy, home.images, backup.images)
                _fold_in_log(copy)
            copied.files = copy_files(home, backup)
            copied.foreign_tables = _foreign_tables(source)
            draft.database_file.replace(backup.database_file)
    return copied


def restore_from(folder: Path, home: Home, end_unfinished: Callable[[Store], list[str]]) -> Copied:
    """The rows come last, so a restore that was cut short can be repeated."""
    backup = _home_in(folder)
    if not backup.database_file.is_file():
        raise BadInput(f"{folder} is not a backup: it has no {DATABASE}.")
    with _opened(backup) as source, closing(Store(home, to_restore=True)) as target:
        with target.session() as session:
            for table in (Run, Image, Campaign):
                if session.scalar(select(table).limit(1)):
                    raise BadInput("The database is not empty. Restore to a new home or database.")
        unfinished = end_unfinished(source)
        copied = _copy_images(source, backup.images, home.images)
        copied.files, copied.unfinished = copy_files(backup, home), unfinished
        with target.session() as session:
            # Upkeep or a refused photograph may have left rows that belong to no run.
            for leftovers in reversed(_tables()):
                session.execute(leftovers.delete())
            _copy_rows(source, session.connection())
    return copied


def _home_in(folder: Path) -> Home:
    return Home(home=folder, database_url=None, images_dir=None)


@contextmanager
def _opened(backup: Home) -> Iterator[Store]:
    """A copy of its database, so that the backup stays as it is."""
    unusable = BadInput(f"The backup in {backup.home} is damaged or emptied. Try another.")
    if not size_of(backup.database_file):
        raise unusable
    with tempfile.TemporaryDirectory() as draft, ExitStack() as stack:
        for file in backup.home.glob(f"{DATABASE}*"):
            shutil.copyfile(file, Path(draft) / file.name)
        try:
            copy = Home(home=Path(draft), database_url=None, images_dir=backup.images)
            store = stack.enter_context(closing(Store(copy)))
            store.check_whole()
        except (Damaged, Lost) as error:
            raise unusable from error
        yield store


def _tables() -> list[Table]:
    return [table for table in Base.metadata.sorted_tables if table.name not in _OF_THE_MOMENT]


def _foreign_tables(store: Store) -> list[str]:
    with store.session() as session:
        found = set(inspect(session.connection()).get_table_names())
    return sorted(found - {"alembic_version", *_OF_THE_MOMENT, *Base.metadata.tables})


def _copy_rows(source: Store, writing: Connection) -> None:
    with closing(_batches(source)) as batches:
        for table, rows in batches:
            writing.execute(table.insert(), rows)
    for table in _tables():
        serial = table.autoincrement_column
        if serial is not None and writing.dialect.name == "postgresql":
            sequence = func.pg_get_serial_sequence(table.name, serial.name)
            writing.execute(select(func.setval(sequence, func.max(serial))))


def _batches(source: Store) -> Generator[tuple[Table, list[dict[str, Any]]], None, None]:
    """Of one moment."""
    with source.session() as session:
        if source.is_shared:
            reading = session.connection(execution_options={"isolation_level": "REPEATABLE READ"})
        else:
            reading = session.connection()
            reading.exec_driver_sql("BEGIN")  # The driver begins nothing for a read.
        for table in _tables():
            rows = reading.execute(select(table).execution_options(yield_per=500))
            for batch in rows.partitions():
                yield table, [dict(zip(table.c.keys(), row, strict=True)) for row in batch]


def _fold_in_log(store: Store) -> None:
    """Closing does this too, but would say nothing of a disk that is too full for it."""
    with store.session() as session:
        session.execute(text("PRAGMA wal_checkpoint(TRUNCATE)")).all()


def _copy_images(store: Store, origin: Path, destination: Path) -> Copied:
    with store.session() as session:
        copied = Copied(session.scalar(select(func.count(Run.id))) or 0)
        images = session.execute(select(Image.sha256, Image.path)).all()
    for sha256, path in images:
        is_ours = (origin / path).resolve().is_relative_to(origin.resolve())
        data = (origin / path).read_bytes() if is_ours and (origin / path).is_file() else None
        if data is not None and hashlib.sha256(data).hexdigest() == sha256:
            write_atomically(destination / path, data)
            copied.images += 1
        else:
            copied.lost.append(str(origin / path))
    return copied
