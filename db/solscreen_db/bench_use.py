"""What was last done at a bench's stations, by the sequence of events."""

from collections.abc import Collection, Iterable
from typing import Any

from sqlalchemy import Select, func, or_, select, update

from solscreen.titration.status import OPEN
from solscreen_db.store import Store
from solscreen_db.tables import Dose, Event, Frame, Run, Vial

Place = tuple[str, int | None]
"""A bench, and one of its stations. None stands for all of it."""


def note_vial_moved(store: Store, bench: str) -> None:
    with store.session() as session:
        session.add(Event(vial_moved_on=bench))


def note_taken_out(store: Store, run_ids: Collection[str]) -> None:
    """A run that is unfinished will ask for its vial back."""
    unfinished = select(Run.bench).where(Run.id.in_(run_ids), Run.status.in_(OPEN)).distinct()
    with store.session() as session:
        session.execute(update(Vial).where(Vial.run_id.in_(run_ids)).values(taken_out=True))
        session.add_all([Event(vial_moved_on=bench) for bench in session.scalars(unfinished)])


def last_started(store: Store, place: Place) -> Run | None:
    """The run that started or resumed there most recently."""
    with store.session() as session:
        return session.scalar(_last_started(place))


def last_disturbed(store: Store, run: Run, places: Iterable[Place]) -> int:
    """The latest event that may have displaced the run's vial: a move, or another run's work in
    one of these places. 0 if there was none."""
    with store.session() as session:
        uses = [session.scalar(select(func.max(Event.id)).filter_by(vial_moved_on=run.bench))]
        for place in places:
            if other := session.scalar(_last_started(place).where(Run.id != run.id)):
                uses.append(other.start_sequence)
                for table in (Dose, Frame):
                    latest = select(func.max(table.sequence)).where(table.run_id == other.id)
                    uses.append(session.scalar(latest))
    return max(filter(None, uses), default=0)


def last_to_dose(store: Store, run: Run, places: Iterable[Place]) -> Run | None:
    """Of the other runs that have begun a dose in these places, the last to start or resume."""
    has_dosed = select(Dose).where(Dose.run_id == Run.id).exists()
    with store.session() as session:
        found = [
            session.scalar(_last_started(place).where(Run.id != run.id, has_dosed))
            for place in places
        ]
    return max(filter(None, found), key=lambda other: other.start_sequence or 0, default=None)


def _last_started(place: Place) -> Select[Any]:
    bench, station = place
    started = select(Run).where(Run.bench == bench, Run.start_sequence.is_not(None))
    if station is not None:
        started = started.where(Run.vial.has(or_(Vial.station == station, Vial.station.is_(None))))
    return started.order_by(Run.start_sequence.desc()).limit(1)
