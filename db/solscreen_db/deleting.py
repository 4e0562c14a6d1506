"""Deletes runs and photographs for good, but for any photograph that something else needs."""

import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

from sqlalchemy import ColumnElement, Table, select, update
from sqlalchemy.orm import Session

from solscreen_db.browser_tables import Upload
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.reference_tables import BenchReference, VerdictReference
from solscreen_db.store import Store
from solscreen_db.tables import Action, Base, Frame, FrameImage, Image, Run, Verdict

T = TypeVar("T")

_BATCH = 200
# A frame with no run has only its name to say where it came from.
_FOR_A_RUN = re.compile(r"(?:.* run|row) ([0-9a-f]{12})")
_OF_UPKEEP = ("a check of ", "the rack of ")


@dataclass
class Deletion:
    frames_of: dict[str, list[int]]
    """By the id of each run that is to go."""
    classified: list[int] = field(default_factory=list)
    leftovers: list[int] = field(default_factory=list)
    """Frames that outlived their run, as references."""
    campaigns: list[str] = field(default_factory=list)
    references: int = 0
    """How many of all those frames stay, since other looks are compared with them."""
    images: dict[str, int] = field(default_factory=dict)
    """Each one's size, by its hash."""

    @property
    def frames(self) -> set[int]:
        return {*self.classified, *self.leftovers}.union(*self.frames_of.values())


def none_elsewhere(store: Store) -> AbstractContextManager[None]:
    """A backup must find every image that its rows name."""
    busy = "A backup or `solscreen prune` is under way. Try again when it has finished."
    return store.locks.acquire("deleting", busy=busy)


def survey(store: Store, run_ids: Collection[str], *, classified: bool) -> Deletion:
    """What would go with these runs. It changes nothing."""
    deletion = Deletion({run_id: [] for run_id in run_ids})
    with store.session() as session:
        _find_frames(session, deletion, classified)
        going = deletion.frames
        needed = {id_ for ids in _batches(list(going)) for id_ in _needed(session, ids, going)}
        deletion.references = len(needed.difference(deletion.leftovers))
        deletion.images = _unused_images(session, deletion.frames_of, going - needed)
        has_runs: dict[str, bool] = {}
        rows = select(CampaignRow.campaign_id, CampaignRow.run_id)
        for campaign_id, run_id in session.execute(rows.where(CampaignRow.run_id.is_not(None))):
            has_runs[campaign_id] = has_runs.get(campaign_id) or run_id not in deletion.frames_of
        deletion.campaigns = [id_ for id_, has in has_runs.items() if not has]
    return deletion


def carry_out(store: Store, deletion: Deletion) -> None:
    """A little at a time, so that no run waits long. If cut short, the next finishes the job."""
    going = deletion.frames
    for run_id, frames in deletion.frames_of.items():
        with store.locks.run(run_id, wait_s=30), store.session() as session:
            # Or its campaign would do the row again.
            rows = update(CampaignRow).filter_by(run_id=run_id)
            gone = {"run_id": None, "left_out": "Its run was deleted.", "may_need_refining": False}
            session.execute(rows.values(gone))
            _delete_frames(session, frames, going)
            spared = update(Frame).filter_by(run_id=run_id)
            session.execute(spared.values(run_id=None, name=f"a reference from run {run_id}"))
            _delete(session, Run, Run.id == run_id)
    for frames in _batches(deletion.classified + deletion.leftovers):
        with store.session() as session:
            _delete_frames(session, frames, going)
    for ids in _batches(deletion.campaigns):
        with store.session() as session:
            _delete(session, Campaign, Campaign.id.in_(ids) & Campaign.finished_at.is_not(None))
    for hashes in _batches(list(deletion.images)):
        _delete_images(store, hashes)


def shrink(store: Store) -> None:
    """Gives a SQLite file's free pages back to the disk. Every other writer waits meanwhile."""
    if not store.is_shared:
        with store.session() as session:
            session.connection().exec_driver_sql("VACUUM")
            session.connection().exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").all()


