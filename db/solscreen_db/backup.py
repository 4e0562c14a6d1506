"""A backup is a home of its own, on SQLite, whichever database it came from."""

import hashlib
import shutil
import tempfile
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from sqlalchemy import Connection, func, select, update

from solscreen.errors import BadInput
from solscreen.files import write_atomically
from solscreen.home import Home
from solscreen.titration.status import FINAL, Status
from solscreen_db import campaigns, runs
from solscreen_db.campaign_tables import Campaign
from solscreen_db.serving_tables import Job, Webhook
from solscreen_db.store import Store
from solscreen_db.tables import Base, Image, Run

_DATABASE = "solscreen.db"
_OF_THE_MOMENT = {"server", "bench_links", "browsers", "pairing_codes", "activities"}
_ENDED = "It was unfinished in a backup. Doses since then are unknown, so it cannot go on."


@dataclass
class Copied:
    runs: int
    images: int = 0
    lost: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)


def back_up(home: Home, folder: Path) -> Copied:
    """The database appears last, so a backup that was cut short is never taken for one."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} is not empty. Give a new folder for each backup.")
    if not home.database_url and not (home.home / _DATABASE).exists():
        raise BadInput(f"{home.home} has no database to back up.")
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as draft:
        with closing(Store(home)) as source, closing(_store_in(Path(draft))) as copy:
            with copy.engine.begin() as writing:
                _copy_rows(source, writing)
            # An image is on disk before its row, and never changes, so all of these are there.
            copied = _copy_images(copy, home.images, folder / "images")
        if home.config_file.exists():
            shutil.copy(home.config_file, folder)
        (Path(draft) / _DATABASE).replace(folder / _DATABASE)
    return copied


def restore_from(folder: Path, home: Home) -> Copied:
    if not (folder / _DATABASE).is_file():
        raise BadInput(f"{folder} is not a backup: it has no {_DATABASE}.")
    with tempfile.TemporaryDirectory() as draft, closing(Store(home)) as target:
        with target.session() as session:
            if session.scalar(select(Run.id).limit(1)) or session.scalar(
                select(Image.path).limit(1)
            ):
                raise BadInput("The database is not empty. Restore to a new home or database.")
        for file in folder.glob(f"{_DATABASE}*"):  # A copy, so that the backup stays as it is.
            shutil.copyfile(file, Path(draft) / file.name)
        with closing(_store_in(Path(draft))) as source:
            unfinished = _end_unfinished(source)
            copied = _copy_images(source, folder / "images", home.images)
            with target.engine.begin() as writing:
                _copy_rows(source, writing)
    if (config := folder / home.config_file.name).exists() and not home.config_file.exists():
        shutil.copy(config, home.config_file)
    copied.unfinished = unfinished
    return copied


def _store_in(folder: Path) -> Store:
    return Store(Home(home=folder, database_url=None, images_dir=None))


def _copy_rows(source: Store, writing: Connection) -> None:
    with source.engine.connect() as reading:
        if source.is_shared:
            reading.execution_options(isolation_level="REPEATABLE READ")
        else:
            reading.exec_driver_sql("BEGIN")  # The driver begins nothing for a read.
        for table in Base.metadata.sorted_tables:
            if table.name in _OF_THE_MOMENT:
                continue
            rows = reading.execute(select(table).execution_options(yield_per=500))
            for batch in rows.partitions():
                values = [dict(zip(table.c.keys(), row, strict=True)) for row in batch]
                writing.execute(table.insert(), values)
            serial = table.autoincrement_column
            if serial is not None and writing.dialect.name == "postgresql":
                sequence = func.pg_get_serial_sequence(table.name, serial.name)
                writing.execute(select(func.setval(sequence, func.max(serial))))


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


def _end_unfinished(store: Store) -> list[str]:
    """Resuming from an old history would repeat doses, and a webhook would give stale news."""
    with store.session() as session:
        unfinished = session.scalars(select(Run).where(Run.status.not_in(FINAL))).all()
        session.execute(update(Job).values(closed=True, in_flight=False))
        session.execute(update(Webhook).values(due_at=None))
    for campaign in campaigns.newest(store, Campaign.finished_at.is_(None)):
        campaigns.end_early(store, campaign.id, "It was still to do in a backup, and may be done.")
    for run in unfinished:
        runs.end(store, run, Status.FAILED, _ENDED)
    return [run.id for run in unfinished]
