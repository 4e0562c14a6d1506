"""Whose vial is on a bench. Benches that share a device have one place for a vial."""

from solscreen.runs.benches import is_built_in_phone
from solscreen.runs.rigs.sharing import sharing_with
from solscreen_db import bench_use
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Run


def vial_is_in_place(store: Store, run: Run, journal: Journal) -> bool:
    """A vial id or a yes is good only until something else uses the bench."""
    word = journal.vial_confirmed
    if word is None and run.vial_id:
        word = run.sequence
    if word is None or is_built_in_phone(store.home, run.bench):
        return word is not None
    return word > bench_use.last_disturbed(store, run, _benches(store, run))


def last_to_dose(store: Store, run: Run) -> Run | None:
    """The other run whose vial would be there, if nobody had changed it."""
    return bench_use.last_to_dose(store, run, _benches(store, run))


def _benches(store: Store, run: Run) -> list[str]:
    return [run.bench, *sharing_with(store.home, run.bench)]
