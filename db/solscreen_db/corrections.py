"""A run's judged photographs, and the labels that people have given them since."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from sqlalchemy import select
from sqlalchemy.orm import aliased

from solscreen.errors import BadInput
from solscreen.titration.verdict import Box, State
from solscreen_db.store import Store
from solscreen_db.tables import Correction, Frame, Image, Step, Verdict


@dataclass(frozen=True)
class StoredFrame:
    id: int
    step: int
    number: int
    """Its place in the step, from 1."""
    stirred_s: float
    image: Path
    checked: Path | None
    region: Box | None
    state: State
    detail: str | None
    box: Box | None
    step_state: State | None
    correction: Correction | None
    """The latest."""


def stored_frames(store: Store, run_id: str) -> list[StoredFrame]:
    """In the order taken, which is that of the sights in the run's history."""
    second = aliased(Image)
    judged = (
        select(Frame, Verdict, Image.path, second.path)
        .join(Verdict, Verdict.frame_id == Frame.id)
        .join(Image, Image.sha256 == Frame.image_sha256)
        .outerjoin(second, second.sha256 == Frame.checked_sha256)
        .where(Frame.run_id == run_id)
        .order_by(Frame.id)
    )
    made = select(Correction).join(Frame).where(Frame.run_id == run_id).order_by(Correction.id)
    frames: list[StoredFrame] = []
    with store.session() as session:
        latest = {correction.frame_id: correction for correction in session.scalars(made)}
        steps = session.scalars(select(Step).filter_by(run_id=run_id))
        outcomes = {step.number: State(step.state) for step in steps if step.state}
        for frame, verdict, image, checked in session.execute(judged):
            assert frame.step is not None and frame.stirred_s is not None
            box = (verdict.x0, verdict.y0, verdict.x1, verdict.y1)
            same_step = frames and frames[-1].step == frame.step
            frames.append(
                StoredFrame(
                    id=frame.id,
                    step=frame.step,
                    number=frames[-1].number + 1 if same_step else 1,
                    stirred_s=frame.stirred_s,
                    image=store.home.images / image,
                    checked=store.home.images / checked if checked else None,
                    region=cast(Box, tuple(frame.region)) if frame.region else None,
                    state=State(verdict.state),
                    detail=verdict.detail,
                    box=None if None in box else cast(Box, box),
                    step_state=outcomes.get(frame.step),
                    correction=latest.get(frame.id),
                )
            )
    return frames


def step_frames(store: Store, run_id: str, step: int) -> list[StoredFrame]:
    frames = stored_frames(store, run_id)
    if chosen := [frame for frame in frames if frame.step == step]:
        return chosen
    has = f"photographs of steps 1 to {frames[-1].step}, not {step}" if frames else "no photographs"
    raise BadInput(f"Run {run_id} has {has}.")


def correct(store: Store, run_id: str, step: int, label: str, number: int | None = None) -> None:
    """Labels one photograph of a step, or else those that the step's label holds for."""
    frames = step_frames(store, run_id, step)
    if number is not None and not 1 <= number <= len(frames):
        raise BadInput(f"Step {step} has frames 1 to {len(frames)}, not {number}.")
    chosen = _covered_by(label, frames) if number is None else [frames[number - 1]]
    with store.session() as session:
        session.add_all(Correction(frame_id=frame.id, label=label) for frame in chosen)


def _covered_by(label: str, frames: Sequence[StoredFrame]) -> list[StoredFrame]:
    """Solid at the end of a step was there all along, but a clear vial may have cleared late."""
    usable = [frame for frame in frames if frame.state is not State.UNUSABLE]
    if not usable:
        raise BadInput("Every photograph of that step was unusable. Label a good one with --frame.")
    if label != "dissolved":
        return usable
    doubted = max((f.number for f in usable if f.state is not State.DISSOLVED), default=0)
    return [f for f in usable if f.stirred_s == usable[-1].stirred_s or f.number > doubted]
