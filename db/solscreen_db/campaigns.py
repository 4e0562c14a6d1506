"""A campaign's life in SQL. Each change says what it expects, so no two processes both make it."""

from collections.abc import Sequence
from contextlib import AbstractContextManager

from sqlalchemy import ColumnElement, func, or_, select, update
from sqlalchemy.orm import Session, contains_eager, joinedload

from solscreen.errors import BadInput
from solscreen.titration.status import FINAL
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.runs import NotWaiting
from solscreen_db.store import Store
from solscreen_db.tables import Run, next_sequence, now

_TO_DO = CampaignRow.run_id.is_(None) & CampaignRow.left_out.is_(None)


class UnknownCampaign(BadInput):
    pass


def create(store: Store, campaign: Campaign, rows: Sequence[CampaignRow]) -> None:
    with store.session() as session:
        session.add(campaign)
        session.flush()
        session.add_all(rows)


def find(store: Store, id_or_start: str) -> Campaign:
    starts_so = Campaign.id.startswith(id_or_start.strip().lower(), autoescape=True)
    found = newest(store, starts_so, limit=2)
    if len(found) != 1:
        fault = "Several campaigns have ids that start" if found else "No campaign's id starts"
        raise UnknownCampaign(f"{fault} with {id_or_start!r}. `solscreen campaigns` lists them.")
    return found[0]


def newest(store: Store, *where: ColumnElement[bool], limit: int | None = None) -> list[Campaign]:
    query = select(Campaign).where(*where).order_by(Campaign.sequence.desc())
    with store.session() as session:
        return list(session.scalars(query.limit(limit)))


def left_to_the_server(store: Store) -> list[Campaign]:
    return newest(store, Campaign.served & Campaign.finished_at.is_(None))


def change(store: Store, campaign_id: str, **values: object) -> None:
    """One that has ended never changes."""
    with store.session() as session:
        session.execute(update(Campaign).filter_by(id=campaign_id, finished_at=None).values(values))


def note_resumed(store: Store, campaign_id: str) -> None:
    with store.session() as session:
        sequence = next_sequence(session.connection())
    change(store, campaign_id, resumed_at=now(), resume_sequence=sequence, hindrances={})


def conducting(store: Store, campaign_id: str, wait_s: float = 2.0) -> AbstractContextManager[None]:
    busy = f"Campaign {campaign_id} is in progress."
    return store.locks.acquire(f"campaign-{campaign_id}", busy=busy, wait_s=wait_s)


def is_conducted(store: Store, campaign_id: str) -> bool:
    return store.locks.is_held(f"campaign-{campaign_id}")


def open_rows(store: Store, campaign_id: str) -> list[CampaignRow]:
    """Those with anything left to do, in order."""
    is_open = or_(_TO_DO, Run.status.not_in(FINAL), CampaignRow.may_need_refining)
    query = (
        select(CampaignRow)
        .outerjoin(CampaignRow.run)
        .options(contains_eager(CampaignRow.run))
        .where(CampaignRow.campaign_id == campaign_id, is_open)
    )
    with store.session() as session:
        return list(session.scalars(query.order_by(CampaignRow.number)))


def row_of(store: Store, campaign_id: str, number: int) -> CampaignRow | None:
    with store.session() as session:
        return session.get(CampaignRow, (campaign_id, number))


def campaign_of_run(store: Store, run_id: str) -> str | None:
    with store.session() as session:
        return session.scalar(select(CampaignRow.campaign_id).filter_by(run_id=run_id))


def change_row_to_do(store: Store, row: CampaignRow, **values: object) -> bool:
    """False if the row has meanwhile got a run or been left out."""
    with store.session() as session:
        changing = update(CampaignRow).where(_is(row), _TO_DO).values(values)
        return session.scalar(changing.returning(CampaignRow.number)) is not None


def give_run(session: Session, row: CampaignRow, run: Run) -> None:
    """In the transaction that stores the run, which exists only if it is the row's one run."""
    tying = (
        update(CampaignRow)
        .where(_is(row), _TO_DO, CampaignRow.vial_wanted_on == row.vial_wanted_on)
        .values(run_id=run.id, vial_wanted_on=None)
    )
    if session.scalar(tying.returning(CampaignRow.number)) is None:
        raise NotWaiting(f"Row {row.number} is no longer waiting for that vial.")


def settle_refinement(store: Store, row: CampaignRow, refinement: CampaignRow | None) -> None:
    """Note that the row has been considered, and add its refinement as the last row."""
    settling = update(CampaignRow).where(_is(row), CampaignRow.may_need_refining)
    last = select(func.max(CampaignRow.number)).filter_by(campaign_id=row.campaign_id)
    with store.session() as session:
        settled = settling.values(may_need_refining=False).returning(CampaignRow.number)
        if session.scalar(settled) is not None and refinement:
            refinement.number = (session.scalar(last) or 0) + 1
            session.add(refinement)


def end_early(store: Store, campaign_id: str, why: str) -> None:
    """No further run can start. Those under way are the caller's to end."""
    rows = update(CampaignRow).filter_by(campaign_id=campaign_id)
    with store.session() as session:
        session.execute(rows.values(may_need_refining=False))
        session.execute(rows.where(_TO_DO).values(left_out=why, vial_wanted_on=None))
        ending = update(Campaign).filter_by(id=campaign_id, finished_at=None)
        session.execute(ending.values(cancelled=True, finished_at=now(), hindrances={}))


def latest_runs(store: Store, campaign: Campaign, bench: str, count: int) -> list[Run]:
    """On this bench since the campaign was last started or resumed, newest first."""
    query = (
        select(Run)
        .join(CampaignRow, CampaignRow.run_id == Run.id)
        .options(joinedload(Run.bracket))
        .where(CampaignRow.campaign_id == campaign.id, Run.bench == bench)
        .where(func.coalesce(Run.start_sequence, Run.sequence) > campaign.resume_sequence)
    )
    with store.session() as session:
        return list(session.scalars(query.order_by(Run.sequence.desc()).limit(count)))


def _is(row: CampaignRow) -> ColumnElement[bool]:
    return (CampaignRow.campaign_id == row.campaign_id) & (CampaignRow.number == row.number)
