"""Cancelling a run and stopping its devices, from any process."""

from contextlib import suppress

from solscreen.bench.bench import Stopped, warning_of
from solscreen.bench.config import BenchConfig
from solscreen.bench.configured import configured_bench
from solscreen.bench.server_settings import is_remote
from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen.runs.benches import bench_config, is_configured
from solscreen.runs.rigs import remote
from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs
from solscreen_db.locks import Busy
from solscreen_db.store import Store
from solscreen_db.tables import Run

_HANDOVER_S = 10.0


def cancel(store: Store, run_id: str, *, wait_s: float = _HANDOVER_S) -> None:
    """A live run stops itself, and this waits for that. Any other is ended here."""
    runs.change(store, run_id, cancel_requested=True)
    run = runs.find(store, run_id)
    if run.started_at and is_remote(store.home, run.bench) and jobs.of(store, run_id):
        # Its worker can see to the devices, which this computer cannot.
        remote.await_worker(
            store, run.bench, lambda: runs.find(store, run_id).status in FINAL, wait_s
        )
    with suppress(Busy), store.locks.run(run_id, wait_s=wait_s):
        run = runs.find(store, run_id)
        if run.status not in FINAL:
            runs.end(store, run, Status.CANCELLED, "It was cancelled.", _tidy_bench(store, run))
            store.home.simulated_vial(run_id).unlink(missing_ok=True)


def _tidy_bench(store: Store, run: Run) -> str | None:
    """A process that was killed may have left the stirrer on."""
    if not is_configured(run) or run.started_at is None:
        return None
    if is_remote(store.home, run.bench):
        return f"Check {run.bench} by hand: its worker was not there to stop the devices."
    try:
        with store.locks.bench(run.bench, wait_s=0):
            stops = stop_devices(store.home, bench_config(store.home, run))
    except Busy:
        return None  # Another run has the bench, and answers for it.
    except SolscreenError as error:
        return f"Check the bench by hand: {error}"
    return warning_of(stops)


def role_of(stop: Stopped) -> str:
    return "hotplate" if stop.device in ("heater", "stirrer") else stop.device


def stop_devices(home: Home, config: BenchConfig) -> list[Stopped]:
    bench = configured_bench(config, home.bench_dir(config.name))
    try:
        return [
            Stopped(stop.device, True, "left to the person at the bench")
            if config.by_person(role_of(stop))
            else stop
            for stop in bench.make_safe()
        ]
    finally:
        bench.close()
