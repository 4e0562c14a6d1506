"""How the vials that last stood on a bench looked, in case one is still there."""

from dataclasses import dataclass, replace

from sqlalchemy import func, select

from solscreen.titration.verdict import Box, is_dry
from solscreen_db import references
from solscreen_db.idle import Moment
from solscreen_db.references import StoredReference
from solscreen_db.store import Store
from solscreen_db.tables import Dose, Frame, Run, Verdict


@dataclass(frozen=True)
class LastVial:
    owner: str
    """In words."""
    frame: StoredReference | None
    """None if no photograph shows it as it was left."""
    passed_for_dry: bool = False
    stood_s: float = 0.0
    """Since that photograph, for a run's vial."""


def of_run(store: Store, run: Run, bench: str) -> LastVial:
    """As the camera of `bench` saw it."""
    owner = f"run {run.id}"
    final = select(Frame).join(Verdict).where(Frame.run_id == run.id).order_by(Frame.id.desc())
    wetting = (Dose.run_id == run.id) & Dose.delivered_ml.is_distinct_from(0)
    with store.session() as session:
        frame = session.scalar(final.limit(1))
        last_step = session.scalar(select(func.max(Dose.step)).where(wetting))
    if frame is None:
        return LastVial(owner, None)
    vial = _seen(store, owner, frame.id)
    is_current = run.bench == bench and frame.step == last_step and not frame.viewpoint
    stood_s = Moment(frame.taken_at).seconds_ago()
    return replace(vial, frame=vial.frame if is_current else None, stood_s=stood_s)


def of_check(store: Store, bench: str, source: str, station: Box | None) -> LastVial | None:
    """On a rack, `station` is the part of the picture in question."""
    shown = references.shown(store, bench, source, accepted_only=False)
    shown = [each for each in shown if station in (None, each.region)]
    return _seen(store, "the last `bench check`", shown[0].frame_id) if shown else None


def _seen(store: Store, owner: str, frame_id: int) -> LastVial:
    [frame] = references.stored(store, [(frame_id, "earlier")])
    with store.session() as session:
        verdict = session.scalars(select(Verdict).filter_by(frame_id=frame_id)).first()
    assert verdict
    if verdict.state == "unusable":
        return LastVial(owner, None)
    return LastVial(owner, frame, is_dry(verdict.level, verdict.reason))
