"""Starting, resuming and cancelling a campaign, and giving it vials, from any process."""

import secrets
from collections.abc import Sequence
from contextlib import suppress

from solscreen.campaigns.planning import Plan
from solscreen.campaigns.records import VialWanted
from solscreen.errors import BadInput
from solscreen.home import Home
from solscreen.runs import control
from solscreen.runs.benches import is_built_in_phone
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs import holding
from solscreen.runs.rigs.sharing import sharing_with
from solscreen.titration.status import Status
from solscreen.validation import validated
from solscreen_db import campaigns, jobs, runs
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.locks import Busy
from solscreen_db.runs import NotWaiting
from solscreen_db.store import Store
from solscreen_db.tables import Run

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
            request=row.request.model_dump(mode="json", exclude_defaults=True),
            benches=row.benches,
            may_need_refining=plan.refine,
        )
        for number, row in enumerate(plan.rows, 1)
    ]
    campaigns.create(store, campaign, rows)
    return campaign.id


def resume(store: Store, campaign_id: str) -> None:
    """Give each bench another chance, and queue each run that has paused."""
    campaigns.note_resumed(store, campaign_id)
    runs.mark_interrupted(store)
    for row in campaigns.open_rows(store, campaign_id):
        # One that waits asks afresh: shown again, an old "Add 1 mL" could be obeyed twice.
        if row.run and row.run.status in (Status.INTERRUPTED, Status.WAITING):
            requeue(store, row.run)


def requeue(store: Store, run: Run) -> None:
    """Unless its bench is held, a process has it, or it has moved on since it was read."""
    with suppress(Busy), store.locks.run(run.id, wait_s=0.1):
        if runs.find(store, run.id).status != run.status or holding.is_held(store, run.bench):
            return
        if jobs.of(store, run.id):
            jobs.requeue(store, run.id)
        else:
            runs.change(store, run.id, status=Status.QUEUED, message=None)


def cancel(store: Store, campaign_id: str) -> None:
    """Finished rows keep their results."""
    campaigns.end_early(store, campaign_id, "The campaign was cancelled.")
    unfinished = [row.run_id for row in campaigns.open_rows(store, campaign_id) if row.run_id]
    for run_id in unfinished:  # All benches hear of it before any is waited for.
        runs.change(store, run_id, cancel_requested=True)
    for run_id in unfinished:
        control.cancel(store, run_id)


def run_for(store: Store, row: CampaignRow, bench: str, **known: object) -> Run:
    """The row's run on this bench, checked against the configuration as it is now."""
    request = validated(TitrationRequest, row.request | {"bench": bench} | known)
    return plan_run(store.home, request)


def load_vial(
    store: Store, campaign_id: str, label: str, mass_mg: float, vial_id: str | None = None
) -> str:
    """The operator's word that this fresh vial is in place now. A repeat gives the same run."""
    bench = label.rpartition("-")[0]
    row = _row(store, campaign_id, label)
    if row.run and (row.run.bench, row.run.mass_mg) == (bench, mass_mg):
        return row.run.id
    if not bench or row.vial_wanted_on != bench:
        raise NotWaiting(f"Campaign {campaign_id} is not waiting for a vial {label!r}.")
    check_mass(VialWanted.of(row), mass_mg)
    vial_id = vial_id or f"{campaign_id}-{row.number}"
    run = run_for(store, row, bench, mass_mg=mass_mg, vial_id=vial_id)
    twins = with_twins(store.home, bench)
    with store.locks.acquire(
        f"loading-{twins[0]}", busy=f"Another vial is being loaded on {bench}."
    ):
        holding.refuse_if_held(store, bench)
        if other := run_in_the_way(store, twins):
            raise Busy(f"Run {other.id} has {bench}, so the vial {label} cannot be there.")
        campaigns.give_run(store, row, run)
    return run.id


def run_in_the_way(store: Store, benches: Sequence[str]) -> Run | None:
    """On any of these. On the built-in phone bench, each chemist holds their own vial."""
    shared = (bench for bench in benches if not is_built_in_phone(store.home, bench))
    return next(filter(None, (campaigns.run_in_the_way(store, bench) for bench in shared)), None)


def with_twins(home: Home, bench: str) -> list[str]:
    """Benches that share a device have one place for a vial between them."""
    return sorted([bench, *sharing_with(home, bench)])


def check_mass(vial: VialWanted, mass_mg: float) -> None:
    if not vial.target_mg / _MOST_OFF_TARGET <= mass_mg <= vial.target_mg * _MOST_OFF_TARGET:
        raise BadInput(
            f"{mass_mg:g} mg is too far from the target of {vial.target_mg:g} mg. Give the mass "
            f"in mg, within a factor of {_MOST_OFF_TARGET} of that, or skip the row."
        )


def skip(store: Store, campaign_id: str, label_or_number: str) -> None:
    """Leave out a row that has no run yet."""
    row = _row(store, campaign_id, label_or_number)
    done = {"left_out": "It was skipped.", "vial_wanted_on": None, "may_need_refining": False}
    if not row.left_out and not campaigns.change_row_to_do(store, row, **done):
        raise NotWaiting(f"Row {row.number} has a run already. Cancel that instead.")


def _row(store: Store, campaign_id: str, label: str) -> CampaignRow:
    number = label.rpartition("-")[2]
    is_number = number.isdecimal() and len(number) < 6
    if is_number and (row := campaigns.row_of(store, campaign_id, int(number))):
        return row
    raise NotWaiting(f"Campaign {campaign_id} has no row or vial {label!r}.")
