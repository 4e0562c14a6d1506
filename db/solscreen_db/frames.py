"""Keeps photographs and what was said of them."""

import hashlib
import struct
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ScalarSelect, select

from solscreen.files import write_atomically
from solscreen.titration.verdict import Verdict
from solscreen_db import tables
from solscreen_db.reference_tables import VerdictReference
from solscreen_db.store import Store, insert_if_new

CHECKED, BURST = "checked", "burst"


def checked_sha256() -> ScalarSelect[str]:
    """For a query of frames: the photograph on a checked background, if there is one."""
    further = tables.FrameImage
    own = (further.frame_id == tables.Frame.id) & (further.role == CHECKED)
    return select(further.image_sha256).where(own).correlate(tables.Frame).scalar_subquery()


class ImageFile(NamedTuple):
    data: bytes
    suffix: str


def add_frame(
    store: Store,
    image: ImageFile,
    checked: ImageFile | None = None,
    *,
    burst: Sequence[ImageFile] = (),
    **facts: Any,
) -> tables.Frame:
    frame = tables.Frame(image_sha256=add_image(store, image), **facts)
    further = [
        tables.FrameImage(role=role, number=number, image_sha256=add_image(store, each))
        for role, images in ((CHECKED, [checked] if checked else []), (BURST, burst))
        for number, each in enumerate(images, 1)
    ]
    with store.session() as session:
        session.add(frame)
        session.flush()
        for each in further:
            each.frame_id = frame.id
        session.add_all(further)
    return frame


def add_image(store: Store, image: ImageFile) -> str:
    """The file is on disk before any row names it."""
    sha256 = hashlib.sha256(image.data).hexdigest()
    path = f"{sha256[:2]}/{sha256}{image.suffix}"
    if not (store.home.images / path).exists():
        write_atomically(store.home.images / path, image.data)
    with store.session() as session:
        insert_if_new(session, tables.Image, sha256=sha256, path=path, size_bytes=len(image.data))
    return sha256


def add_model(store: Store, backend: str, version: str, card: Mapping[str, Any]) -> str:
    model_id = f"{backend}:{version}"
    with store.session() as session:
        insert_if_new(
            session, tables.Model, id=model_id, backend=backend, version=version, card=dict(card)
        )
    return model_id


def add_verdict(
    store: Store,
    frame_id: int,
    model_id: str,
    verdict: Verdict,
    used: Iterable[tuple[int, str]] = (),
) -> None:
    """`used` has the frame and the role of each reference."""
    row = tables.Verdict(
        frame_id=frame_id,
        model_id=model_id,
        state=verdict.state,
        detail=verdict.detail,
        reason=verdict.reason,
        p_dissolved=verdict.p_dissolved,
        solid=verdict.solid,
        level=verdict.level,
        stirred=verdict.stirred,
        rise=verdict.rise,
    )
    if verdict.box:
        row.x0, row.y0, row.x1, row.y1 = verdict.box
    length = len(verdict.vector)
    with store.session() as session:
        session.add(row)
        session.flush()
        session.add_all(
            VerdictReference(verdict_id=row.id, frame_id=id_, role=role) for id_, role in set(used)
        )
        if length or verdict.features:
            session.add(
                tables.FeatureVector(
                    verdict_id=row.id,
                    named=dict(verdict.features),
                    length=length,
                    vector=struct.pack(f"<{length}f", *verdict.vector),
                )
            )


def judged_since(store: Store, run_id: str, sequence: int) -> bool:
    later = select(tables.Verdict.id).join(tables.Frame).where(tables.Frame.sequence > sequence)
    with store.session() as session:
        return session.scalar(later.where(tables.Frame.run_id == run_id).limit(1)) is not None


def chance_dissolved(store: Store, frame_id: int) -> float | None:
    with store.session() as session:
        return session.scalar(select(tables.Verdict.p_dissolved).filter_by(frame_id=frame_id))
