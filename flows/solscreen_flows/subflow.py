"""A titration as a step in a lab's own Prefect flow."""

from prefect import flow

from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen.runs import queueing
from solscreen.runs.direct import kept_if_started
from solscreen.runs.execution.execute import RunContext
from solscreen.runs.following import follow
from solscreen.runs.operator_ui import RemoteOperator
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs import holding
from solscreen.titration.status import Status
from solscreen_db import runs
from solscreen_db.records import RunRecord, read_run
from solscreen_db.serving_tables import Job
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
        holding.refuse_if_held(store, run.bench)
        if queueing.goes_by_queue(store.home, run.bench):
            runs.create(store, run, Job(run_id=run.id))
            follow(store, run.id, RemoteOperator())
        else:
            with kept_if_started(store, run):
                run_flow(store, run, RunContext())
        record = read_run(store, run.id)
    finally:
        store.close()
    if record.status != Status.COMPLETED:
        raise SolscreenError(f"Run {record.id} is {record.status}. {record.message}")
    return record
