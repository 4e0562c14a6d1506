"""A run's life: created, started, paused, answered, ended."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Select, select, update
from sqlalchemy.exc import IntegrityError
from sqlalchemy.orm import Session

from solscreen.errors import BadInput
from solscreen.titration.checks import trusted_steps
from solscreen.titration.evaporation import end_point
from solscreen.titration.history import Step
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import Question, Topic
from solscreen.titration.result import EndPoint, Result, bracket, why_no_high_bound
from solscreen.titration.status import FINAL, Status, TemperatureBasis
from solscreen_db.journal import Journal
from solscreen_db.locks import Busy
from solscreen_db.serving_tables import BenchLink, Job
from solscreen_db.store import Store
from solscreen_db.tables import Base, Bracket, Prompt, Run, next_sequence, now


class UnknownRun(BadInput):
    pass


class NotWaiting(BadInput):
    pass


def create(store: Store, run: Run, *with_it: Base) -> None:
    try:
        with store.session() as session:
            session.add(run)
            session.flush()
            session.add_all(with_it)
    except IntegrityError as error:
        raise BadInput(
            f"The vial id {run.vial_id!r} has been used before. Each run needs a fresh vial and "
            "a new id."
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
        if values.get("started_at"):
            values["start_sequence"] = next_sequence(session.connection())
        session.execute(
            update(Run).where(Run.id == run_id, Run.status.not_in(FINAL)).values(values)
        )


def result_of(run: Run, steps: Sequence[Step]) -> Result | None:
    protocol = TitrationSettings.model_validate(run.protocol)
    result = bracket(protocol, _end_point(run, steps), run.mass_mg, run.solute, run.solvent)
    if result and run.temperature_basis != TemperatureBasis.MEASURED:
        return replace(result, measured_c=None)  # Those readings were of the plate.
    return result


def _end_point(run: Run, steps: Sequence[Step]) -> EndPoint:
    protocol = TitrationSettings.model_validate(run.protocol)
    return end_point(protocol, run.mass_mg, trusted_steps(protocol, run.mass_mg, steps))


def end(store: Store, run: Run, status: Status, message: str, warning: str | None = None) -> None:
    """Store the final status and the bounds so far, together. Needs the run's lock."""
    steps = Journal(store, run.id).history.steps
    result = result_of(run, steps)
    if why := why_no_high_bound(_end_point(run, steps), steps):
        message = f"{message} {why}"
    with store.session() as session:
        row = session.get_one(Run, run.id)
        if row.status not in FINAL:
            row.status, row.message, row.warning, row.finished_at = status, message, warning, now()
            row.bracket = Bracket(**asdict(result)) if result else None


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


def mark_interrupted(store: Store, **only: str) -> None:
    """A running run whose lock is free has lost its process. `only` names columns to match."""
    with store.session() as session:
        running = session.scalars(select(Run.id).filter_by(status=Status.RUNNING, **only)).all()
    for run_id in running:
        with suppress(Busy), store.locks.run(run_id, wait_s=0), store.session() as session:
            session.execute(
                update(Run)
                .filter_by(id=run_id, status=Status.RUNNING)
                .values(status=Status.INTERRUPTED, message="Its process died.")
            )


def last_started(bench: str) -> Select[Any]:
    """A query for the run that started or resumed on this bench most recently."""
    started = select(Run).where(Run.bench == bench, Run.start_sequence.is_not(None))
    return started.order_by(Run.start_sequence.desc()).limit(1)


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
