"""Deletes old flow runs from the home's own Prefect database, whether or not a server has it."""

import shutil
import sqlite3
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from solscreen.errors import SolscreenError
from solscreen.home import Home

_ENDED = """
SELECT id, json_extract(parameters, '$.run_id'), state_timestamp < ? FROM flow_run
WHERE state_type IN ('COMPLETED', 'FAILED', 'CANCELLED', 'CRASHED')
"""
# Task runs and states follow by Prefect's foreign keys, and it deletes old events itself.
_WITHOUT_FOREIGN_KEY = ("log", "artifact_collection", "artifact")


@dataclass(frozen=True)
class OldState:
    flow_runs: list[str]
    set_aside: list[Path]
    """Folders with a database that Prefect could not use."""
    size_bytes: int
    """An estimate: the flow runs' share of the file, and those folders."""


def survey(home: Home, ended_before: datetime | None, run_ids: Collection[str]) -> OldState:
    """Those that ended before then, in UTC, and those of these runs."""
    folders = sorted(home.prefect.glob("set-aside-*")) if ended_before else []
    size = sum(file.stat().st_size for folder in folders for file in folder.iterdir())
    if not _file(home).exists():
        return OldState([], folders, size)
    cutoff, ids = f"{ended_before:%Y-%m-%d %H:%M:%S.%f}" if ended_before else "", set(run_ids)
    with _connected(home) as prefect:
        ended = prefect.execute(_ENDED, [cutoff]).fetchall()
        (count,) = prefect.execute("SELECT count(*) FROM flow_run").fetchone()
    old = [id_ for id_, run_id, is_old in ended if is_old or run_id in ids]
    return OldState(old, folders, size + _file(home).stat().st_size * len(old) // max(1, count))


def delete(home: Home, old: OldState, *, shrink: bool) -> None:
    """Prefect waits while the file is being shrunk."""
    for folder in old.set_aside:
        shutil.rmtree(folder)
    if not _file(home).exists():
        return
    with _connected(home) as prefect:
        prefect.execute("PRAGMA foreign_keys=ON")
        for id_ in old.flow_runs:
            with prefect:
                for table in _WITHOUT_FOREIGN_KEY:
                    prefect.execute(f"DELETE FROM {table} WHERE flow_run_id = ?", [id_])
                prefect.execute("DELETE FROM flow_run WHERE id = ?", [id_])
        if shrink:
            prefect.execute("VACUUM")


def _file(home: Home) -> Path:
    return home.prefect / "prefect.db"


@contextmanager
def _connected(home: Home) -> Iterator[sqlite3.Connection]:
    try:
        with closing(sqlite3.connect(_file(home), timeout=30)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise SolscreenError(
            f"Prefect's database cannot be pruned ({error}). It holds no results: with solscreen "
            f"stopped, you may delete the folder {home.prefect}."
        ) from error
