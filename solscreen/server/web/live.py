"""The live view: each bench, what is under way on it, and its stop button."""

from dataclasses import dataclass

from fastapi import APIRouter, Response

from solscreen.campaigns.records import vials_wanted
from solscreen.runs.rigs.rig import Kind, Rig
from solscreen.server import benches
from solscreen.server.state import AppState, TheApp
from solscreen.server.web.responses import page, see_other
from solscreen.server.web.screens import Screen, screen_of
from solscreen.titration.status import Status
from solscreen_db.records import RunSummary, list_runs, read_run

router = APIRouter()

_MOST_RUNS = 40
_QUEUE_SHOWN = 5


@dataclass(frozen=True)
class BenchView:
    state: benches.Bench
    under_way: list[Screen]
    next_up: list[RunSummary]

    @property
    def is_in_use(self) -> bool:
        return bool(self.under_way or self.state.queue or self.state.held)


@router.get("/")
def live(hub: TheApp) -> Response:
    begun = [
        run
        for status in (Status.WAITING, Status.RUNNING, Status.INTERRUPTED)
        for run in list_runs(hub.store, limit=_MOST_RUNS, status=status)
    ]
    begun.sort(key=lambda run: run.created_at, reverse=True)
    views = [_view(hub, name, begun) for name in hub.benches]
    own = [name for name in hub.benches if Rig(hub.store.home, name).kind is Kind.DEVICES]
    return page(
        "live.html",
        section="Live",
        benches=[view for view in views if view.is_in_use or view.state.name in own],
        vials=vials_wanted(hub.store),
        recent=list(list_runs(hub.store, limit=5, status=Status.COMPLETED)),
    )


@router.post("/benches/{name}/stop")
async def stop(hub: TheApp, name: str) -> Response:
    return page("stopped.html", section="Live", report=await benches.stop_bench(hub, name))


@router.post("/benches/{name}/reset")
def reset(hub: TheApp, name: str) -> Response:
    benches.reset_bench(hub, name)
    return see_other("/")


def _view(hub: AppState, name: str, begun: list[RunSummary]) -> BenchView:
    state = benches.describe(hub, name)
    under_way = [screen_of(hub, run.id) for run in begun if run.bench == name]
    first = state.queue[:_QUEUE_SHOWN]
    return BenchView(state, under_way, [read_run(hub.store, run_id) for run_id in first])
