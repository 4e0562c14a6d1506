"""A titration as a step in a lab's own Prefect flow."""

from prefect import flow

from solscreen.errors import BadInput, SolscreenError
from solscreen.home import Home
from solscreen.runs import service
from solscreen.runs.execution.execute import RunContext
from solscreen.runs.execution.preflight import check_ready
from solscreen.runs.following import follow
from solscreen.runs.operator_ui import RemoteOperator
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs.rig import Rig
from solscreen.titration.status import Status
from solscreen_db.records import RunRecord, read_run
from solscreen_db.store import Store
from solscreen_flows.flow import run_flow


@flow(
    name="solubility",
    flow_run_name="{request.solute} in {request.solvent}",
    retries=0,
    persist_result=False,
)
def solubility(request: TitrationRequest) -> RunRecord:
    """Titrate one sample, in its bench's queue if that is served. Raises unless it completes."""
    store = Store(Home())
    try:
        run = plan_run(store.home, request)
        if run.reported_by:
            raise BadInput(f"Nothing here can carry out a run on {run.bench}. Use the HTTP client.")
        if Rig(store.home, run.bench).is_served:
            service.submit(store, run)
            follow(store, run.id, RemoteOperator())
        else:
            check_ready(store.home, run)
            with service.submit_here(store, run):
                run_flow(store, run, RunContext())
        record = read_run(store, run.id)
    finally:
        store.close()
    if record.status != Status.COMPLETED:
        raise SolscreenError(f"Run {record.id} is {record.status}. {record.message}")
    return record
