"""Makes one bench's work queue in Prefect agree with its jobs in SQL."""

import threading
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from email.utils import parsedate_to_datetime
from uuid import UUID

from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import FlowRun, State, StateType
from prefect.client.schemas.actions import WorkPoolCreate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.exceptions import ObjectAlreadyExists
from prefect.states import Cancelled, Scheduled
from prefect.workers.process import ProcessWorker

from solscreen.runs import control, queueing
from solscreen.runs.benches import is_built_in_phone
from solscreen.runs.rigs import holding
from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs
from solscreen_db.locks import Busy
from solscreen_db.records import read_run
from solscreen_db.serving_tables import Job
from solscreen_db.store import Store
from solscreen_db.tables import now
from solscreen_flows.artifacts import ending_of, tags_of, title_of
from solscreen_flows.job import ENTRYPOINT

WORKER_TYPE = "solscreen"

_MOST_RESTARTS = 3
_PAGE = 200
_UNFINISHED = ["SCHEDULED", "PENDING", "RUNNING", "PAUSED", "CANCELLING"]

_deploying = threading.Lock()  # Prefect on SQLite answers 503 when queues are created at once.


class Reconciler:
    """Only the bench's one worker may have this, since it takes any other flow run for dead."""

    def __init__(self, client: SyncPrefectClient, store: Store, pool: str, bench: str) -> None:
        self._client = client
        self._store = store
        self._bench = bench
        self._restarts: Counter[str] = Counter()
        with _deploying:
            self._deployment_id = _deploy(client, store, pool, bench)

    def reconcile(self, *, busy: Collection[str]) -> None:
        """`busy` are the flow runs that have a process, which may be just starting or ending."""
        runs.mark_interrupted(self._store, bench=self._bench)
        open_jobs = jobs.open_on(self._store, self._bench)
        flow_runs = self._read([job.flow_run_id for job in open_jobs if job.flow_run_id])
        times = self._times(open_jobs, flow_runs) if open_jobs else {}
        for job in open_jobs:
            flow_run = flow_runs.pop(job.flow_run_id or "", None)
            state = flow_run.state if flow_run else None
            withdrawn = state and (state.is_cancelling() or state.is_cancelled())
            if job.run.status not in FINAL and (withdrawn or job.run.cancel_requested):
                control.cancel(self._store, job.run_id, wait_s=0)
            elif state and state.is_paused() and job.in_flight:
                queueing.pause(self._store, job.run_id, wait_s=0)
            if job.flow_run_id not in busy or state is None or state.is_scheduled():
                self._settle(job.run_id, flow_run, times[job.run_id])
        for stray in flow_runs.values():
            if str(stray.id) not in busy:
                self._dismiss(stray)

    def _read(self, ids: list[str]) -> dict[str, FlowRun]:
        """These, and any others that would take up the queue."""
        filters: list[dict[str, object]] = [
            {"id": {"any_": ids[start : start + _PAGE]}} for start in range(0, len(ids), _PAGE)
        ]
        filters.append(
            {
                "id": {"not_any_": ids} if ids else None,
                "deployment_id": {"any_": [self._deployment_id]},
                "state": {"type": {"any_": _UNFINISHED}},
            }
        )
        return {
            str(flow_run.id): flow_run
            for each in filters
            for flow_run in self._client.read_flow_runs(
                flow_run_filter=FlowRunFilter.model_validate(each)
            )
        }

    def _times(self, queue: Sequence[Job], flow_runs: Mapping[str, FlowRun]) -> dict[str, datetime]:
        """Prefect hands out the earliest first, and none that is still to come by its clock or
        by ours. So a job keeps its time only while that is past, and in the queue's order."""
        theirs = parsedate_to_datetime(self._client.hello().headers["date"])  # Rounded down.
        before = min(now(), theirs + timedelta(seconds=2))
        times = {}
        for job in reversed(queue):
            flow_run = flow_runs.get(job.flow_run_id or "")
            has = (flow_run and flow_run.next_scheduled_start_time) or job.queued_at
            times[job.run_id] = before = min(has, before - timedelta(milliseconds=1))
        return times

    def _settle(self, run_id: str, flow_run: FlowRun | None, time: datetime) -> None:
        job = jobs.of(self._store, run_id)
        assert job
        died = flow_run is not None and flow_run.state_name in ("Crashed", "Failed")
        if job.run.status not in FINAL and (died or job.run.status != Status.QUEUED):
            try:
                with self._store.locks.run(run_id, wait_s=0):
                    self._go_on_if_it_may(run_id)
            except Busy:
                return  # It lives, in a terminal or in a process that is just letting go.
            job = jobs.of(self._store, run_id) or job
        if job.run.status == Status.QUEUED:
            self._schedule(job, flow_run, time)
            return
        run = read_run(self._store, run_id)
        ending = ending_of(run)
        if flow_run and flow_run.state_name != ending.name:
            self._force(flow_run, ending)
        if run.status in FINAL:
            jobs.change(self._store, run_id, closed=True, in_flight=False)

    def _go_on_if_it_may(self, run_id: str) -> None:
        """After a crash, or once its question has an answer; never after a fault or a stop."""
        run = read_run(self._store, run_id)
        if run.will_resume and holding.is_held(self._store, self._bench):
            jobs.change(self._store, run_id, in_flight=False)
        elif run.will_resume or run.status == Status.QUEUED:
            self._restart(run_id)
        elif run.status == Status.WAITING and run.question is None:
            jobs.requeue(self._store, run_id)
            self._restarts.pop(run_id, None)

    def _restart(self, run_id: str) -> None:
        self._restarts[run_id] += 1
        if self._restarts[run_id] <= _MOST_RESTARTS:
            jobs.requeue(self._store, run_id)
            return
        del self._restarts[run_id]
        jobs.change(self._store, run_id, in_flight=False)
        message = f"Its process died {_MOST_RESTARTS + 1} times. Its log in Prefect may say why."
        runs.change(self._store, run_id, status=Status.INTERRUPTED, message=message)

    def _schedule(self, job: Job, flow_run: FlowRun | None, time: datetime) -> None:
        state: State[object] = Scheduled(scheduled_time=time)
        if flow_run is None:
            flow_run = self._client.create_flow_run_from_deployment(
                self._deployment_id,
                parameters={"run_id": job.run_id, "title": title_of(job.run)},
                name=title_of(job.run),
                tags=tags_of(job.run),
                state=state,
                idempotency_key=job.run_id,
            )
            jobs.change(self._store, job.run_id, flow_run_id=str(flow_run.id))
            runs.change(self._store, job.run_id, prefect_flow_run_id=str(flow_run.id))
        elif (
            flow_run.state_type != StateType.SCHEDULED or flow_run.next_scheduled_start_time != time
        ):
            self._force(flow_run, state)

    def _dismiss(self, stray: FlowRun) -> None:
        """Somebody has retried a finished flow run, or made one that no job stands behind."""
        job = jobs.of(self._store, str(stray.parameters.get("run_id")))
        if job and job.closed:
            self._force(stray, ending_of(read_run(self._store, job.run_id)))
        elif job is None or job.flow_run_id:
            self._force(stray, Cancelled(message="Only solscreen can queue a titration."))

    def _force(self, flow_run: FlowRun, state: State[object]) -> None:
        self._client.set_flow_run_state(flow_run.id, state, force=True)


def _deploy(client: SyncPrefectClient, store: Store, pool: str, bench: str) -> UUID:
    template = ProcessWorker.get_default_base_job_template()
    with suppress(ObjectAlreadyExists):
        client.create_work_pool(
            WorkPoolCreate(name=pool, type=WORKER_TYPE, base_job_template=template)
        )
    with suppress(ObjectAlreadyExists):
        limit = None if is_built_in_phone(store.home, bench) else 1
        client.create_work_queue(bench, concurrency_limit=limit, work_pool_name=pool)
    return client.create_deployment(
        client.create_flow_from_name("titration"),
        name=f"{pool}-{bench}",
        description="Samples are submitted to solscreen, which queues them here.",
        work_pool_name=pool,
        work_queue_name=bench,
        entrypoint=ENTRYPOINT,
        enforce_parameter_schema=False,
    )
