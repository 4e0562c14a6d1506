"""What people have put right in a run, oldest first. Only the run service adds to it."""

from datetime import datetime
from enum import StrEnum

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import Session

from solscreen.titration.result import Result
from solscreen_db.tables import Amendment


class Kind(StrEnum):
    MASS = "mass"
    VOLUME = "volume"
    META = "meta"
    DISCARD = "discard"
    RESTORE = "restore"
    """A discarded photograph counts again."""
    LABEL = "label"
    VOID = "void"


STEERING = (Kind.MASS, Kind.VOLUME, Kind.DISCARD, Kind.RESTORE)
"""These change what a live run does next."""


class AmendmentRecord(BaseModel, from_attributes=True):
    kind: Kind
    step: int | None
    frames: list[int] | None
    """Photographs of that step, from 1."""
    key: str | None
    was: float | str | None
    value: float | str | None
    reason: str | None
    made_by: str | None
    made_at: datetime
    result_before: Result | None
    result_after: Result | None
    """Both are null if it left the result as it was, or the run had not ended."""


def of_run(session: Session, run_id: str) -> list[Amendment]:
    return list(session.scalars(select(Amendment).filter_by(run_id=run_id).order_by(Amendment.id)))


def latest_steering(session: Session, run_id: str) -> int:
    """Its id, or 0."""
    query = select(func.max(Amendment.id)).filter_by(run_id=run_id)
    return session.scalar(query.where(Amendment.kind.in_(STEERING))) or 0
