"""A caller's photographs: which to ask for beside the method's, and what follows from each."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal, cast

from solscreen.runs.execution.frame_judge import (
    FrameJudge,
    are_distinct,
    image_files,
    reference_fault,
)
from solscreen.runs.execution.run_judge import RunJudge
from solscreen.runs.execution.vial_check import OVERFLOW, holds_liquid
from solscreen.runs.models import backend_of
from solscreen.titration import actions as asks
from solscreen.titration.questions import CONTINUE, NO, STOP, YES, Question, Topic
from solscreen.titration.verdict import Box, State
from solscreen.vision.bursts import STIRRING_FRAMES
from solscreen_db import frames, references
from solscreen_db.frame_records import image_file
from solscreen_db.journal import Journal
from solscreen_db.references import Role
from solscreen_db.store import Store
from solscreen_db.tables import Action, Run

_MOST_BLANKS = 3
"""In one run. Light that keeps changing must not make it ask at every step."""


class Photographs:
    def __init__(self, store: Store, run: Run, journal: Journal, actions: Sequence[Action]) -> None:
        self._store, self._run, self._journal, self._actions = store, run, journal, actions
        self._by_program = run.reported_by == "program"

    def before(self, due: asks.Action) -> asks.Action:
        """A photograph that must come first, or else what is due."""
        last = self._actions[-1] if self._actions else None
        has_begun = self._journal.has_dosed
        if not has_begun or (last and last.kind == "photograph" and not last.asked["stirring"]):
            if role := self._reference_wanted():
                return asks.Photograph(role)
            if self._by_program and not (has_begun or self._of("sample")):
                return asks.Photograph()  # Of the dry vial.
        filmed = isinstance(due, asks.Stir) and due.filmed and self._run.setup.get("fixed_camera")
        if filmed and last and last.kind != "stir" and not last.asked.get("stirring"):
            return asks.Photograph(frames=STIRRING_FRAMES, stirring=True)
        return due

    def book(self, action: Action, celsius: float | None) -> Question | None:
        """Returns any doubt that the caller must settle."""
        reported = action.reported or {}
        if "image" not in reported or action.asked["stirring"]:
            return None
        photographs = self._read(action)
        self._judge.region = cast(Box | None, tuple(reported.get("region", ())) or None)
        if action.asked["of"] != "sample":
            return self._book_reference(action.asked["of"], photographs)
        if not self._journal.history.steps:
            return self._book_dry_vial(photographs)
        if frames.judged_since(self._store, self._run.id, action.sequence):
            self._journal.history.unseen_stir_s = 0.0
            return None
        burst = self._burst_before(action)
        frame = self._journal.add_frame(
            image_files(photographs), celsius, 0, self._judge.region, image_files(burst)
        )
        self._judge.judge_frame(frame, photographs, burst)
        return None

    def book_answer(self, action: Action, answer: str) -> None:
        if action.asked["topic"] == Topic.BLANK and answer == YES:
            self._keep("blank", self._latest_blank())

    @cached_property
    def _judge(self) -> RunJudge:
        """Not before it is needed: most reports have no photograph."""
        run = self._run
        fixed = bool(run.setup.get("fixed_camera"))
        judge = FrameJudge(self._store, backend_of(run))
        return RunJudge(self._store, judge, run, self._journal, None, fixed_camera=fixed)

    def _of(self, what: str) -> list[Action]:
        return [each for each in self._actions if each.asked.get("of") == what]

    def _reference_wanted(self) -> Literal["blank", "solid"] | None:
        blanks, solids = self._of("blank"), self._of("solid")
        declined = any("answer" in (each.reported or {}) for each in blanks)
        if declined or not self._judge.frames.compares:
            return None
        if self._judge.lacks("blank"):
            return "blank" if len(blanks) < _MOST_BLANKS else None
        is_unchecked = blanks and not (solids and solids[-1].number > blanks[-1].number)
        wanted = self._by_program and is_unchecked and not self._journal.has_dosed
        return "solid" if wanted and self._judge.lacks("solid") else None

    def _book_reference(self, role: Role, photographs: list[bytes]) -> Question | None:
        judge = self._judge
        name = references.name_in_run(role, self._run.id)
        frame_id, verdict = judge.frames.judge_and_keep(name, photographs, judge.region)
        if frame_id is None or (fault := reference_fault(role, verdict)):
            return _going_on(
                f"That {role} cannot be used: {fault if frame_id else verdict.reason}."
            )
        if role == "solid":
            blank = self._latest_blank()
            if not are_distinct(frames.chance_dissolved(self._store, blank), verdict.p_dissolved):
                self._keep("blank", blank, accepted=False)
                return _going_on(
                    "The blank looks no clearer than the vial with solid, so neither is kept. "
                    "Were they swapped?"
                )
        elif verdict.state is State.UNDISSOLVED:
            # A blank with solid in it would teach the backend to overlook solid.
            text = "That seems to show solid or haze. Was it of the blank, and is the blank clear?"
            # A program may give the first choice without looking.
            return Question(Topic.BLANK, text, (NO, YES) if self._by_program else (YES, NO))
        self._keep(role, frame_id)
        return None

    def _book_dry_vial(self, photographs: list[bytes]) -> Question | None:
        verdict, part = self._judge.judge_before_dosing(photographs)
        if part is None:
            return _going_on(f"The photograph of the dry vial cannot be used: {verdict.reason}.")
        wet = holds_liquid(verdict)
        return Question(Topic.DEVICE, f"{wet} {OVERFLOW}", (CONTINUE, STOP)) if wet else None

    def _latest_blank(self) -> int:
        blank = references.frame_named(self._store, references.name_in_run("blank", self._run.id))
        assert blank
        return blank.frame_id

    def _keep(self, role: Role, frame_id: int, *, accepted: bool = True) -> None:
        run = self._run
        references.add_shown(self._store, frame_id, run.bench, run.source, role, accepted=accepted)
        self._judge.references.reload()

    def _burst_before(self, action: Action) -> list[bytes]:
        before = (each for each in self._actions[action.number - 2 :: -1] if each.kind != "stir")
        last = next(before, None)
        return self._read(last) if last and last.asked.get("stirring") else []

    def _read(self, action: Action) -> list[bytes]:
        files = (image_file(self._store, sha256) for sha256 in (action.reported or {})["image"])
        return [file.read_bytes() for file in files if file]


def _going_on(fault: str) -> Question:
    return Question(Topic.DEVICE, f"{fault} Continue, or stop.", (CONTINUE, STOP))
