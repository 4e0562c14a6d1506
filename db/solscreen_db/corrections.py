"""A run's judged photographs, and the labels that people have given them since."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from sqlalchemy import ColumnElement, Select, case, func, select
from sqlalchemy.orm import Session, aliased

from solscreen.errors import BadInput
from solscreen.titration.status import Source
from solscreen.titration.verdict import Box, State
from solscreen_db.frames import checked_sha256
from solscreen_db.store import Store
from solscreen_db.tables import Correction, Frame, Image, Run, Step, Verdict

NO_LABEL = "none"
"""Takes back a frame's earlier corrections."""
DISCARDED = "discarded"


@dataclass(frozen=True)
class StoredFrame:
    id: int
    run_id: str
    step: int
    number: int
    """Its place in the step, from 1."""
    stirred_s: float
    image: Path
    checked: Path | None
    region: Box | None
    state: State
    detail: str | None
    reason: str | None
    p_dissolved: float | None
    box: Box | None
    model_id: str
    step_state: State | None
    correction: Correction | None
    """The latest label."""
    discarded: bool = False


def state_of_label(label: str) -> State:
    return State.DISSOLVED if label == "dissolved" else State.UNDISSOLVED


def marks_in(session: Session, run_id: str) -> dict[int, str]:
    """For each frame that has one, its label or `DISCARDED`."""
    query = select(Correction.frame_id, Correction.label).join(Frame).where(Frame.run_id == run_id)
    latest = {frame_id: mark for frame_id, mark in session.execute(query.order_by(Correction.id))}  # noqa: C416
    return {frame_id: mark for frame_id, mark in latest.items() if mark != NO_LABEL}


def is_discarded() -> ColumnElement[bool]:
    """For a query of frames."""
    made = aliased(Correction)
    latest = select(made.label).where(made.frame_id == Frame.id).order_by(made.id.desc()).limit(1)
    return func.coalesce(latest.correlate(Frame).scalar_subquery(), "") == DISCARDED


def stored_frames(store: Store, run_id: str) -> list[StoredFrame]:
    """In the order taken, which is that of the sights in the run's history."""
    return _read(store, _judged().where(Frame.run_id == run_id).order_by(Frame.id))


def stored_frame(store: Store, frame_id: int) -> StoredFrame | None:
    """None unless it is a judged photograph of a run."""
    return next(iter(_read(store, _judged().where(Frame.id == frame_id))), None)


def latest_frame(store: Store, run_id: str) -> StoredFrame | None:
    query = _judged().where(Frame.run_id == run_id).order_by(Frame.id.desc()).limit(1)
    return next(iter(_read(store, query)), None)


def least_certain(store: Store, run_ids: Sequence[str], limit: int) -> list[StoredFrame]:
    """The usable frames of these runs that nobody has labelled, the most doubtful first."""
    query = _judged().where(
        Frame.run_id.in_(run_ids), Verdict.state != State.UNUSABLE, Correction.id.is_(None)
    )
    query = query.join(Run, Run.id == Frame.run_id).where(Run.void.is_(None))
    decided = case((Verdict.state == State.UNSURE, 0), else_=1)
    certainty = func.abs(func.coalesce(Verdict.p_dissolved, 1) - 0.5)
    return _read(store, query.order_by(decided, certainty, Frame.id.desc()).limit(limit))


def corrected_runs(store: Store, bench: str | None, source: Source) -> list[str]:
    """The ids of those in which somebody has labelled a frame, the oldest first."""
    is_label = Correction.label.not_in([NO_LABEL, DISCARDED])
    labelled = select(Frame.run_id).join(Correction).where(is_label)
    query = select(Run.id).where(Run.id.in_(labelled), Run.source == source, Run.void.is_(None))
    if bench:
        query = query.where(Run.bench == bench)
    with store.session() as session:
        return list(session.scalars(query.order_by(Run.sequence)))


def _judged() -> "Select[*tuple[Any, ...]]":
    second, other, made = aliased(Image), aliased(Frame), aliased(Correction)
    latest = select(func.max(made.id)).where(made.frame_id == Frame.id).correlate(Frame)
    place = (
        select(func.count())
        .select_from(other)
        .where(other.run_id == Frame.run_id, other.step == Frame.step, other.id <= Frame.id)
        .where(select(Verdict.id).where(Verdict.frame_id == other.id).correlate(other).exists())
        .correlate(Frame)
    )
    return (
        select(
            Frame, Verdict, Correction, Image.path, second.path, Step.state, place.scalar_subquery()
        )
        .select_from(Frame)
        .join(Verdict, Verdict.frame_id == Frame.id)
        .join(Image, Image.sha256 == Frame.image_sha256)
        .join(Step, (Step.run_id == Frame.run_id) & (Step.number == Frame.step))
        .outerjoin(second, second.sha256 == checked_sha256())
        .outerjoin(
            Correction, (Correction.id == latest.scalar_subquery()) & (Correction.label != NO_LABEL)
        )
    )


def _read(store: Store, query: "Select[*tuple[Any, ...]]") -> list[StoredFrame]:
    with store.session() as session:
        return [_stored(store.home.images, row) for row in session.execute(query)]


def _stored(images: Path, row: Sequence[Any]) -> StoredFrame:
    frame, verdict, correction, image, checked, step_state, number = row
    discarded = correction is not None and correction.label == DISCARDED
    box = (verdict.x0, verdict.y0, verdict.x1, verdict.y1)
    return StoredFrame(
        id=frame.id,
        run_id=frame.run_id,
        step=frame.step,
        number=number,
        stirred_s=frame.stirred_s,
        image=images / image,
        checked=images / checked if checked else None,
        region=cast(Box, tuple(frame.region)) if frame.region else None,
        state=State(verdict.state),
        detail=verdict.detail,
        reason=verdict.reason,
        p_dissolved=verdict.p_dissolved,
        box=None if None in box else cast(Box, box),
        model_id=verdict.model_id,
        step_state=State(step_state) if step_state else None,
        correction=None if discarded else correction,
        discarded=discarded,
    )


def step_frames(store: Store, run_id: str, step: int) -> list[StoredFrame]:
    frames = stored_frames(store, run_id)
    if chosen := [frame for frame in frames if frame.step == step]:
        return chosen
    has = f"photographs of steps 1 to {frames[-1].step}, not {step}" if frames else "no photographs"
    raise BadInput(f"Run {run_id} has {has}.")


def chosen_frames(
    store: Store, run_id: str, step: int, number: int | None, label: str | None = None
) -> list[StoredFrame]:
    """One photograph of a step. Without its number, all, or those that a `label` holds for."""
    frames = step_frames(store, run_id, step)
    if number is None:
        return _covered_by(label, frames) if label else frames
    if not 1 <= number <= len(frames):
        raise BadInput(f"Step {step} has frames 1 to {len(frames)}, not {number}.")
    return [frames[number - 1]]


def _covered_by(label: str, frames: Sequence[StoredFrame]) -> list[StoredFrame]:
    """Solid at the end of a step was there all along, but a clear vial may have cleared late."""
    usable = [f for f in frames if f.state is not State.UNUSABLE and not f.discarded]
    if not usable:
        raise BadInput("Every photograph of that step was unusable. Label a good one with --frame.")
    if label != "dissolved":
        return usable
    doubted = max((f.number for f in usable if f.state is not State.DISSOLVED), default=0)
    return [f for f in usable if f.stirred_s == usable[-1].stirred_s or f.number > doubted]
