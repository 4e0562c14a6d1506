"""The actions that were handed to a caller who owns the hardware, and what it reported."""

from typing import Any

from sqlalchemy import select, update

from solscreen_db.store import Store
from solscreen_db.tables import Action, now


def latest(store: Store, run_id: str) -> Action | None:
    query = select(Action).filter_by(run_id=run_id).order_by(Action.number.desc()).limit(1)
    with store.session() as session:
        return session.scalar(query)


def of_run(store: Store, run_id: str) -> list[Action]:
    query = select(Action).filter_by(run_id=run_id).order_by(Action.number)
    with store.session() as session:
        return list(session.scalars(query))


def add(store: Store, run_id: str, number: int, kind: str, asked: dict[str, Any]) -> Action:
    with store.session() as session:
        session.add(action := Action(run_id=run_id, number=number, kind=kind, asked=asked))
    return action


def note_report(store: Store, action: Action, reported: dict[str, Any]) -> None:
    this = update(Action).filter_by(run_id=action.run_id, number=action.number)
    with store.session() as session:
        session.execute(this.values(reported=reported, reported_at=now()))
    action.reported = reported
