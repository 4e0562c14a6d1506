"""No dose goes in, not even the first, unless the camera sees the vial that it should."""

from collections.abc import Iterator
from dataclasses import dataclass

from solscreen.runs.benches import is_configured
from solscreen.runs.execution.photographer import Photographer
from solscreen.runs.execution.prompter import Prompter
from solscreen.runs.execution.references import load_reference
from solscreen.runs.execution.run_judge import RunJudge
from solscreen.runs.operator_ui import OperatorUI
from solscreen.runs.rigs.occupancy import last_to_dose
from solscreen.runs.rigs.proof import read_proof
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import CONTINUE, STOP, Question, Topic
from solscreen.titration.verdict import State, Verdict, is_dry
from solscreen.vision.backend import Picture
from solscreen.vision.change import same_vial
from solscreen.vision.region import Part
from solscreen.vision.surroundings import view_of
from solscreen_db import last_vials
from solscreen_db.journal import Journal
from solscreen_db.last_vials import LastVial
from solscreen_db.store import Store
from solscreen_db.tables import Run

_OVERFLOW = "A used vial could overflow, so continue only with the fresh, dry one in place."


@dataclass
class VialCheck:
    store: Store
    run: Run
    protocol: TitrationSettings
    journal: Journal
    eye: RunJudge
    photographer: Photographer
    prompter: Prompter
    operator: OperatorUI

    def go(self) -> None:
        waived: set[str] = set()
        while not self.journal.history.stopped:
            self.operator.doing("Looking at the vial")
            if (photographs := self.photographer.take(0)) is None:
                continue
            verdict, part = self.eye.judge_before_dosing(photographs)
            if part is None:
                self.photographer.have_put_right(
                    f"The photograph cannot be used: {verdict.reason}."
                )
                continue
            doubts = [text for text in self._doubts(part, verdict) if text not in waived]
            if not doubts:
                return
            self.prompter.ask(Question(Topic.DEVICE, " ".join(doubts), (CONTINUE, STOP)))
            waived.update(doubts)

    def _doubts(self, part: Part, verdict: Verdict) -> Iterator[str]:
        if not self.journal.history.steps and (used := self._used(part, verdict)):
            yield f"{used} {_OVERFLOW}"
        proof = read_proof(self.store.home.bench_dir(self.run.bench), self.eye.eye.backend.model)
        if drift := proof.drift(view_of(part.photo, verdict.box)):
            yield (
                f"Since {self.run.bench} was checked, {drift}, so verdicts may be wrong. Put that "
                "right, or continue as it is. `solscreen bench check` proves a new set-up."
            )

    def _used(self, part: Part, verdict: Verdict) -> str | None:
        """None if the vial is seen to be dry, or to be none of those that last stood there."""
        dry = is_dry(verdict.level, verdict.reason)
        if verdict.state is State.DISSOLVED:
            return "The vial seems to hold clear liquid and no solid."
        if verdict.level is not None and not dry:
            return "The vial seems to hold liquid already."
        for last in self._last_vials():
            # A brimful vial hides its surface under the cap, and can pass for a dry one.
            seen_dry = dry and not last.passed_for_dry
            if not (seen_dry or self._has_changed(part.picture(verdict.box), last)):
                return f"The camera cannot tell this vial from that of {last.owner}."
        return None

    def _last_vials(self) -> Iterator[LastVial]:
        store, run = self.store, self.run
        if not is_configured(run):
            return
        if other := last_to_dose(store, run):
            yield last_vials.of_run(store, other, run.bench)
        asked = self.journal.vial_confirmed is not None
        if not asked and (checked := last_vials.of_check(store, run.bench, run.source)):
            yield checked

    def _has_changed(self, now: Picture, last: LastVial) -> bool:
        if last.stood_s > self.protocol.long_gap_s and self.journal.vial_confirmed is None:
            return False  # By now evaporation may have changed it as much as a swap would.
        then = load_reference(last.frame) if last.frame else None
        return then is not None and not same_vial(then.picture.pixels, now.pixels, now.box)