def _find_frames(session: Session, deletion: Deletion, classified: bool) -> None:
    is_judged = select(Verdict).where(Verdict.frame_id == Frame.id).exists()
    frames = session.execute(select(Frame.id, Frame.run_id, Frame.name, is_judged)).all()
    stored = set(session.scalars(select(Run.id)))  # Second, so that it has the run of each.
    for id_, run_id, name, judged in frames:
        if run_id is None and (named := _FOR_A_RUN.fullmatch(name or "")):
            run_id = named[1]
        if run_id in deletion.frames_of:
            deletion.frames_of[run_id].append(id_)
        elif run_id and run_id not in stored:
            deletion.leftovers.append(id_)
        elif classified and judged and not (run_id or (name or "").startswith(_OF_UPKEEP)):
            deletion.classified.append(id_)


def _needed(session: Session, frames: Sequence[int], going: Collection[int]) -> set[int]:
    shown = select(BenchReference.frame_id).where(BenchReference.frame_id.in_(frames))
    compared = (
        select(VerdictReference.frame_id, Verdict.frame_id)
        .join(Verdict, Verdict.id == VerdictReference.verdict_id)
        .where(VerdictReference.frame_id.in_(frames))
    )
    for_others = (id_ for id_, look in session.execute(compared) if look not in going)
    return {*session.scalars(shown), *for_others}


def _unused_images(session: Session, runs: Collection[str], frames: set[int]) -> dict[str, int]:
    """Once those have gone."""
    images = dict(session.execute(select(Image.sha256, Image.size_bytes)).all())
    users: list[tuple[Any, Any, Collection[object]]] = [
        (Frame.id, Frame.image_sha256, frames),
        (FrameImage.frame_id, FrameImage.image_sha256, frames),
        (Upload.run_id, Upload.image_sha256, runs),
    ]
    for owner, image, going in users:
        for id_, sha256 in session.execute(select(owner, image)):
            if id_ not in going:
                images.pop(sha256, None)
    reports = select(Action.run_id, Action.reported).where(Action.kind == "photograph")
    for run_id, reported in session.execute(reports):
        for sha256 in (reported or {}).get("image", ()) if run_id not in runs else ():
            images.pop(sha256, None)
    return images


def _delete_frames(session: Session, frames: Sequence[int], going: Collection[int]) -> None:
    """Asks again what is needed, since a run may have begun to use one."""
    session.execute(select(Frame.id).where(Frame.id.in_(frames)).with_for_update())
    _delete(session, Frame, Frame.id.in_(set(frames) - _needed(session, frames, going)))


def _delete_images(store: Store, hashes: Sequence[str]) -> None:
    """The files go while their rows are locked, which is what storing one counts on."""
    users = (Frame, FrameImage, Upload)
    unused = (~select(user).where(user.image_sha256 == Image.sha256).exists() for user in users)
    folder = store.home.images
    with store.session() as session:
        free = select(Image.sha256).where(Image.sha256.in_(hashes))
        locked = session.scalars(free.with_for_update(skip_locked=True)).all()
        deleting = _table(Image).delete().where(Image.sha256.in_(locked), *unused)
        for path in session.scalars(deleting.returning(Image.path)).all():
            if (folder / path).resolve().is_relative_to(folder.resolve()):
                (folder / path).unlink(missing_ok=True)


def _delete(session: Session, rows: type[Base] | Table, chosen: ColumnElement[bool]) -> None:
    """With every row that refers to them, in whichever table."""
    table = rows if isinstance(rows, Table) else _table(rows)
    for other in Base.metadata.tables.values():
        for key in other.foreign_keys:
            if key.column.table is table:
                _delete(session, other, key.parent.in_(select(key.column).where(chosen)))
    session.execute(table.delete().where(chosen))


def _table(rows: type[Base]) -> Table:
    return cast(Table, rows.__table__)


def _batches(items: list[T]) -> Iterator[list[T]]:
    return (items[start : start + _BATCH] for start in range(0, len(items), _BATCH))
