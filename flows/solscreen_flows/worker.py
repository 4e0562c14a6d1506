"""A Prefect worker for each bench of this computer."""

import asyncio
import logging
import math
import os
import secrets
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path
from typing import Any

from prefect import get_client
from prefect.client.schemas import FlowRun
from prefect.utilities.processutils import command_to_string
from prefect.workers.process import ProcessJobConfiguration, ProcessWorker, ProcessWorkerResult

from solscreen.runs.rigs import remote_stop_listener
from solscreen.runs.turn import is_due
from solscreen.titration.status import Status
from solscreen_db import jobs
from solscreen_db.locks import Busy, Locks
from solscreen_db.store import Store
from solscreen_flows.reconcile import WORKER_TYPE, Reconciler

_TICK_S = 0.5
_ASK_PREFECT_EVERY_S = 5.0
_HEARTBEAT_S = 30.0
_AFTER_A_FAULT_S = 3.0

log = logging.getLogger(__name__)


@contextmanager
def claim(store: Store, benches: Sequence[str]) -> Iterator[None]:
    """Be the one worker of these benches, on any computer."""
    with ExitStack() as locks:
        for bench in benches:
            busy = f"The bench {bench} has a worker already."
            locks.enter_context(store.locks.acquire(f"worker-{bench}", busy=busy))
        yield


def work(
    store: Store,
    pool: str,
    benches: Sequence[str],
    stopping: threading.Event,
    on_ready: Callable[[], None],
    at_once: Mapping[str, int] | None = None,
) -> None:
    """Until `stopping` is set; a run is then interrupted with its bench safe. Needs `claim`.

    A bench has one run at a time, unless `at_once` names it.
    """
    if store.is_shared:
        for bench in benches:
            arguments = (store, bench, stopping)
            threading.Thread(
                target=remote_stop_listener.keep_watch, args=arguments, daemon=True
            ).start()
    # Each process that a worker starts watches this lock, and stops when it comes free.
    lifeline = f"lifeline-{secrets.token_hex(6)}"
    queues = [
        _Queue(store, pool, bench, (at_once or {}).get(bench, 1), lifeline, stopping)
        for bench in benches
    ]
    held = Locks(store.home.locks).acquire(lifeline, busy="")
    asyncio.run(_serve_all(queues, held, stopping, on_ready))
    (store.home.locks / f"{lifeline}.lock").unlink(missing_ok=True)


async def _serve_all(
    queues: Sequence["_Queue"],
    lifeline: AbstractContextManager[None],
    stopping: threading.Event,
    on_ready: Callable[[], None],
) -> None:
    with lifeline:
        serving = [asyncio.create_task(queue.serve()) for queue in queues]
        while not stopping.is_set() and not all(queue.is_ready for queue in queues):
            await asyncio.sleep(0.1)
        if not stopping.is_set():
            on_ready()
        while not stopping.is_set():
            await asyncio.sleep(0.1)
    await asyncio.wait(serving)
    for task in serving:
        task.result()


class _Worker(ProcessWorker):
    type = WORKER_TYPE
    lifeline: str

    async def run(
        self, flow_run: FlowRun, configuration: ProcessJobConfiguration, task_status: Any = None
    ) -> ProcessWorkerResult:
        """The command and its environment are this computer's, and never those in Prefect."""
        command = [sys.executable, "-P", "-m", "solscreen_flows.job", self.lifeline]
        ours = ProcessJobConfiguration(
            command=command_to_string(command), env=dict(os.environ), working_dir=Path.cwd()
        )
        ours.prepare_for_flow_run(flow_run, worker_name=self.name, worker_id=self.backend_id)
        return await super().run(flow_run, ours, task_status)


class _Queue:
    def __init__(
        self,
        store: Store,
        pool: str,
        bench: str,
        at_once: int,
        lifeline: str,
        stopping: threading.Event,
    ) -> None:
        self._store = store
        self._pool = pool
        self._bench = bench
        self._at_once = at_once
        self._lifeline = lifeline
        self._stopping = stopping
        self._reconciler: Reconciler | None = None
        self._seen: object = None
        self._asked_at = self._beat_at = -math.inf
        self._in_trouble = False
        self.is_ready = False

    async def serve(self) -> None:
        name = f"{self._bench} on {socket.gethostname()}"
        worker = _Worker(
            self._pool, [self._bench], name, create_pool_if_not_found=False, limit=self._at_once
        )
        worker.lifeline = self._lifeline
        try:
            async with worker:
                while not self._stopping.is_set():
                    await asyncio.sleep(await self._try_a_turn(worker))
        finally:
            self._stopping.set()

    async def _try_a_turn(self, worker: _Worker) -> float:
        """A lost database or Prefect server must not end a run that is under way."""
        try:
            await self._turn(worker)
        except Busy:
            raise  # Another worker has taken the bench while we were cut off.
        except Exception as error:
            if not self._in_trouble:
                log.warning("The queue of %s has stalled, and keeps trying: %r", self._bench, error)
            self._in_trouble, self._reconciler, self._seen = True, None, None
            return _AFTER_A_FAULT_S
        if self._in_trouble:
            log.warning("The queue of %s is working again.", self._bench)
        self._in_trouble, self.is_ready = False, True
        return _TICK_S

    async def _turn(self, worker: _Worker) -> None:
        busy = {str(flow_run_id) for flow_run_id in worker.limiter.statistics().borrowers}
        if not await asyncio.to_thread(self._reconcile, busy):
            return
        if time.monotonic() - self._beat_at >= _HEARTBEAT_S:
            await worker.sync_with_backend()
            self._beat_at = time.monotonic()
        # Prefect would go on to the next sample whatever became of the last, so look first.
        offered = await worker.client.get_scheduled_flow_runs_for_work_pool(
            self._pool, [self._bench]
        )
        has_room = len(busy) < self._at_once
        if offered and has_room and await asyncio.to_thread(self._admits, offered[0].flow_run):
            await worker.get_and_submit_flow_runs()

    def _reconcile(self, busy: set[str]) -> bool:
        """False if there was no call to trouble Prefect."""
        open_jobs = jobs.open_on(self._store, self._bench)
        seen = (busy, [(j.run_id, j.run.status, j.run.cancel_requested) for j in open_jobs])
        queued = any(job.run.status == Status.QUEUED for job in open_jobs)
        may_start = queued and len(busy) < self._at_once
        every_s = 2 * _TICK_S if may_start else _ASK_PREFECT_EVERY_S
        if seen == self._seen and time.monotonic() - self._asked_at < every_s:
            return False
        self._seen, self._asked_at = seen, time.monotonic()
        self._store.locks.renew(f"worker-{self._bench}")
        if self._reconciler is None:
            client = get_client(sync_client=True)
            self._reconciler = Reconciler(client, self._store, self._pool, self._bench)
            self._beat_at = -math.inf
        self._reconciler.reconcile(busy=busy)
        return True

    def _admits(self, flow_run: FlowRun) -> bool:
        job = jobs.of(self._store, str(flow_run.parameters.get("run_id")))
        return (
            job is not None
            and job.flow_run_id == str(flow_run.id)
            and is_due(self._store, job.run_id)
            and not self._store.locks.is_held(f"bench-{self._bench}")
            and not self._stopping.is_set()
        )
