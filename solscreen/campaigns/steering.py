"""Starting, pausing, resuming and cancelling a campaign, and giving it vials, from any process."""

import secrets
from collections.abc import Sequence

from solscreen.campaigns.planning import Plan
from solscreen.campaigns.records import VialWanted, rigs_needed
from solscreen.errors import BadInput
from solscreen.runs import service
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.queue import Queue
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs.rig import Kind, Rig
from solscreen.titration.status import FINAL, Status
from solscreen.validation import validated
from solscreen_db import campaigns, jobs, runs
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.locks import Busy
from solscreen_db.runs import NotWaiting
from solscreen_db.store import Store
from solscreen_db.tables import Run, now

_MOST_OFF_TARGET = 5
"""A weighed mass that is off by more than this factor is taken for a slip of the unit or point."""


def create(store: Store, plan: Plan, *, served: bool = False, key: str | None = None) -> str:
    campaign = Campaign(
        id=f"c-{secrets.token_hex(4)}",
        name="".join(filter(str.isprintable, plan.name))[:200],
        plan_sha256=plan.sha256,
        idempotency_key=key,
        refine=plan.refine,
        served=served,
    )
    rows = [
        CampaignRow(
            campaign_id=campaign.id,
            number=number,
            replicate=row.replicate,
            place=row.line,
            request=row.request.model_dump(mode="json", exclude_defaults=True),
            benches=row.benches,
            may_need_refining=plan.refine,
        )
        for number, row in enumerate(plan.rows, 1)
    ]
    campaigns.create(store, campaign, rows)
    return campaign.id


def pause(store: Store, campaign_id: str) -> None:
    """Until it is resumed, no row starts, and the runs under way rest with their benches safe."""
    if campaigns.find(store, campaign_id).finished_at:
        raise NotWaiting(f"Campaign {campaign_id} has ended, so there is nothing to pause.")
    campaigns.change(store, campaign_id, paused_at=now())
    rows = campaigns.open_rows(store, campaign_id)
    pause_runs(store, [row.run.id for row in rows if row.run and row.run.status not in FINAL])


def pause_runs(store: Store, run_ids: Sequence[str]) -> None:
    for run_id in run_ids:  # All hear of it before any is waited for.
        jobs.change(store, run_id, pause_requested=True, in_flight=False)
    for run_id in run_ids:
        service.pause(store, run_id)


def check_can_resume(store: Store, campaign: Campaign) -> None:
    if campaign.cancelled:
        raise NotWaiting(f"Campaign {campaign.id} was cancelled, and cannot be resumed.")
    rigs = rigs_needed(store, campaign.id)
    if rigs and all(rig.is_stopped(store) for rig in rigs):
        raise Busy(" ".join(["Nothing was resumed.", *(r.emergency_stop.message for r in rigs)]))


def resume(store: Store, campaign_id: str) -> None:
    """Give each bench another chance, and queue each run that has paused."""
    campaigns.note_resumed(store, campaign_id)
    for row in campaigns.open_rows(store, campaign_id):
        # One that waits asks afresh: shown again, an old "Add 1 mL" could be obeyed twice.
        run = row.run
        if run and run.status not in FINAL and not Rig(store.home, run.bench).is_stopped(store):
            service.resume(store, run.id, only_from=Status(run.status))


def cancel(store: Store, campaign_id: str) -> None:
    """Finished rows keep their results."""
    campaigns.end_early(store, campaign_id, "The campaign was cancelled.")
    unfinished = [row.run_id for row in campaigns.open_rows(store, campaign_id) if row.run_id]
    for run_id in unfinished:  # All benches hear of it before any is waited for.
        runs.change(store, run_id, cancel_requested=True)
    for run_id in unfinished:
        service.cancel(store, run_id)


def run_for(store: Store, row: CampaignRow, bench: str, **known: object) -> Run:
    """The row's run on this bench, checked against the configuration as it is now."""
    request = validated(TitrationRequest, row.request | {"bench": bench} | known)
    return plan_run(store.home, request)


def load_vial(
    store: Store, campaign_id: str, label: str, mass_mg: float, vial_id: str | None = None
) -> str:
    """The operator's word that this fresh vial is in place now. A repeat gives the same run."""
    bench = label.rpartition("-")[0]
    row = row_named(store, campaign_id, label)
    if row.run and (row.run.bench, row.run.mass_mg) == (bench, mass_mg):
        return row.run.id
    if not bench or row.vial_wanted_on != bench:
        raise NotWaiting(f"Campaign {campaign_id} is not waiting for a vial {label!r}.")
    check_mass(VialWanted.of(row), mass_mg)
    vial_id = vial_id or f"{campaign_id}-{row.number}"
    run = run_for(store, row, bench, mass_mg=mass_mg, vial_id=vial_id, station=row.station)
    rig = Rig(store.home, bench)
    busy = f"Another vial is being loaded on {bench}."
    with store.locks.acquire(f"loading-{min([bench, *rig.sharers])}", busy=busy, wait_s=10):
        if rig.kind is Kind.DEVICES and (other := Queue(store, rig).in_the_way(row.station)):
            raise Busy(f"Run {other.id} has {bench}, so the vial {label} cannot be there.")
        give_run(store, row, run)
    return run.id


def give_run(store: Store, row: CampaignRow, run: Run) -> None:
    service.submit(store, run, then=lambda session: campaigns.give_run(session, row, run))


def check_mass(vial: VialWanted, mass_mg: float) -> None:
    if not vial.target_mg / _MOST_OFF_TARGET <= mass_mg <= vial.target_mg * _MOST_OFF_TARGET:
        raise BadInput(
            f"{mass_mg:g} mg is too far from the target of {vial.target_mg:g} mg. Give the mass "
            f"in mg, within a factor of {_MOST_OFF_TARGET} of that, or skip the row."
        )


def skip(store: Store, campaign_id: str, label_or_number: str) -> None:
    """Leave out a row that has no run yet."""
    row = row_named(store, campaign_id, label_or_number)
    if not row.left_out and not campaigns.leave_out(store, row, "It was skipped."):
        raise NotWaiting(f"Row {row.number} has a run already. Leave it out with a reason.")


def row_named(store: Store, campaign_id: str, label: str | int) -> CampaignRow:
    """By its number, or its vial's label."""
    number = label.rpartition("-")[2] if isinstance(label, str) else str(label)
    is_number = number.isdecimal() and len(number) < 6
    if is_number and (row := campaigns.row_of(store, campaign_id, int(number))):
        return row
    raise NotWaiting(f"Campaign {campaign_id} has no row or vial {label!r}.")
