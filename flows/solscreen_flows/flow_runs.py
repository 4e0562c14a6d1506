"""A queued run's flow run in Prefect. While no flow runs it, it shows what SQL says."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun, State
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.exceptions import ObjectAlreadyExists, ObjectNotFound
from prefect.states import Cancelled, Running, Scheduled

from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs
from solscreen_db.records import read_run
from solscreen_db.store import Store
from solscreen_db.tables import Run
from solscreen_flows.artifacts import Artifacts, ending_of, tags_of, title_of

WORKER_TYPE = "solscreen"


class FlowRuns:
    def __init__(
        self,
        client: SyncPrefectClient,
        store: Store,
        pool: str,
        benches: Sequence[str],
        template: dict[str, Any],
    ) -> None:
        self._client, self._store = client, store
        self._shown: dict[str, str] = {}
        with suppress(ObjectAlreadyExists):
            client.create_work_pool(
                WorkPoolCreate(name=pool, type=WORKER_TYPE, base_job_template=template)
            )
        flow_id = client.create_flow_from_name("titration")
        self._deployments = {bench: self._deploy(flow_id, pool, bench) for bench in benches}

    def schedule(self, run: Run) -> None:
        self._put(run, Scheduled())

    def forget(self, run_id: str) -> None:
        """For a run whose own flow speaks for it now."""
        self._shown.pop(run_id, None)

    def show(self, run_id: str, status: str, is_reported: bool) -> None:
        """A flow may have died, or lost Prefect. A run that a caller carries out never has one."""
        if is_reported and status not in FINAL:
            status = Status.RUNNING
        if self._shown.get(run_id) == status or status == Status.QUEUED:
            return
        store, record = self._store, read_run(self._store, run_id)
        if record.status in FINAL or not is_reported:
            if record.status in (Status.QUEUED, Status.RUNNING):
                return  # A terminal has it, or it has moved on since it was listed.
            flow_run_id = self._put(runs.find(store, run_id), ending_of(record))
            if is_reported or record.amendments:
                Artifacts(self._client, flow_run_id, store, run_id).bring_up_to_date()
        else:
            self._put(runs.find(store, run_id), Running())
        self._shown[run_id] = status
        if record.status in FINAL:
            jobs.change(store, run_id, closed=True, in_flight=False)
            self.forget(run_id)

    def dismiss(self, stray: FlowRun) -> None:
        """Somebody has pressed Retry or Run in Prefect."""
        job = jobs.of(self._store, str(stray.parameters.get("run_id")))
        state: State[Any] = Cancelled(message="Only solscreen can queue a titration.")
        if job and job.flow_run_id == str(stray.id):
            record = read_run(self._store, job.run_id)
            state = Running() if record.status == Status.RUNNING else ending_of(record)
        self._client.set_flow_run_state(stray.id, state, force=True)

    def _put(self, run: Run, state: State[Any]) -> UUID:
        job = jobs.of(self._store, run.id)
        with suppress(ObjectNotFound):
            if job and job.flow_run_id:
                flow_run = self._client.read_flow_run(UUID(job.flow_run_id))
                said = flow_run.state and flow_run.state.message
                if flow_run.state_name != state.name or state.message not in (None, said):
                    self._client.set_flow_run_state(flow_run.id, state, force=True)
                return flow_run.id
        flow_run = self._client.create_flow_run_from_deployment(
            self._deployments[run.bench],
            parameters={"run_id": run.id, "title": title_of(run)},
            name=title_of(run),
            tags=tags_of(run),
            state=state,
        )
        jobs.change(self._store, run.id, flow_run_id=str(flow_run.id))
        runs.change(self._store, run.id, prefect_flow_run_id=str(flow_run.id))
        return flow_run.id

    def _deploy(self, flow_id: UUID, pool: str, bench: str) -> UUID:
        try:
            self._client.create_work_queue(bench, work_pool_name=pool)
        except ObjectAlreadyExists:  # Any limit there would be a second say in what is due.
            queue = self._client.read_work_queue_by_name(bench, pool)
            if queue.concurrency_limit is not None:
                self._client.update_work_queue(queue.id, concurrency_limit=None)
        return self._client.create_deployment(
            flow_id,
            name=f"{pool}-{bench}",
            description="Samples are submitted to solscreen, which queues them here.",
            work_pool_name=pool,
            work_queue_name=bench,
            enforce_parameter_schema=False,
        )
