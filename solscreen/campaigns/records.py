"""Campaigns as users and programs read them."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel
from sqlalchemy import func, select
from sqlalchemy.orm import joinedload

from solscreen.answers.curves import Curve, curves
from solscreen.answers.pooling import Finding, PooledResult, pool
from solscreen.answers.ranking import ranked
from solscreen.titration.status import FINAL, Source, Status
from solscreen_db import campaigns, runs
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.records import RunRecord, read_run
from solscreen_db.store import Store
from solscreen_db.tables import Run


def place_of(bench: str, station: int | None) -> str:
    return f"{bench}, station {station}" if station else bench


class VialWanted(BaseModel, use_attribute_docstrings=True):
    label: str
    """It names the bench and the row, so that a late answer cannot start another."""
    row: int
    bench: str
    station: int | None
    """Where on that bench, if it is a rack."""
    solute: str
    solvent: str
    target_mg: float
    capacity_ml: float
    """The vial must hold at least this."""

    @property
    def place(self) -> str:
        return f"{f'in station {self.station} of' if self.station else 'in place on'} {self.bench}"

    @classmethod
    def of(cls, row: CampaignRow) -> "VialWanted":
        return cls(
            label=f"{row.vial_wanted_on}-{row.number}",
            row=row.number,
            bench=row.vial_wanted_on or "",
            station=row.station,
            solute=row.request["solute"],
            solvent=row.request["solvent"],
            target_mg=row.request["mass_mg"],
            capacity_ml=row.vial_ml or 0.0,
        )


class RowRecord(BaseModel, use_attribute_docstrings=True):
    number: int
    replicate: int
    solute: str
    solvent: str
    mass_mg: float
    """The target, until the row has a run."""
    temperature_c: float | None
    benches: list[str]
    """Those that can do it, or the one that does."""
    station: int | None
    """Where its vial is, or is wanted, on a rack."""
    refines: int | None
    status: Status | Literal["pending", "needs_vial", "left_out"]
    message: str | None
    warning: str | None = None
    run_id: str | None = None
    source: Source | None = None
    low_mg_ml: float | None = None
    high_mg_ml: float | None = None

    @property
    def place(self) -> str:
        return place_of(" or ".join(self.benches), self.station)


class CampaignSummary(BaseModel, use_attribute_docstrings=True):
    id: str
    name: str
    status: Status
    """`waiting` if it needs a person, even while other benches go on."""
    sources: list[Source]
    titrations: int
    done: int
    """Rows that have ended, in whatever way."""
    refine: bool
    created_at: datetime
    finished_at: datetime | None


class CampaignRecord(CampaignSummary):
    vials_wanted: list[VialWanted]
    hindrances: dict[str, str]
    rows: list[RowRecord]
    answers: list[PooledResult]
    curves: list[Curve]


class CampaignWithRuns(CampaignRecord):
    runs: list[RunRecord]


def read_campaign(store: Store, id_or_start: str) -> CampaignRecord:
    campaign = campaigns.find(store, id_or_start)
    query = select(CampaignRow).options(joinedload(CampaignRow.run).joinedload(Run.bracket))
    with store.session() as session:
        rows = session.scalars(
            query.filter_by(campaign_id=campaign.id).order_by(CampaignRow.number)
        ).all()
    orphaned = runs.orphans(store)
    for run in (row.run for row in rows if row.run and row.run.status == Status.RUNNING):
        if run.id in orphaned:
            run.status, run.message = Status.INTERRUPTED, runs.PROCESS_DIED
    ended = [(row, row.run) for row in rows if row.run and row.run.status in FINAL]
    answers = ranked(pool(_finding(row, run) for row, run in ended))
    return CampaignRecord(
        **vars(summary_of(store, campaign)),
        vials_wanted=[VialWanted.of(row) for row in rows if row.vial_wanted_on],
        hindrances=campaign.hindrances,
        rows=list(map(_row, rows)),
        answers=answers,
        curves=curves(answers),
    )


def with_runs(store: Store, campaign: CampaignRecord) -> CampaignWithRuns:
    found = [read_run(store, row.run_id) for row in campaign.rows if row.run_id]
    return CampaignWithRuns(**vars(campaign), runs=found)


def list_campaigns(store: Store, limit: int, after: str | None = None) -> list[CampaignSummary]:
    """Newest first."""
    earlier = [Campaign.sequence < campaigns.find(store, after).sequence] if after else []
    return [summary_of(store, each) for each in campaigns.newest(store, *earlier, limit=limit)]


def vials_wanted(store: Store) -> list[tuple[str, VialWanted]]:
    """By any campaign, each with that campaign's id."""
    unfinished = select(Campaign.id).filter_by(finished_at=None)
    query = select(CampaignRow).where(
        CampaignRow.campaign_id.in_(unfinished), CampaignRow.vial_wanted_on.is_not(None)
    )
    with store.session() as session:
        return [(row.campaign_id, VialWanted.of(row)) for row in session.scalars(query)]


