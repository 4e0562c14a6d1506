"""Runs: storing, finding and answering them. Only the run service changes a status."""

from collections.abc import Callable, Collection
from contextlib import suppress

from sqlalchemy import ColumnElement, case, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from solscreen.errors import BadInput
from solscreen.titration.questions import Question, Topic
from solscreen.titration.status import FINAL, OPEN, Status
from solscreen_db.locks import Busy
from solscreen_db.serving_tables import BenchLink, Job
from solscreen_db.store import Store
from solscreen_db.tables import Base, Dose, Prompt, Run, next_sequence, now

PROCESS_DIED = "Its process died."


class UnknownRun(BadInput):
    pass


class NotWaiting(BadInput):
    pass


def create(
    store: Store, run: Run, *with_it: Base, then: Callable[[Session], None] | None = None
) -> None:
    """All in one transaction, which `then` may add to or undo."""
    try:
        with store.session() as session:
            session.add(run)
            session.flush()
            session.add_all(with_it)
            if then:
                then(session)
    except IntegrityError as error:
        raise BadInput(
            f"The vial id {run.vial_id!r} has been used before. Each run needs a fresh vial and "
            "a new id.",
            fields=["vial_id"],
        ) from error


def find(store: Store, id_or_start: str) -> Run:
    """The run with this id, or the only one whose id starts so."""
    start = id_or_start.strip().lower()
    starts_so = select(Run).where(Run.id.startswith(start, autoescape=True)).limit(2)
    with store.session() as session:
        if run := session.get(Run, start):  # No index serves a search for the start.
            return run
        found = session.scalars(starts_so).all()
    if not found or not start:
        raise UnknownRun(f"No run has the id {id_or_start!r}. `solscreen results` lists them.")
    if len(found) > 1:
        raise UnknownRun(f"Several runs have ids that start with {id_or_start!r}.")
    return found[0]


def change(store: Store, run_id: str, **values: object) -> None:
    """A run that has ended never changes."""
    with store.session() as session:
        session.execute(
            update(Run).where(Run.id == run_id, Run.status.not_in(FINAL)).values(values)
        )


def lock_row(session: Session, run_id: str) -> Run:
    """The run as it is now. Whoever else amends, doses or ends it waits for this transaction."""
    session.execute(update(Run).where(Run.id == run_id).values(corrected=Run.corrected))
    return session.get_one(Run, run_id, populate_existing=True)


def requests_to(store: Store, run_id: str) -> tuple[bool, bool, str | None]:
    """Whether to cancel, whether to pause, and what another computer asks of the bench."""
    query = (
        select(Run.cancel_requested, Job.pause_requested, BenchLink.request)
        .outerjoin(Job, Job.run_id == Run.id)
        .outerjoin(BenchLink, BenchLink.bench == Run.bench)
    )
    with store.session() as session:
        cancel, pause, request = session.execute(query.where(Run.id == run_id)).one()
    return cancel, bool(pause), request


def orphans(store: Store, **only: str) -> list[str]:
    """Runs that are stored as running, but whose lock is free: each has lost its process.

    `only` names columns to match.
    """
    running = select(Run.id).filter_by(status=Status.RUNNING, reported_by=None)
    with store.session() as session:
        suspects = session.scalars(running.filter_by(**only)).all()
    found: list[str] = []
    for run_id in suspects:
        with suppress(Busy), store.locks.run(run_id, wait_s=0), store.session() as session:
            found += session.scalars(running.filter_by(id=run_id))
    return found


def status_with(orphaned: Collection[str]) -> ColumnElement[str]:
    """For a query: the status as it truly is."""
    return case((Run.id.in_(orphaned), Status.INTERRUPTED.value), else_=Run.status)


def unfinished_on(store: Store, *benches: str) -> list[Run]:
    # Not by the bench's index, with which SQLite would read every run that it has ever had.
    query = select(Run).where(Run.status.in_(OPEN), (Run.bench + "").in_(benches))
    with store.session() as session:
        return list(session.scalars(query))


def with_dose_in_doubt(store: Store, bench: str) -> list[str]:
    in_doubt = select(Dose).where(Dose.run_id == Run.id, Dose.delivered_ml.is_(None)).exists()
    query = select(Run.id).where(Run.status.in_(OPEN), Run.bench + "" == bench, in_doubt)
    with store.session() as session:
        return list(session.scalars(query))


def question_in(store: Store, run: Run) -> Prompt | None:
    with store.session() as session:
        return open_prompt(session, run)


def open_prompt(session: Session, run: Run) -> Prompt | None:
    if run.status != Status.WAITING:
        return None
    latest = select(Prompt).filter_by(run_id=run.id).order_by(Prompt.number.desc()).limit(1)
    prompt = session.scalar(latest)
    return prompt if prompt and prompt.answer is None else None


def question_of(prompt: Prompt) -> Question:
    return Question(
        Topic(prompt.topic), prompt.text, tuple(prompt.choices), prompt.unit, prompt.most
    )


def answer(store: Store, run_id: str, typed: str, *, number: int | None = None) -> None:
    """Answer the open question. With `number`, only if it is still that question."""
    with store.session() as session:
        prompt = open_prompt(session, session.get_one(Run, run_id))
        if prompt and number in (None, prompt.number):
            answered = session.scalar(
                update(Prompt)
                .where(Prompt.id == prompt.id, Prompt.answer.is_(None))
                .values(answer=question_of(prompt).read(typed), answered_at=now())
                .values(answer_sequence=next_sequence(session.connection()))
                .returning(Prompt.id)
            )
            if answered:
                return
    raise NotWaiting(f"Run {run_id} is not waiting for that answer.")
