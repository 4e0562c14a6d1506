"""Putting runs in a bench's queue and taking them out. Only rows change; its worker follows."""

from contextlib import suppress

from solscreen.bench.config import REPLAY, SIMULATOR, Config
from solscreen.bench.server_settings import is_remote
from solscreen.home import Home
from solscreen.runs.benches import is_built_in_phone, is_configured
from solscreen.runs.rigs import holding
from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs
from solscreen_db.locks import Busy, Locks
from solscreen_db.serving_tables import Job
from solscreen_db.store import Store


def queued_benches(config: Config) -> list[str]:
    """Those that can have a queue."""
    automatic = [name for name, bench in config.with_phone.items() if not bench.needs_terminal]
    return [*automatic, SIMULATOR, REPLAY]


def goes_by_queue(home: Home, bench: str) -> bool:
    """Whether a run from this computer must leave the bench to its worker."""
    return is_remote(home, bench) or Locks(home.locks).is_held(f"worker-{bench}")


def obstacle(store: Store, job: Job) -> str | None:
    """Why a queued run may not start yet."""
    bench = job.run.bench
    if holding.is_held(store, bench):
        return f"The bench {bench} is held by an emergency stop until it is reset."
    if is_built_in_phone(store.home, bench):
        return None
    if ahead := jobs.ahead_of(store, job, has_vials=is_configured(job.run)):
        if ahead.status in (Status.QUEUED, Status.RUNNING):
            return f"Run {ahead.id} goes first."
        return f"Run {ahead.id} is {ahead.status} with its vial in place; see to it or cancel it."
    return None


def resume(store: Store, run_id: str) -> None:
    """Queue a run that has paused. One that is under way is left as it is."""
    if runs.find(store, run_id).status == Status.QUEUED and jobs.of(store, run_id):
        return
    with suppress(Busy), store.locks.run(run_id, wait_s=0.5):
        jobs.requeue(store, run_id)


def pause(store: Store, run_id: str, *, wait_s: float = 10.0) -> None:
    """Interrupt a run that is in a queue, leaving the bench safe, until it is resumed."""
    jobs.change(store, run_id, pause_requested=True, in_flight=False)
    with suppress(Busy), store.locks.run(run_id, wait_s=wait_s):
        if runs.find(store, run_id).status not in (*FINAL, Status.INTERRUPTED, Status.WAITING):
            runs.change(store, run_id, status=Status.INTERRUPTED, message="It was paused.")