def summary_of(store: Store, campaign: Campaign) -> CampaignSummary:
    counted = (func.count(), func.count(CampaignRow.left_out))
    stands = runs.status_with(runs.orphans(store)).label("stands")
    query = (
        select(stands, Run.source, *counted, func.count(CampaignRow.vial_wanted_on))
        .select_from(CampaignRow)
        .outerjoin(CampaignRow.run)
        .where(CampaignRow.campaign_id == campaign.id)
    )
    with store.session() as session:
        groups = session.execute(query.group_by(stands, Run.source)).all()
    asks = any(status == Status.WAITING or vials for status, _, _, _, vials in groups)
    stuck = any(status == Status.INTERRUPTED for status, *_ in groups) or campaign.hindrances
    if campaign.finished_at:
        status = Status.CANCELLED if campaign.cancelled else Status.COMPLETED
    elif asks:
        status = Status.WAITING
    elif campaigns.is_conducted(store, campaign.id):
        moving = any(status in (Status.QUEUED, Status.RUNNING) for status, *_ in groups)
        status = Status.WAITING if stuck and not moving else Status.RUNNING
    else:
        status = Status.QUEUED if campaign.served else Status.INTERRUPTED
    return CampaignSummary(
        id=campaign.id,
        name=campaign.name,
        status=status,
        sources=sorted({Source(source) for _, source, *_ in groups if source}),
        titrations=sum(rows for _, _, rows, _, _ in groups),
        done=sum(rows if ended in FINAL else left_out for ended, _, rows, left_out, _ in groups),
        refine=campaign.refine,
        created_at=campaign.created_at,
        finished_at=campaign.finished_at,
    )


def _row(row: CampaignRow) -> RowRecord:
    asked = {name: row.request.get(name) for name in ("solute", "solvent", "mass_mg")}
    waits = "needs_vial" if row.vial_wanted_on else "pending"
    values = asked | {
        "number": row.number,
        "replicate": row.replicate,
        "refines": row.refines,
        "station": row.station if row.vial_wanted_on else None,
        "temperature_c": row.request.get("temperature_c"),
        "benches": [row.vial_wanted_on] if row.vial_wanted_on else row.benches,
        "status": "left_out" if row.left_out else waits,
        "message": row.left_out,
    }
    if run := row.run:
        same = ("mass_mg", "temperature_c", "status", "message", "warning", "source")
        values |= {name: getattr(run, name) for name in same}
        values |= {"run_id": run.id, "benches": [run.bench], "station": run.vial.station}
        if run.bracket:
            values |= {"low_mg_ml": run.bracket.low_mg_ml, "high_mg_ml": run.bracket.high_mg_ml}
    return RowRecord.model_validate(values)


def _finding(row: CampaignRow, run: Run) -> Finding:
    """A run that was cancelled or failed may have had the wrong vial, so it tells nothing."""
    bracket = run.bracket if run.status == Status.COMPLETED else None
    return Finding(
        run.id,
        Source(run.source),
        run.solute,
        run.solvent,
        run.temperature_c,
        bracket.low_mg_ml if bracket else None,
        bracket.high_mg_ml if bracket else None,
        bracket.measured_c if bracket else None,
        run.temperature_basis,
        row.request.get("refines"),
        tuple(bracket.flags) if bracket else (),
        run.setup.get("true_mg_ml"),
        run.setup.get("doi"),
        run.protocol.get("threshold_mg_ml"),
    )
