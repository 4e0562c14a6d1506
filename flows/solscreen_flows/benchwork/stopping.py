"""The emergency stop of one bench or of all, whatever state the configuration is in."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from solscreen.bench.bench import Stopped
from solscreen.bench.salvage import salvage_bench, salvage_benches
from solscreen.errors import BadInput
from solscreen.home import Home
from solscreen_db.locks import Locks
from solscreen_flows.control import emergency_stop, role_of
from solscreen_flows.halt import Hold


def stop_benches(home: Home, name: str | None) -> dict[str, list[Stopped]]:
    """Without a name, every bench."""
    tables = salvage_benches(home.config_file)
    # A run may be under way on a bench that the file no longer shows.
    for lock in home.locks.glob("bench-*.lock"):
        if (used := lock.stem.removeprefix("bench-")) not in tables and _in_use(home, used):
            tables[used] = None
    if not tables:
        raise BadInput(f"No bench is in use, and none can be read from {home.config_file}.")
    if name is not None and name not in tables:
        raise BadInput(
            f"There is no bench {name!r}, so NOTHING WAS STOPPED. Leave out --bench to stop them "
            f"all: {', '.join(tables)}."
        )
    names = [name] if name else list(tables)
    for each in names:  # Live runs stop themselves on this, while the drivers still load here.
        with suppress(OSError):
            Hold(home, each).set()
    with ThreadPoolExecutor(len(names)) as pool:
        stops = pool.map(lambda each: _stop(home, each, tables[each]), names)
        return dict(zip(names, stops, strict=True))


def held_benches(home: Home) -> list[str]:
    names = sorted(folder.name for folder in home.bench_dir("").glob("*"))
    return [name for name in names if Hold(home, name).is_set]


def reset_bench(home: Home, name: str) -> None:
    """Not while a run has the bench: it may not have seen the hold yet."""
    with Locks(home.locks).bench(name):
        Hold(home, name).reset()


def _stop(home: Home, name: str, table: Any) -> list[Stopped]:
    salvaged = salvage_bench(name, table)
    stops = emergency_stop(home, salvaged.config)
    doubts = {
        role: f"it was not told from here, since {why}" for role, why in salvaged.lost.items()
    }
    if not salvaged.config.by_person("arm") and _in_use(home, name):
        doubts["arm"] = "the process that moves it has not let go. Press the arm's stop button."
    return [
        Stopped(stop.device, False, doubt) if (doubt := doubts.get(role_of(stop))) else stop
        for stop in stops
    ]


def _in_use(home: Home, name: str) -> bool:
    with suppress(OSError):
        return Locks(home.locks).is_held(f"bench-{name}")
    return True
