"""A new run that no queue will pick up."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import delete

from solscreen.errors import SolscreenError
from solscreen.titration.status import Status
from solscreen_db import runs
from solscreen_db.faults import DatabaseFault
from solscreen_db.store import Store
from solscreen_db.tables import Run


@contextmanager
def kept_if_started(store: Store, run: Run) -> Iterator[None]:
    """Stores the run for this block. If it never starts, its vial's id is free again."""
    runs.create(store, run)
    try:
        yield
    except SolscreenError as error:
        sequel = f"Then go on with `solscreen resume {run.id}`, or cancel that run."
        with suppress(DatabaseFault):
            if _withdraw(store, run):
                sequel = "The run was not started, and has not been stored."
        error.args = (f"{error} {sequel}",)
        raise
    except BaseException:
        with suppress(DatabaseFault):
            _withdraw(store, run)
        raise


def _withdraw(store: Store, run: Run) -> bool:
    if runs.find(store, run.id).status != Status.QUEUED:
        return False
    unstarted = delete(Run).filter_by(id=run.id, status=Status.QUEUED)
    with store.session() as session:
        return session.scalar(unstarted.returning(Run.id)) is not None
