"""Carries a stored run as far as it can go, and leaves the bench safe and the status true."""

import threading
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from solscreen.bench.bench import Bench, warning_of
from solscreen.errors import SolscreenError
from solscreen.runs.benches import backend_of as backend_of
from solscreen.runs.benches import (
    bench_config,
    bench_model,
    is_built_in_phone,
    is_configured,
    open_bench,
)
from solscreen.runs.execution.blank import BlankRequest
from solscreen.runs.execution.dosing import VolumeUnknown, settle_by_pump
from solscreen.runs.execution.frame_judge import FrameJudge
from solscreen.runs.execution.loop import Loop, Perform, directly
from solscreen.runs.execution.photographer import Photographer
from solscreen.runs.execution.preflight import Preflight
from solscreen.runs.execution.prompter import NoOperator, Prompter
from solscreen.runs.execution.run_judge import RunJudge
from solscreen.runs.execution.vial_check import VialCheck
from solscreen.runs.halt import Cancelled, Halt, RunInterrupted, StopCheck
from solscreen.runs.operator_ui import OperatorUI
from solscreen.runs.rigs.sharing import sole_use
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.status import FINAL, Status
from solscreen.vision.backend import AnyBackend
from solscreen_db import runs
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_db.tables import Run, now


@dataclass(frozen=True)
class RunContext:
    """What the caller lends a run, beyond what is stored."""

    operator: OperatorUI = field(default_factory=OperatorUI)
    backend: AnyBackend | None = None
    """The run's backend, if the caller has loaded it already."""
    perform: Perform = directly
    cancelled: threading.Event = field(default_factory=threading.Event)


def execute(store: Store, run_id: str, context: RunContext) -> None:
    """A foreseen fault becomes the run's status. A run that has ended is left as it is."""
    with ExitStack() as locks:
        locks.enter_context(store.locks.run(run_id))
        run = runs.find(store, run_id)
        if run.status in FINAL:
            return
        if is_configured(run) and not is_built_in_phone(store.home, run.bench):
            locks.enter_context(sole_use(store.home, store.locks, run.bench))
        _Attempt(store, run, context).make()


class _Attempt:
    def __init__(self, store: Store, run: Run, context: RunContext) -> None:
        self._store = store
        self._run = run
        self._around = context
        self._watch = StopCheck(store, run, context.cancelled)
        self._bench: Bench | None = None

    def make(self) -> None:
        status, message = Status.INTERRUPTED, "It was interrupted."
        try:
            status, message = Status.COMPLETED, self._titrate()
        except Cancelled:
            status, message = Status.CANCELLED, "It was cancelled."
        except NoOperator as question:
            status, message = Status.WAITING, str(question)
        except VolumeUnknown as error:
            status, message = Status.FAILED, str(error)
        except (RunInterrupted, SolscreenError, OSError) as error:
            message = str(error)
        except Exception as error:
            message = f"An unforeseen fault stopped it: {error!r}"
            raise
        finally:
            self._record(status, message, warning=self._leave_bench(status))

    def _titrate(self) -> str:
        store, run, operator = self._store, self._run, self._around.operator
        runs.change(store, run.id, status=Status.RUNNING, message=None, warning=None)
        protocol = TitrationSettings.model_validate(run.protocol)
        journal = Journal(store, run.id)
        prompter = Prompter(store, run.id, journal, operator, self._watch, protocol.operator_wait_s)
        self._bench = bench = open_bench(
            store.home, run, len(journal.history.steps), prompter, self._check_while_running
        )
        self._watch()
        # A plate's heater may have gone off during the wait, and a cold vial says nothing.
        by_plate = run.heated and bench.heater is not None and bench.heater.sensor != "person"
        prompter.takes_word = protocol.by_hand and not by_plate
        config = bench_config(store.home, run) if is_configured(run) else None
        backend, fixed_camera = self._backend(), not (protocol.by_hand or protocol.recording)
        eye = RunJudge(
            store, FrameJudge(store, backend), run, journal, bench.region, fixed_camera=fixed_camera
        )
        photographer = Photographer(bench, prompter, eye.eye.needs_backgrounds, protocol.by_hand)
        runs.change(store, run.id, started_at=now())
        if config:
            Preflight(store, run, protocol, journal, bench, backend, prompter, operator).go()
        if eye.watches or (config and not config.by_person("pump", "camera")):
            VialCheck(store, run, protocol, journal, eye, photographer, prompter, operator).go()
        blank = None
        if config and config.by_person("camera"):
            sample_stays = not (config.by_person("pump") and config.by_person("hotplate"))
            blank = BlankRequest(store, run, eye, photographer, prompter, sample_stays)
        if journal.history.stopped and not journal.has_dosed:
            raise Cancelled
        return Loop(
            run,
            protocol,
            journal,
            bench,
            eye,
            photographer,
            prompter,
            operator,
            self._watch,
            self._around.perform,
            evaporates=is_configured(run),
            takes_bursts=eye.watches and not (config and config.uses("folder", "camera")),
            blank=blank,
        ).go()

    def _backend(self) -> AnyBackend:
        """A run that was planned on another computer learns only here of a calibrated model."""
        home, run = self._store.home, self._run
        undecided = is_configured(run) and not (run.model_path or run.started_at)
        if undecided and (model := bench_model(home, bench_config(home, run), run.backend)):
            run.model_path = str(model)
            runs.change(self._store, run.id, model_path=run.model_path)
            return backend_of(run)
        return self._around.backend or backend_of(run)

    def _check_while_running(self) -> None:
        if self._bench:
            self._watch()

    def _leave_bench(self, status: Status) -> str | None:
        """Returns a warning if a device did not confirm its stop."""
        bench, self._bench = self._bench, None
        if bench is None:
            return None
        try:
            unsafe = [stop for stop in bench.make_safe() if not stop.confirmed]
            if status is not Status.WAITING and not any(stop.device == "pump" for stop in unsafe):
                # The pump knows best now. Read afresh: a signal may have cut a commit short.
                with suppress(SolscreenError, OSError, Halt):
                    settle_by_pump(Journal(self._store, self._run.id), bench.pump)
        finally:
            bench.close()
        return warning_of(unsafe)

    def _record(self, status: Status, message: str, warning: str | None) -> None:
        if warning:
            with suppress(OSError):  # The terminal may be what went away.
                self._around.operator.tell(warning)
        if status in FINAL:
            runs.end(self._store, self._run, status, message, warning)
            self._store.home.simulated_vial(self._run.id).unlink(missing_ok=True)
        else:
            runs.change(self._store, self._run.id, status=status, message=message, warning=warning)
