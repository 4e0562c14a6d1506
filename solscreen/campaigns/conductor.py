"""Carries a campaign on: adds its runs to the queue, and works any bench that has no worker."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from functools import partial

from solscreen.campaigns import steering
from solscreen.campaigns.schedule import Scheduler, Situation, is_alive
from solscreen.runs import dispatch, status
from solscreen.runs.execution.execute import RunContext
from solscreen.runs.halt import Shutdown
from solscreen.runs.operator_ui import OperatorUI
from solscreen.runs.rigs.rig import Rig
from solscreen.titration.status import Status
from solscreen_db import runs
from solscreen_db.locks import Busy
from solscreen_db.store import Store
from solscreen_db.tables import Run

Titrate = Callable[[Store, Run, RunContext], None]

_TICK_S = 0.3
_STARTS, _START_S = 3, 10.0
_MOST_AT_ONCE = 1024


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
        self._threads = ThreadPoolExecutor(_MOST_AT_ONCE)
        self._here: dict[str, Future[None]] = {}
        """The runs that this process carries out."""
        self._shutdown = Shutdown("Its campaign was interrupted.")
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
                self._shutdown.set()  # The benches here stop while those in queues are seen to.
                self._pause_queued_runs()
            raise
        finally:
            if self._titrate:
                self._end_runs_here()

    def _turn(self) -> bool:
        # Noted before the rows are read, so that a run that ends in between is not missed.
        self._here = {run_id: work for run_id, work in self._here.items() if not work.done()}
        self._situation = situation = self._scheduler.advance()
        unfinished = list(situation.unfinished.values())
        moving = [self._see_to(bench, unfinished) for bench in {run.bench for run in unfinished}]
        goes_on = bool(
            self._here
            or any(moving)
            or situation.awaits_others
            or (self._onlooker.at_hand and (situation.vials or situation.questions))
            or (self._titrate is None and not situation.over)
        )
        self._onlooker.attend(situation, _TICK_S if goes_on else 0)
        return goes_on

    def _see_to(self, bench: str, unfinished: Sequence[Run]) -> bool:
        """Be its worker, unless it has one. Returns whether a run goes on by itself."""
        store, rig = self._store, Rig(self._store.home, bench)
        ours = [run for run in unfinished if run.bench == bench]
        if self._titrate and not rig.is_served:
            for run in dispatch.due(store, rig, self._here, only={run.id for run in ours}):
                self._start(self._titrate, run)
        if rig.is_stopped(store):
            return False
        asking = {run.id for run, _ in self._situation.questions}
        return any(
            (run.status == Status.WAITING and run.id not in asking)
            or (run.id not in self._here and run.status != Status.WAITING and is_alive(store, run))
            or (run.status in (Status.QUEUED, Status.RUNNING) and self._has_moved(run))
            for run in ours
        )

    def _has_moved(self, run: Run) -> bool:
        return runs.find(self._store, run.id).status != run.status

    def _start(self, titrate: Titrate, run: Run) -> None:
        """One at a time: Prefect's own database turns some away when many flows start at once."""
        # The copy of the context makes its flow a subflow of the campaign's.
        carry_out = partial(copy_context().run, self._carry_out, titrate, run)
        work = self._here[run.id] = self._threads.submit(carry_out)
        deadline = time.monotonic() + _START_S
        while not (work.done() or self._has_moved(run)) and time.monotonic() < deadline:
            time.sleep(0.02)

    def _carry_out(self, titrate: Titrate, run: Run) -> None:
        store, fault = self._store, "It could not be started."
        context = RunContext(self._onlooker.operator(run), shutdown=self._shutdown)
        for _ in range(_STARTS):
            try:
                titrate(store, run, context)
            except Exception as error:  # One sample's fault must not end the others.
                fault = str(error) or repr(error)
            if self._shutdown.is_set() or self._has_moved(run):
                break
        with suppress(Busy), store.locks.run(run.id, wait_s=0.1):
            status.move(store, run.id, Status.INTERRUPTED, fault, only_from=[Status.QUEUED])

    def _pause_queued_runs(self) -> None:
        """Ctrl-C stops a served bench, as it would one in this process."""
        unfinished = self._situation.unfinished.values()
        steering.pause_runs(self._store, [run.id for run in unfinished if run.id not in self._here])

    def _end_runs_here(self) -> None:
        self._shutdown.set()
        while not all(work.done() for work in self._here.values()):
            with suppress(KeyboardInterrupt):  # The benches are not safe yet.
                time.sleep(0.05)
        self._threads.shutdown()
