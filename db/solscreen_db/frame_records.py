"""A run's photographs and verdicts, as users and programs read them."""

import struct
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import select

from solscreen.titration.verdict import Box, State
from solscreen_db.corrections import DISCARDED, marks_in
from solscreen_db.frames import checked_sha256
from solscreen_db.store import Store
from solscreen_db.tables import FeatureVector, Frame, Image, Verdict


class VerdictRecord(BaseModel, from_attributes=True):
    state: State
    detail: str | None
    reason: str | None
    p_dissolved: float | None
    solid: float | None
    box: Box | None
    features: Mapping[str, float]


class FrameRecord(BaseModel):
    id: int
    step: int | None
    taken_at: datetime
    stirred_s: float | None
    temperature_c: float | None
    image_sha256: str
    checked_sha256: str | None
    verdict: VerdictRecord | None
    """The one that the run went by."""
    label: str | None = None
    """What a person has said that it shows."""
    discarded: bool = False
    model_id: str | None
    vector: list[float] | None


def read_frames(store: Store, run_id: str, *, vectors: bool = False) -> list[FrameRecord]:
    query = (
        select(Frame, Verdict, FeatureVector, checked_sha256())
        .outerjoin(Verdict, Verdict.frame_id == Frame.id)
        .outerjoin(FeatureVector, FeatureVector.verdict_id == Verdict.id)
        .where(Frame.run_id == run_id)
        .order_by(Frame.id, Verdict.id.desc())
    )
    with store.session() as session:
        first_verdicts = {row[0].id: row for row in session.execute(query)}
        marks = marks_in(session, run_id)
    records = [_record(*row, vectors) for row in first_verdicts.values()]
    for record in records:
        record.discarded = marks.get(record.id) == DISCARDED
        record.label = None if record.discarded else marks.get(record.id)
    return records


def last_image_of_each_step(store: Store, run_id: str) -> dict[int | None, str]:
    query = select(Frame.step, Frame.image_sha256).filter_by(run_id=run_id).order_by(Frame.id)
    with store.session() as session:
        return {step: sha256 for step, sha256 in session.execute(query)}  # noqa: C416


def image_file(store: Store, sha256: str) -> Path | None:
    with store.session() as session:
        path = session.scalar(select(Image.path).filter_by(sha256=sha256))
    return store.home.images / path if path else None


def _record(
    frame: Frame,
    verdict: Verdict | None,
    features: FeatureVector | None,
    checked: str | None,
    vectors: bool,
) -> FrameRecord:
    seen = vector = None
    if verdict:
        box = None if verdict.x0 is None else (verdict.x0, verdict.y0, verdict.x1, verdict.y1)
        named = features.named if features else {}
        seen = VerdictRecord.model_validate(vars(verdict) | {"box": box, "features": named})
    if vectors and features:
        vector = struct.unpack(f"<{features.length}f", features.vector)
    model_id = verdict.model_id if verdict else None
    return FrameRecord.model_validate(
        vars(frame)
        | {"checked_sha256": checked, "verdict": seen, "model_id": model_id, "vector": vector}
    )
