"""Leaving a row out, doing it again and refining it, during its campaign or after."""

from typing import Any

from solscreen.campaigns import steering
from solscreen.campaigns.entries import MOST_TITRATIONS
from solscreen.campaigns.settings import label_of
from solscreen.errors import BadInput
from solscreen.runs import amending
from solscreen.runs.planning.refinement import plan_refinement
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs.rig import Rig
from solscreen.titration.status import FINAL
from solscreen_db import campaigns
from solscreen_db.campaign_tables import CampaignRow
from solscreen_db.records import read_run
from solscreen_db.runs import NotWaiting
from solscreen_db.store import Store


def leave_out(store: Store, row: CampaignRow, why: amending.Why, by: str) -> None:
    """Its run, if it has one, is void from then on, and stopped if need be."""
    if not (row.run_id or row.left_out or campaigns.leave_out(store, row, why.reason)):
        row = steering.row_named(store, row.campaign_id, row.number)  # It got a run just now.
    if row.run_id:
        amending.void(store, row.run_id, why.reason, by)
    campaigns.finish(store, row.campaign_id)


def redo(store: Store, row: CampaignRow, why: amending.Why, by: str) -> int:
    """The number of the row that takes its place. Asking again gives the same one."""
    if not (row.run or row.left_out):
        raise NotWaiting(f"Row {row.number} has not been done yet.")
    request: dict[str, Any] = row.request | ({"meta": row.run.meta} if row.run else {})
    if "seed" in request:  # With the same one, the simulator would give a copy.
        request["seed"] = (request["seed"] + MOST_TITRATIONS * row.number) % 2**31
    fresh = _after(row, request=request, benches=row.benches, refines=row.refines)
    fresh.redoes = row.number
    fresh.may_need_refining = not row.refines and campaigns.find(store, row.campaign_id).refine
    _keep_usable_benches(store, fresh)
    number = campaigns.add_row(store, fresh)
    leave_out(store, row, why, by)
    return number


def refine(store: Store, row: CampaignRow) -> int:
    """The number of the row that narrows its bracket. Asking again gives the same one."""
    if not (row.run and row.run.status in FINAL):
        raise NotWaiting(f"Row {row.number} has no result to refine yet.")
    fresh = _refining(row, plan_refinement(read_run(store, row.run.id)))
    _keep_usable_benches(store, fresh)
    return campaigns.add_row(store, fresh)


def refinement(store: Store, row: CampaignRow, request: TitrationRequest) -> CampaignRow:
    """For `--refine`: left out, with the reason, if it cannot be run."""
    fresh = _refining(row, request)
    try:
        _keep_usable_benches(store, fresh)
    except BadInput as error:
        fresh.left_out = error.worded(label_of)
    return fresh


def _refining(row: CampaignRow, request: TitrationRequest) -> CampaignRow:
    assert row.run
    asked = request.model_dump(mode="json", exclude_defaults=True, exclude={"bench", "station"})
    asked |= {"meta": row.run.meta} if row.run.meta else {}
    return _after(row, request=asked, benches=[row.run.bench], refines=row.number)


def _after(row: CampaignRow, **own: Any) -> CampaignRow:
    return CampaignRow(campaign_id=row.campaign_id, replicate=row.replicate, place=row.place, **own)


def _keep_usable_benches(store: Store, row: CampaignRow) -> None:
    """The configuration may have changed since the plan was checked. Raises if none is left."""
    usable, refusals = [], []
    for bench in row.benches:
        try:
            steering.run_for(store, row, bench, station=Rig(store.home, bench).stations[0])
            usable.append(bench)
        except BadInput as error:
            refusals.append(error)
    if not usable:
        raise refusals[0]
    row.benches = usable
