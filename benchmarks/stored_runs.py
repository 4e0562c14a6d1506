"""What reading costs with 1,000 and with 10,000 runs stored, and what a run costs on disk.

    python -m benchmarks.stored_runs [--postgres postgresql://user@host/postgres] [--plans]

It needs about 3 GB of scratch space, and as much again on the PostgreSQL server, where it makes
two databases of its own and drops them. The two sizes are timed in turn, and the best round counts.
SQLite's times are CPU times. PostgreSQL's are by the clock, since its server does part of the work.
"""

import os
import threading
import time
import tracemalloc
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import typer
from fastapi.testclient import TestClient
from sqlalchemy import event, text

from benchmarks.stored_runs_data import FRAMES, OLDEST, fill
from solscreen.home import Home
from solscreen.runs.queue import Queue
from solscreen.runs.rigs.rig import Rig
from solscreen.server.app import create_app
from solscreen.server.state import open_app_state
from solscreen_db import bench_use, jobs, runs
from solscreen_db.export import csv_rows
from solscreen_db.frame_records import read_frames
from solscreen_db.records import list_runs, read_run
from solscreen_db.store import Store
from tests.support.postgres import new_database

PAGE = 50


def main(
    postgres: str = "",
    sizes: tuple[int, int] = (1000, 10_000),
    rounds: int = 15,
    plans: bool = False,
) -> None:
    os.environ["SOLSCREEN_TEST_POSTGRES"] = postgres
    with ExitStack() as stack:
        stores, readings = [], []
        for size in sizes:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            url = stack.enter_context(new_database()) if postgres else None
            home = Home(home=folder, database_url=url, images_dir=None)
            stores.append(store := stack.enter_context(closing(Store(home))))
            readings.append(_readings(store, fill(store, size)))
        report(stores, readings, sizes, rounds, plans)


def report(stores, readings, sizes, rounds: int, plans: bool) -> None:
    clock = time.perf_counter if stores[0].is_shared else time.process_time

    def ms(call: Callable[[], object]) -> float:
        start = clock()
        call()
        return 1000 * (clock() - start)

    print(f"{stores[0].engine.dialect.name}, runs of {FRAMES} frames")
    print(f"{'':<44}{sizes[0]:>8}{sizes[1]:>8}{'ratio':>8}")
    for name in readings[0]:
        times = [[ms(each[name]) for each in readings] for _ in range(rounds)]
        _row(f"{name}, ms", *map(min, zip(*times, strict=True)))
        if plans:
            _print_plans(stores[1], readings[1][name])
    both = list(zip(stores, sizes, strict=True))
    _row("export, ms a run", *(ms(partial(_export, store)) / size for store, size in both))
    _row("export, peak MB of Python objects", *map(_export_mb, stores))
    _row("database, kB a run", *(_bytes(store) / 1000 / size for store, size in both))


def _readings(store: Store, ids: list[str]) -> dict[str, Callable[[], object]]:
    """Each gives as many rows at either size. The filters' worst case is to match only old runs."""
    middle = runs.find(store, ids[len(ids) // 2])
    hub = open_app_state(store, threading.Event())
    hub.ready.set()
    browser = TestClient(
        create_app(hub), headers={"Authorization": f"Bearer {hub.credentials.token}"}
    )
    pages = {"results": "/runs", "one run": f"/runs/{middle.id}", "review": "/review", "live": "/"}

    def page(**filters) -> Callable[[], None]:
        def read() -> None:
            assert len(list(list_runs(store, limit=PAGE, **filters))) == PAGE

        return read

    return {
        "first page": page(),
        "a page halfway down": page(after=middle),
        "page of a common status and bench": page(status="completed", bench="robot-1"),
        **{f"page of an old {key}": page(**{key: value}) for key, value in OLDEST.items()},
        "a vial by its id": lambda: next(list_runs(store, limit=PAGE, vial_id="VIAL-7")),
        "search for a common word": page(search="compound"),
        "search for an old word": page(search=OLDEST["solute"]),
        "one run": lambda: read_run(store, middle.id),
        "one run's frames": lambda: read_frames(store, middle.id),
        "a worker's look at its queue": lambda: (
            jobs.open_on(store, "robot-1"),
            Queue(store, Rig(store.home, "robot-1")).free_stations(),
            bench_use.last_disturbed(store, middle, [(middle.bench, None)]),
        ),
        **{f"browser, {name}": partial(_browse, browser, path) for name, path in pages.items()},
        "export, first row": lambda: list(islice(csv_rows(list_runs(store)), 2)),
    }


def _browse(browser: TestClient, path: str) -> None:
    browser.get(path).raise_for_status()


def _export(store: Store) -> None:
    deque(csv_rows(list_runs(store)), maxlen=0)


def _export_mb(store: Store) -> float:
    tracemalloc.start()
    _export(store)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak / 1e6


def _bytes(store: Store) -> int:
    sqlite = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    with store.session() as session:
        return session.scalar(
            text("SELECT pg_database_size(current_database())" if store.is_shared else sqlite)
        )


def _print_plans(store: Store, read: Callable[[], object]) -> None:
    sent = []

    def note(connection, cursor, statement, parameters, context, many) -> None:
        sent.append((statement, parameters))

    event.listen(store.engine, "before_cursor_execute", note)
    read()
    event.remove(store.engine, "before_cursor_execute", note)
    explain = "EXPLAIN" if store.is_shared else "EXPLAIN QUERY PLAN"
    with store.engine.connect() as connection:
        for statement, parameters in sent:
            for row in connection.exec_driver_sql(f"{explain} {statement}", parameters):
                print(f"    {row[-1]}")


def _row(name: str, small: float, large: float) -> None:
    print(f"{name:<44}{small:>8.2f}{large:>8.2f}{large / small:>8.1f}")


if __name__ == "__main__":
    typer.run(main)
