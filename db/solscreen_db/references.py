"""Photographs whose contents a person has vouched for, bench by bench."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, cast

from sqlalchemy import Select, func, select
from sqlalchemy.orm import aliased

from solscreen.titration.questions import NO, YES, Topic
from solscreen.titration.verdict import Box, State
from solscreen.titration.vials import USUAL
from solscreen_db.corrections import DISCARDED, NO_LABEL, stored_frames
from solscreen_db.reference_tables import BenchReference, VerdictReference
from solscreen_db.store import Store
from solscreen_db.tables import Correction, Frame, Image, Prompt, Run, Verdict

Role = Literal["blank", "solid", "earlier"]

_IN_RUN = ", in run "
_LATEST = 12
"""Of each origin. Older ones are likely to show an older set-up."""


@dataclass(frozen=True)
class StoredReference:
    role: Role
    frame_id: int
    image: Path
    region: Box | None
    box: Box | None


def name_in_run(role: Role, run_id: str) -> str:
    """Of a reference that a run asked for."""
    return f"a {role}{_IN_RUN}{run_id}"


def add_shown(
    store: Store, frame_id: int, bench: str, source: str, role: Role, *, accepted: bool
) -> None:
    with store.session() as session:
        session.merge(
            BenchReference(
                frame_id=frame_id, bench=bench, source=source, role=role, accepted=accepted
            )
        )


def shown(
    store: Store, bench: str, source: str, *, accepted_only: bool = True
) -> list[StoredReference]:
    """The newest first."""
    query = select(BenchReference.frame_id, BenchReference.role).filter_by(
        bench=bench, source=source, **({"accepted": True} if accepted_only else {})
    )
    of_void = select(Run.id).where(Run.bench == bench, Run.void.is_not(None))
    of_void = of_void.where(Frame.name.endswith(_IN_RUN + Run.id)).correlate(Frame)
    query = query.join(Frame, Frame.id == BenchReference.frame_id).where(~of_void.exists())
    return stored(store, _rows(store, query.order_by(BenchReference.frame_id.desc())))


def judged_by_chemist(store: Store, bench: str, source: str) -> list[StoredReference]:
    """Looks that she answered for in a run, or labelled since. The newest first."""
    of_run = (Run.bench == bench) & (Run.source == source) & Run.void.is_(None)
    roles = _answered(store, of_run) | _labelled(store, of_run)
    judged = sorted(((id_, role) for id_, role in roles.items() if role), reverse=True)
    return stored(store, judged)


def vial_in(store: Store, frame_id: int) -> str | None:
    """The size that its run named. None for a frame that no run took or asked for."""
    with store.session() as session:
        frame = session.get_one(Frame, frame_id)
        run = session.get(Run, frame.run_id or (frame.name or "").rpartition(_IN_RUN)[2])
        return run.protocol.get("vial") or USUAL if run else None


def frame_named(store: Store, name: str) -> StoredReference | None:
    """The latest of that name outside any run."""
    with store.session() as session:
        id_ = session.scalar(select(func.max(Frame.id)).filter_by(run_id=None, name=name))
    return stored(store, [(id_, "earlier")])[0] if id_ else None


def used_for(store: Store, frame_id: int) -> list[StoredReference]:
    """What the run's own verdict on this frame was compared with."""
    first = select(func.min(Verdict.id)).filter_by(frame_id=frame_id).scalar_subquery()
    query = select(VerdictReference.frame_id, VerdictReference.role).filter_by(verdict_id=first)
    return stored(store, _rows(store, query.order_by(VerdictReference.frame_id)))


def stored(store: Store, roles: Sequence[tuple[int, str]]) -> list[StoredReference]:
    """These frames, each with the box that it was first given."""
    query = (
        select(Frame, Image.path, Verdict)
        .join(Image, Image.sha256 == Frame.image_sha256)
        .outerjoin(Verdict, Verdict.frame_id == Frame.id)
        .where(Frame.id.in_([id_ for id_, _ in roles]))
        .order_by(Verdict.id.desc())
    )
    with store.session() as session:
        found = {row[0].id: row for row in session.execute(query)}
    references = []
    for id_, role in roles:
        frame, path, verdict = found[id_]
        has_box = verdict is not None and verdict.x0 is not None
        references.append(
            StoredReference(
                cast(Role, role),
                id_,
                store.home.images / path,
                cast(Box, tuple(frame.region)) if frame.region else None,
                cast(Box, (verdict.x0, verdict.y0, verdict.x1, verdict.y1)) if has_box else None,
            )
        )
    return references


def _labelled(store: Store, of_run: Any) -> dict[int, str | None]:
    """None for a label that was taken back, and for a photograph that was discarded."""
    later = aliased(Correction)
    overruled = select(later.id).where(later.frame_id == Frame.id, later.id > Correction.id)
    query = (
        select(Frame.id, Correction.label)
        .select_from(Correction)
        .join(Frame)
        .join(Run)
        .where(of_run, ~overruled.exists())
        .order_by(Correction.id.desc())
    )
    roles: dict[str, str | None] = {"dissolved": "blank", NO_LABEL: None, DISCARDED: None}
    return {id_: roles.get(label, "solid") for id_, label in _rows(store, query)}


def _answered(store: Store, of_run: Any) -> dict[int, str | None]:
    query = (
        select(Prompt.run_id, Prompt.step, Prompt.after_sights, Prompt.answer)
        .join(Run)
        .where(of_run, Prompt.topic == Topic.END_POINT, Prompt.answer.in_([YES, NO]))
        .order_by(Prompt.id.desc())
    )
    answers = _rows(store, query)
    frames = {run_id: stored_frames(store, run_id) for run_id in {row[0] for row in answers}}
    roles: dict[int, str | None] = {}
    for run_id, step, number, answer in reversed(answers):
        seen = next((f for f in frames[run_id] if (f.step, f.number) == (step, number)), None)
        if seen is None or seen.discarded or seen.state is State.UNUSABLE:
            continue
        # She looked later than the camera did, and the solid that it saw may have gone since.
        may_have_gone = answer == YES and seen.state is State.UNDISSOLVED
        roles[seen.id] = None if may_have_gone else "blank" if answer == YES else "solid"
    return roles


def _rows(store: Store, query: "Select[*tuple[Any, ...]]") -> list[Any]:
    with store.session() as session:
        return list(session.execute(query.limit(_LATEST)))
