"""The live view: each bench, what is under way on it, and its stop button."""

from dataclasses import dataclass, field

from fastapi import APIRouter, Response

from solscreen.campaigns.records import vials_wanted
from solscreen.runs.rigs.rig import Kind, Rig
from solscreen.runs.row.row import members, row_id
from solscreen.server import benches
from solscreen.server.state import AppState, TheApp
from solscreen.server.web.activity import Activity, activity_of
from solscreen.server.web.responses import page, see_other
from solscreen.server.web.screens import Screen, screen_of
from solscreen.titration.status import Status
from solscreen_db import guidance, runs
from solscreen_db.browser_tables import Owner
from solscreen_db.records import RunRecord, RunSummary, list_runs, read_run
from solscreen_db.tables import Run

router = APIRouter()

_QUEUE_SHOWN = 5
_OF_PROGRAMS_SHOWN = 8


@dataclass
class BenchView:
    state: benches.Bench
    next_up: list[RunSummary]
    under_way: list[Screen] = field(default_factory=list)
    activities: dict[str, Activity] = field(default_factory=dict)
    """For each of those, by its id."""
    rows: dict[str, list[tuple[int, RunRecord]]] = field(default_factory=dict)
    """By each row's id, its runs and their places."""
    row_owners: dict[str, Owner | None] = field(default_factory=dict)
    of_programs: int = 0
    """How many runs are open for a program. `under_way` has only the first."""

    @property
    def is_in_use(self) -> bool:
        return bool(self.under_way or self.rows or self.state.queue or self.state.held)


@router.get("/")
def live(hub: TheApp) -> Response:
    names = hub.benches
    begun = [run for run in runs.unfinished_on(hub.store, *names) if run.status != Status.QUEUED]
    begun.sort(key=lambda run: (run.vial.station or 0, -run.sequence))
    views = [_view(hub, name, [run for run in begun if run.bench == name]) for name in names]
    own = [name for name in names if Rig(hub.store.home, name).kind is Kind.DEVICES]
    vials = vials_wanted(hub.store)
    return page(
        "live.html",
        section="Live",
        benches=[view for view in views if view.is_in_use or view.state.name in own],
        vials=vials,
        racks=sorted({(campaign_id, vial.bench) for campaign_id, vial in vials if vial.station}),
        recent=list(list_runs(hub.store, limit=5, status=Status.COMPLETED)),
    )


@router.post("/benches/{name}/stop")
async def stop(hub: TheApp, name: str) -> Response:
    return page("stopped.html", section="Live", report=await benches.stop_bench(hub, name))


@router.post("/benches/{name}/reset")
def reset(hub: TheApp, name: str) -> Response:
    benches.reset_bench(hub, name)
    return see_other("/")


def _view(hub: AppState, name: str, begun: list[Run]) -> BenchView:
    store, state = hub.store, benches.describe(hub, name)
    view = BenchView(state, [read_run(store, run_id) for run_id in state.queue[:_QUEUE_SHOWN]])
    for run in begun:
        if run.reported_by == "person" and (first := row_id(run.id, run.setup)) not in view.rows:
            view.rows[first] = [(v.place, read_run(store, v.run.id)) for v in members(store, run)]
            view.row_owners[first] = guidance.owner_of(store, first)
    of_programs = [run for run in begun if run.reported_by == "program"]
    of_programs.sort(key=lambda run: run.status == Status.RUNNING)
    view.of_programs = len(of_programs)
    shown = [run for run in begun if not run.reported_by] + of_programs[:_OF_PROGRAMS_SHOWN]
    view.under_way = [screen_of(hub, run.id) for run in shown]
    view.activities = {each.run.id: activity_of(store, each.run) for each in view.under_way}
    return view
