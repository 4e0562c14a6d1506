"""Carries a campaign on: a titration at a time on each bench, and the benches side by side."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context

from solscreen.campaigns.schedule import Scheduler, Situation, is_alive
from solscreen.campaigns.steering import requeue
from solscreen.runs import queueing
from solscreen.runs.execution.execute import RunContext
from solscreen.runs.halt import worker_gone
from solscreen.runs.operator_ui import OperatorUI
from solscreen.runs.rigs import holding
from solscreen.titration.status import Status
from solscreen_db import jobs, runs
from solscreen_db.locks import Busy
from solscreen_db.store import Store
from solscreen_db.tables import Run

Titrate = Callable[[Store, Run, RunContext], None]

_TICK_S = 0.3
_MOST_BENCHES = 256


class Onlooker:
    """Nobody. A terminal overrides what it can do."""

    at_hand = False
    """Whether to wait for a person. If not, the campaign pauses once nothing else can go on."""

    def operator(self, run: Run) -> OperatorUI:
        return OperatorUI()

    def attend(self, situation: Situation, wait_s: float) -> None:
        """Show how things stand, and take any answer. Returns within about `wait_s`."""
        time.sleep(wait_s)


class Conductor:
    """Without `titrate`, every run is left to its bench's worker, as a server must."""

    def __init__(
        self, store: Store, campaign_id: str, onlooker: Onlooker, titrate: Titrate | None
    ) -> None:
        self._store = store
        self._onlooker = onlooker
        self._titrate = titrate
        self._scheduler = Scheduler(store, campaign_id)
        self._threads = ThreadPoolExecutor(_MOST_BENCHES)
        self._here: dict[str, tuple[str, Future[None]]] = {}
        """For each bench, the run that this process carries out."""
        self._situation = Situation()

    def go(self, stop: Callable[[], bool] = lambda: False) -> None:
        """Until the campaign ends or can go no further. Needs its lock.

        However this ends, no run in this process outlives it, and each leaves its bench safe.
        """
        try:
            while not stop() and self._turn():
                pass
        except BaseException as error:
            if not isinstance(error, Exception):
                worker_gone.set()  # The benches here stop while those in queues are seen to.
                self._pause_queued_runs()
            raise
        finally:
            if self._titrate:
                self._end_runs_here()

    def _turn(self) -> bool:
        # Noted before the rows are read, so that a run that ends in between is not missed.
        self._here = {bench: work for bench, work in self._here.items() if not work[1].done()}
        self._situation = situation = self._scheduler.advance()
        moving = [self._see_to(run) for run in situation.unfinished.values()]
        goes_on = bool(
            self._here
            or any(moving)
            or situation.awaits_others
            or (self._onlooker.at_hand and (situation.vials or situation.questions))
            or (self._titrate is None and not situation.over)
        )
        self._onlooker.attend(situation, _TICK_S if goes_on else 0)
        return goes_on

    def _see_to(self, run: Run) -> bool:
        """Start it if it is due. Returns whether it goes on with no word from anybody."""
        store = self._store
        if run.bench in self._here and self._here[run.bench][0] == run.id:
            return True
        if holding.is_held(store, run.bench):
            return run.status == Status.RUNNING
        if run.status == Status.WAITING:
            answered = all(run.id != asking.id for asking, _ in self._situation.questions)
            if answered:
                requeue(store, run)
            return answered
        if run.status != Status.QUEUED:
            return run.status == Status.RUNNING or is_alive(store, run)
        if self._titrate is None or queueing.goes_by_queue(store.home, run.bench):
            if not jobs.of(store, run.id):
                queueing.resume(store, run.id)
        elif run.bench not in self._here:
            # The copy of the context makes its flow a subflow of the campaign's.
            work = self._threads.submit(copy_context().run, self._carry_out, self._titrate, run)
            self._here[run.bench] = (run.id, work)
        return True

    def _carry_out(self, titrate: Titrate, run: Run) -> None:
        store, fault = self._store, "It could not be started."
        try:
            titrate(store, run, RunContext(self._onlooker.operator(run)))
        except Exception as error:  # One sample's fault must not end the others.
            fault = str(error) or repr(error)
        with suppress(Busy), store.locks.run(run.id, wait_s=0.1):
            status = runs.find(store, run.id).status
            if status == Status.QUEUED:
                runs.change(store, run.id, status=Status.INTERRUPTED, message=fault)
            elif status == Status.INTERRUPTED and worker_gone.is_set():
                runs.change(store, run.id, message="Its campaign was interrupted.")

    def _pause_queued_runs(self) -> None:
        """Ctrl-C stops a served bench, as it would one in this process."""
        queued = [
            run for run in self._situation.unfinished.values() if jobs.of(self._store, run.id)
        ]
        for run in queued:  # All hear of it before any is waited for.
            jobs.change(self._store, run.id, pause_requested=True, in_flight=False)
        for run in queued:
            queueing.pause(self._store, run.id)

    def _end_runs_here(self) -> None:
        worker_gone.set()  # This process is their worker.
        while not all(work.done() for _, work in self._here.values()):
            with suppress(KeyboardInterrupt):  # The benches are not safe yet.
                time.sleep(0.05)
        self._threads.shutdown()
        worker_gone.clear()
