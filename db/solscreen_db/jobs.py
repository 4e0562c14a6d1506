"""The one queue, as rows."""

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session, contains_eager

from solscreen.titration.status import OPEN
from solscreen_db.serving_tables import Job
from solscreen_db.store import Store
from solscreen_db.tables import Run


def of(store: Store, run_id: str) -> Job | None:
    with store.session() as session:
        return session.get(Job, run_id)


def with_key(store: Store, idempotency_key: str) -> Job | None:
    with store.session() as session:
        return session.scalar(select(Job).filter_by(idempotency_key=idempotency_key))


def open_on(store: Store, *benches: str) -> list[Job]:
    """In the order of the queue."""
    query = select(Job).join(Job.run).options(contains_eager(Job.run)).order_by(Job.position)
    # Not by the bench's index, with which SQLite would read every run that it has ever had.
    here = (Run.bench + "").in_(benches)
    with store.session() as session:
        return list(session.scalars(query.where(~Job.closed, here)))


def statuses(store: Store) -> list[tuple[str, str, str, bool]]:
    """Of each open job: its run's id, bench and status, and whether a caller carries it out."""
    query = select(Run.id, Run.bench, Run.status, Run.reported_by.is_not(None)).join_from(Job, Run)
    with store.session() as session:
        return [(*row,) for row in session.execute(query.where(~Job.closed).order_by(Job.position))]


def count_unfinished(store: Store, bench: str) -> int:
    query = select(func.count()).join_from(Job, Run).where(~Job.closed, Run.status.in_(OPEN))
    with store.session() as session:
        return session.scalar(query.where(Run.bench + "" == bench)) or 0


def change(store: Store, run_id: str, **values: object) -> None:
    with store.session() as session:
        session.execute(update(Job).filter_by(run_id=run_id).values(values))


def put_back(session: Session, run_id: str, *, first: bool, crashes: int) -> None:
    """A run that began in a terminal gets its place here."""
    session.add(job := session.get(Job, run_id) or Job(run_id=run_id))
    session.flush()
    if first:
        job.position = (session.scalar(select(func.min(Job.position)).where(~Job.closed)) or 0) - 1
    job.in_flight, job.pause_requested, job.crashes = False, False, crashes
