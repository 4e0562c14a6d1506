"""Which runs may be deleted to free disk: simulated and void ones that nothing still relies on."""

from collections import defaultdict
from dataclasses import dataclass, field

from sqlalchemy import false, select
from sqlalchemy.orm import Session

from solscreen.runs.rigs.rig import Kind, Rig
from solscreen.titration.status import FINAL, OPEN, Source, Status
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.serving_tables import Job, Webhook
from solscreen_db.store import Store
from solscreen_db.tables import Dose, Run, Vial


@dataclass
class Choice:
    simulated: list[str] = field(default_factory=list)
    void: list[str] = field(default_factory=list)
    kept: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """Runs of those kinds that must stay for now, by the reason."""

    @property
    def runs(self) -> list[str]:
        return self.simulated + self.void


def choose(store: Store, *, simulated: bool, void: bool) -> Choice:
    wanted = (Run.source == Source.SIMULATED) if simulated else false()
    wanted |= Run.void.is_not(None) if void else false()
    is_served, choice = store.locks.is_held("serve"), Choice()
    with store.session() as session:
        found = session.scalars(select(Run).where(wanted).order_by(Run.sequence)).all()
        ids = {run.id for run in found}
        rigs = {bench: Rig(store.home, bench) for bench in {run.bench for run in found}}
        why = _relied_on(session, is_served)
        for run in found:
            has_station = rigs[run.bench].kind is Kind.DEVICES
            if has_station and run.id not in why and not _is_replaced(session, run):
                why[run.id] = "its vial may still be on its bench"
        stored = set(session.scalars(select(Run.id)))
    staying = stored - ids | why.keys()
    for run in found:
        if run.id in why:
            choice.kept[why[run.id]].append(run.id)
        elif staying.intersection(run.setup.get("row", ())):
            choice.kept["it shares a row's records with a run that stays"].append(run.id)
        else:
            (choice.void if void and run.void else choice.simulated).append(run.id)
    return choice


def is_idle(store: Store) -> bool:
    """Whether nothing would be held up by a database that is locked for a while."""
    begun = select(Run.id).where(Run.status.in_([Status.RUNNING, Status.WAITING]))
    with store.session() as session:
        locks = ["serve", *(f"run-{run_id}" for run_id in session.scalars(begun))]
    return not any(map(store.locks.is_held, locks))


def _relied_on(session: Session, is_served: bool) -> dict[str, str]:
    untold = select(Job.run_id).where(~Job.closed if is_served else false())
    unfinished_campaigns = select(Campaign.id).where(Campaign.finished_at.is_(None))
    reasons = {
        "the server has yet to tell Prefect of its end": untold,
        "its webhook is still due": select(Webhook.run_id).where(Webhook.due_at.is_not(None)),
        "its campaign is unfinished": select(CampaignRow.run_id).where(
            CampaignRow.campaign_id.in_(unfinished_campaigns)
        ),
        "it is unfinished": select(Run.id).where(Run.status.in_(OPEN)),
    }
    return {id_: why for why, query in reasons.items() for id_ in session.scalars(query) if id_}


def _is_replaced(session: Session, run: Run) -> bool:
    """The checks against overfilling and overheating go by the last vial at each station."""
    if run.start_sequence is None:
        return True
    later = (
        select(Run.id)
        .join(Vial)
        .where(Run.bench == run.bench, Run.start_sequence > run.start_sequence)
        .where(Run.status.in_(FINAL), Vial.station.is_not_distinct_from(run.vial.station))
        .where(select(Dose).where(Dose.run_id == Run.id).exists())
    )
    return session.scalar(later.limit(1)) is not None
