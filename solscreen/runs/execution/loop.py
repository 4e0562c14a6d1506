"""The one loop: ask the history what comes next, do it, and record it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from solscreen.answers.goal_wording import most_to_add
from solscreen.bench.bench import Bench
from solscreen.runs.execution import dosing
from solscreen.runs.execution.blank import BlankRequest
from solscreen.runs.execution.frame_judge import image_files
from solscreen.runs.execution.photographer import Photographer
from solscreen.runs.execution.prompter import Prompter
from solscreen.runs.execution.run_judge import RunJudge
from solscreen.runs.halt import StopCheck
from solscreen.runs.operator_ui import OperatorUI
from solscreen.titration.actions import Dose, Finish, Look
from solscreen.titration.checks import wants_burst
from solscreen.titration.decide import next_action
from solscreen.titration.evidence import state_of, step_outcome
from solscreen.titration.forecast import time_left_s
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import CONTINUE, STOP, Question, Topic
from solscreen.titration.verdict import State
from solscreen.vision.bursts import STIRRING_FRAMES
from solscreen_db.journal import Journal
from solscreen_db.tables import Frame, Run

TaskKind = Literal["dose", "stir", "capture", "classify"]
Perform = Callable[[TaskKind, str, Callable[[], Any]], Any]
"""Runs a labelled piece of work once and returns its value; the flow makes it a Prefect task."""

_SPIN_DOWN_S, _STOPPING_FRAMES = 1, 2
_PHOTOGRAPH_S = 300
"""Ample for a person to start the stirrer and take a photograph."""


class _WentCold(Exception):
    """The question is void: what shows in a cold vial says nothing of the hot one."""


def directly(kind: TaskKind, label: str, work: Callable[[], Any]) -> Any:
    return work()


@dataclass
class Loop:
    run: Run
    protocol: TitrationSettings
    journal: Journal
    bench: Bench
    eye: RunJudge
    photographer: Photographer
    prompter: Prompter
    operator: OperatorUI
    watch: StopCheck
    perform: Perform
    evaporates: bool
    """Whether wall time matters to the vial."""
    takes_bursts: bool
    blank: BlankRequest | None
    """Only where a person holds the camera."""

    _conditioned = False
    _closed: tuple[int, int, State] | None = None

    def go(self) -> str:
        """Run to the end, and say why it ended."""
        self.prompter.on_long_wait = self._cool_down
        dosing.settle_by_pump(self.journal, self.bench.pump)
        dosing.settle_by_operator(self.journal, self.prompter)
        while True:
            self.watch()
            action = next_action(self.protocol, self.run.mass_mg, self.journal.history)
            if not isinstance(action, Look):  # A step that is held longer is not over.
                self._close_step(goes_on=isinstance(action, Dose))
            if isinstance(action, Finish):
                return action.why
            if isinstance(action, Question) and action.topic is not Topic.END_POINT:
                if action.topic is Topic.UNSURE and not self.operator.at_hand:
                    return "The backend stayed unsure with no operator at hand, so it ended early."
                self.prompter.ask(action)
            elif question := self._long_gap():
                self.prompter.ask(question)
            elif self.blank and not isinstance(action, Question) and self.blank.is_due:
                self.blank.make()
            elif not self._conditioned:
                self._condition()
            elif isinstance(action, Question):
                self._ask_chemist(action)
            elif isinstance(action, Dose):
                self._dose(action.ml)
            else:
                self._look(action)

    def _condition(self) -> None:
        self.bench.pump.select(self.run.solvent.name)
        if self.run.heated and self.bench.heater:
            self.operator.doing(f"Heating to {self.run.temperature_c:g} °C")
            with self.watch.throttled():
                self.bench.heater.heat_to(self.run.temperature_c)
            if self.journal.history.steps:
                # Solid may have come out while the vial was cold.
                self._stir(self.protocol.near_end_wait_s)
        self._conditioned = True
        self.journal.note_activity()

    def _ask_chemist(self, question: Question) -> None:
        try:
            self.prompter.ask(question, afresh=self.run.heated)
        except _WentCold:
            text = "Continue to heat the vial again and look once more, or stop."
            self.prompter.ask(Question(Topic.DEVICE, text, (CONTINUE, STOP)))

    def _cool_down(self, unanswered: Question) -> None:
        heater = self.bench.heater
        if self.run.heated and heater and heater.sensor != "person":
            self._conditioned = False
            heater.heater_off()
            self.operator.tell("Nobody answered, so the heater is off until somebody does.")
            if unanswered.topic is Topic.END_POINT:
                raise _WentCold

    def _long_gap(self, planned_s: float = 0.0) -> Question | None:
        gap_s = self.journal.idle_s() if self.journal.history.steps else 0.0
        if not self.evaporates or gap_s <= self.protocol.long_gap_s + planned_s:
            return None
        stood = f"The vial has stood for {gap_s / 60:.0f} minutes."
        if gap_s == math.inf:
            stood = "The computer's clock was set back, so the vial may have stood for long."
        return Question(
            Topic.LONG_GAP,
            f"{stood} If solvent has evaporated, later steps would read too low. Continue only "
            "if it was closed or the level is unchanged.",
            (CONTINUE, STOP),
        )

    def _dose(self, ml: float) -> None:
        so_far_ml = self.journal.history.volume_ml
        most = most_to_add(self.protocol, self.run.mass_mg, so_far_ml, ml)
        if most and self.protocol.by_hand:
            self.operator.tell(most)
        self._task(
            "dose",
            f"dose {ml:g} mL",
            partial(dosing.give_dose, self.journal, self.bench.pump, ml, self.watch),
            step=self.journal.history.dosing_step,
        )

    def _look(self, look: Look) -> None:
        burst: list[bytes] = []
        if look.stir_s:
            filmed = self.takes_bursts and wants_burst(self.journal.history.steps[-1])
            stir = partial(self._stir, look.stir_s, filmed=filmed)
            burst = self._task("stir", f"stir {look.stir_s:.0f} s", stir)
        taken = self._task("capture", "capture", partial(self._capture, look, burst))
        if taken:
            frame, photographs = taken
            self._task(
                "classify", "classify", partial(self.eye.judge_frame, frame, photographs, burst)
            )

    def _stir(self, seconds: float, *, filmed: bool = False) -> list[bytes]:
        """Returns the burst, if one was asked for and came whole."""
        self.bench.stirrer.start_stirring()
        self.operator.doing("Stirring", seconds)
        self._wait(seconds)
        burst = self.photographer.burst(STIRRING_FRAMES, 0.5) if filmed else []
        self.bench.stirrer.stop_stirring()
        self.operator.doing("Letting it settle", settle_s := self.protocol.settle_s)
        if len(burst) == STIRRING_FRAMES:
            self._wait(_SPIN_DOWN_S)
            burst += self.photographer.burst(_STOPPING_FRAMES, 1)
            settle_s = max(0.0, settle_s - _SPIN_DOWN_S - _STOPPING_FRAMES)
        self._wait(settle_s)
        return burst if len(burst) == STIRRING_FRAMES + _STOPPING_FRAMES else []

    def _wait(self, seconds: float) -> None:
        with self.watch.throttled():
            self.bench.clock.sleep(seconds)

    def _capture(self, look: Look, burst: list[bytes]) -> tuple[Frame, list[bytes]] | None:
        """None if the operator had to step in; the look then starts over."""
        if not look.stir_s:
            self.bench.clock.sleep(1)  # So that a retake is a new moment.
        photographs = self.photographer.take(look.view)
        planned_s = look.stir_s + self.protocol.settle_s + _PHOTOGRAPH_S
        if photographs is None or not self._conditioned or self._long_gap(planned_s):
            return None
        celsius = self.bench.heater.temperature_c() if self.bench.heater else None
        stirred_s = self.journal.history.steps[-1].stirred_s + look.stir_s
        frame = self.journal.add_frame(
            image_files(photographs),
            stirred_s,
            celsius,
            look.view,
            self.bench.region,
            image_files(burst),
        )
        return frame, photographs

    def _close_step(self, *, goes_on: bool) -> None:
        """Again if it changes: the chemist may overrule it when asked for the next dose."""
        steps = self.journal.history.steps
        if not steps or not (state := state_of(step_outcome(self.protocol, steps))):
            return
        if (closed := (len(steps), len(steps[-1].sights), state)) != self._closed:
            self.journal.close_step(state)
            self._closed = closed
            left_s = time_left_s(self.protocol, self.run.mass_mg, steps) if goes_on else None
            self.operator.expect(left_s)
            self.operator.step_done(len(steps), steps[-1], state)

    def _task(
        self, kind: TaskKind, label: str, work: Callable[[], Any], step: int | None = None
    ) -> Any:
        label = f"Step {step or len(self.journal.history.steps)}: {label}"
        self.operator.doing(label)
        return self.perform(kind, label, work)
