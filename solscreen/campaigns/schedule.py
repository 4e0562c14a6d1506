"""Decides from the stored rows what each bench does next, so starting and resuming are the same."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain

from solscreen.bench.config import SIMULATOR
from solscreen.bench.server_settings import is_remote
from solscreen.campaigns.records import VialWanted
from solscreen.campaigns.steering import run_for, run_in_the_way, with_twins
from solscreen.errors import BadInput, SolscreenError
from solscreen.runs.execution.preflight import check_ready
from solscreen.runs.halt import EmergencyStop
from solscreen.runs.planning.refinement import refinement_of
from solscreen.runs.rigs import holding, remote
from solscreen.titration.status import FINAL, Status
from solscreen_db import campaigns, jobs, runs
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.store import Store
from solscreen_db.tables import Prompt, Run, now

MOST_FAILURES_IN_A_ROW = 3
_TRY_AGAIN_S = 60.0


@dataclass
class Situation:
    over: bool = False
    unfinished: dict[int, Run] = field(default_factory=dict)
    """The runs that have not ended, by row."""
    vials: list[VialWanted] = field(default_factory=list)
    questions: list[tuple[Run, Prompt]] = field(default_factory=list)
    hindrances: dict[str, str] = field(default_factory=dict)
    awaits_others: bool = False
    """A bench is in use by a run outside the campaign, which needs nothing to go on."""


class Scheduler:
    """Only the holder of the campaign's lock may use one."""

    def __init__(self, store: Store, campaign_id: str) -> None:
        self._store = store
        self._id = campaign_id
        self._twins = cache(partial(with_twins, store.home))
        self._refusals: dict[object, tuple[float, str]] = {}

    def advance(self) -> Situation:
        """Give each free bench a row: a run on the simulator, and elsewhere a call for a vial."""
        store = self._store
        runs.mark_interrupted(store)
        campaign = campaigns.find(store, self._id)
        rows = self._with_refinements(campaigns.open_rows(store, self._id))
        if not rows:
            campaigns.change(store, self._id, finished_at=now(), hindrances={})
            return Situation(over=True)
        situation = Situation()
        benches = chain.from_iterable([row.run.bench] if row.run else row.benches for row in rows)
        for bench in dict.fromkeys(benches):
            if hindrance := self._serve(campaign, bench, rows, situation):
                situation.hindrances[bench] = hindrance
        if situation.hindrances != campaign.hindrances:
            campaigns.change(store, self._id, hindrances=situation.hindrances)
        situation.unfinished = {row.number: row.run for row in rows if row.run}
        situation.vials = [VialWanted.of(row) for row in rows if row.vial_wanted_on]
        situation.questions = self._questions(list(situation.unfinished.values()))
        return situation

    def _questions(self, of: Sequence[Run]) -> list[tuple[Run, Prompt]]:
        with self._store.session() as session:
            asked = [(run, prompt) for run in of if (prompt := runs.open_prompt(session, run))]
        return [each for each in asked if not holding.is_held(self._store, each[0].bench)]

    def _with_refinements(self, rows: list[CampaignRow]) -> list[CampaignRow]:
        ended = [row for row in rows if row.run and row.run.status in FINAL]
        for row in ended:
            campaigns.settle_refinement(self._store, row, self._refinement(row))
        return self._with_refinements(campaigns.open_rows(self._store, self._id)) if ended else rows

    def _refinement(self, row: CampaignRow) -> CampaignRow | None:
        assert row.run
        completed = row.run.status == Status.COMPLETED
        if not (completed and (request := refinement_of(self._store, row.run.id))):
            return None
        fresh = CampaignRow(
            campaign_id=self._id,
            replicate=row.replicate,
            request=request.model_dump(mode="json", exclude_defaults=True, exclude={"bench"}),
            benches=[row.run.bench],
            refines=row.number,
        )
        try:
            run_for(self._store, fresh, row.run.bench)
        except BadInput as error:
            fresh.left_out = str(error)
        return fresh

    def _serve(
        self, campaign: Campaign, bench: str, rows: Sequence[CampaignRow], situation: Situation
    ) -> str | None:
        """Returns what hinders the bench, if anything but the campaign's own work does."""
        store = self._store
        wanted = next((row for row in rows if row.vial_wanted_on == bench), None)
        # Those that fewer benches can do go first, so that all tend to finish together.
        free = [row for row in rows if not (row.run or row.vial_wanted_on) and bench in row.benches]
        free.sort(key=lambda row: len(row.benches))
        held = EmergencyStop(store.home, bench).message if holding.is_held(store, bench) else None
        if not (wanted or free):
            return held
        twins = self._twins(bench)
        if not wanted and any(row.vial_wanted_on in twins for row in rows):
            return held
        own = [row.run for row in rows if row.run and row.run.bench in twins]
        if bench == SIMULATOR:  # It has no vial to clear away, so a stuck run blocks nothing.
            occupant = next((run for run in own if is_under_way(store, run)), None)
        else:
            occupant = own[0] if own else run_in_the_way(store, twins)
        hindrance = held
        if not held and occupant is None:
            hindrance = self._losing_streak(campaign, bench)
            if not hindrance:
                return None if wanted else self._hand_out(campaign, bench, free)
        elif not held and occupant and occupant not in own:
            alive = is_alive(store, occupant)
            situation.awaits_others |= alive
            hindrance = f"Run {occupant.id} has it" + (
                "." if alive else f", and is {occupant.status}. Resume or cancel that."
            )
        if wanted and campaigns.change_row_to_do(store, wanted, vial_wanted_on=None):
            wanted.vial_wanted_on = None
        return hindrance

    def _losing_streak(self, campaign: Campaign, bench: str) -> str | None:
        """A broken bench must not use up the rest of the samples."""
        latest = campaigns.latest_runs(self._store, campaign, bench, MOST_FAILURES_IN_A_ROW)
        if latest and latest[0].warning:
            return f"{latest[0].warning} Resume the campaign once it is safe."
        failed = [run for run in latest if not (run.status == Status.COMPLETED and run.bracket)]
        if len(failed) == MOST_FAILURES_IN_A_ROW:
            return (
                f"Its last {len(failed)} runs gave no result, so it takes no more until the "
                f"campaign is resumed. Run {failed[0].id}: {failed[0].message}"
            )
        return None

    def _hand_out(self, campaign: Campaign, bench: str, free: Sequence[CampaignRow]) -> str | None:
        """The first row that the bench is ready for. A pump may need a flush for some solvents."""
        store, refusals = self._store, []
        for row in free:
            key = (campaign.resume_sequence, bench, row.request["solvent"])
            tried_at, refusal = self._refusals.get(key, (None, ""))
            if tried_at is None or time.monotonic() - tried_at > _TRY_AGAIN_S:
                try:
                    run = run_for(store, row, bench)
                    if not is_remote(store.home, bench):
                        check_ready(store.home, run)  # Before anybody weighs out a solid for it.
                except (SolscreenError, OSError) as error:
                    refusal = str(error)
                    self._refusals[key] = (time.monotonic(), refusal)
                else:
                    self._give(row, run)
                    return None
            refusals.append(refusal)
        return refusals[0]

    def _give(self, row: CampaignRow, run: Run) -> None:
        if run.bench != SIMULATOR:
            ml = run.protocol["capacity_ml"]
            if campaigns.change_row_to_do(self._store, row, vial_wanted_on=run.bench, vial_ml=ml):
                row.vial_wanted_on, row.vial_ml = run.bench, ml
            return
        with suppress(runs.NotWaiting):  # It was skipped or cancelled just now.
            campaigns.give_run(self._store, row, run)
            row.run = run


def is_under_way(store: Store, run: Run) -> bool:
    """Queued, running, or about to be taken up again by its worker."""
    if run.status in (Status.QUEUED, Status.RUNNING):
        return True
    job = jobs.of(store, run.id)
    return run.status == Status.INTERRUPTED and bool(job and job.in_flight)


def is_alive(store: Store, run: Run) -> bool:
    """Whether some process sees to it."""
    if store.locks.is_held(f"run-{run.id}"):
        return True
    queued = jobs.of(store, run.id) and is_under_way(store, run)
    return bool(queued and remote.has_worker(store, run.bench))
