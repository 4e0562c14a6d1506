"""Judges a run's looks against its bench's references and its own earlier looks."""

from collections.abc import Sequence
from dataclasses import replace

from solscreen.errors import BadInput
from solscreen.runs.execution.frame_judge import FrameJudge, Reference, names_of
from solscreen.runs.execution.references import BenchReferences, kept, open_stored
from solscreen.titration.questions import Topic
from solscreen.titration.verdict import Box, State, Verdict, unusable
from solscreen.titration.vials import USUAL
from solscreen.vision import level
from solscreen.vision.backend import Picture
from solscreen.vision.bursts import with_motion
from solscreen.vision.region import Part, read_part
from solscreen.vision.surroundings import View, view_of
from solscreen_db import references
from solscreen_db.corrections import stored_frames
from solscreen_db.journal import Journal
from solscreen_db.references import Role
from solscreen_db.store import Store
from solscreen_db.tables import Frame, Run

_FROZEN = "the very same picture came before, so the camera may be frozen"


class RunJudge:
    def __init__(
        self,
        store: Store,
        frames: FrameJudge,
        run: Run,
        journal: Journal,
        region: Box | None,
        *,
        fixed_camera: bool,
    ) -> None:
        self.frames = frames
        vial = run.protocol.get("vial") or USUAL
        self.references = BenchReferences(store, run.bench, run.source, vial)
        self.watches = fixed_camera and frames.compares
        """Whether it follows the level and the motion too."""
        self._journal = journal
        self.region = region
        self._store, self._run_id, self._steering = store, run.id, journal.steering
        self._view: View | None = None
        self._earlier: list[Reference] = []
        self._dry: Picture | None = None
        self._answers = self._chemists_answers()
        if frames.compares:
            self._recall(store)

    def lacks(self, role: Role) -> bool:
        """For the scene of the latest look, or before the first look for any."""
        return self.frames.compares and all(each.role != role for each in self._matching())

    def judge_before_dosing(self, photographs: Sequence[bytes]) -> tuple[Verdict, Part | None]:
        """With the part that was judged, unless it is unusable."""
        is_fresh = not self._journal.history.steps
        name = self._dry_name if is_fresh else f"before resuming run {self._run_id}"
        used = self._matching() if self.frames.compares else []
        verdict = self.frames.judge_file(name, photographs, self.region, used)
        if verdict.state is State.UNUSABLE:
            return verdict, None
        part = read_part(photographs[0], self.region)
        if is_fresh:
            self._dry = kept(part, verdict.box)
        return verdict, part

    def judge_frame(
        self, frame: Frame, photographs: Sequence[bytes], burst: Sequence[bytes] = ()
    ) -> None:
        used: list[Reference] = []
        is_repeat = self._journal.has_judged(frame)
        if self.frames.compares and self._steering != self._journal.steering:
            self._recall(self._store)  # An earlier look may have been discarded.
        if self.frames.compares and not is_repeat:
            verdict, used = self._compare(frame, photographs[0], burst)
        else:
            verdict = self.frames.judge(photographs, self.region)
        if is_repeat and verdict.state is not State.UNUSABLE:
            verdict = unusable(_FROZEN)
        self._journal.add_verdict(frame, self.frames.model_id, verdict, names_of(used))

    def _compare(
        self, frame: Frame, photograph: bytes, burst: Sequence[bytes]
    ) -> tuple[Verdict, list[Reference]]:
        try:
            part = read_part(photograph, self.region)
        except BadInput as error:
            return unusable(str(error)), []
        used = self._matching() + self._earlier
        verdict = self.frames.judge_part(part, used)
        if verdict.state is not State.UNUSABLE:
            # Only the verdict's box says where the scene is, so a new scene is judged twice.
            self._view = view_of(part.photo, verdict.box)
            if (better := self._matching() + self._earlier) != used:
                used = better
                verdict = self.frames.judge_part(part, used)
        if verdict.state is State.UNUSABLE:
            return verdict, used
        look = kept(part, verdict.box)
        if self.watches:
            verdict = self._watch(verdict, look, burst)
        self._earlier = [*self._earlier[:1], Reference("earlier", frame.id, look)]
        return verdict, used

    def _watch(self, verdict: Verdict, look: Picture, burst: Sequence[bytes]) -> Verdict:
        steps = self._journal.history.steps
        last = self._earlier[-1].picture if self._earlier else None
        if self._dry:
            verdict = replace(verdict, rise=level.measure(look, self._dry, last))
        if not burst:
            return verdict
        in_this_step = any(sight.state is not State.UNUSABLE for sight in steps[-1].sights)
        return with_motion(verdict, burst, self.region, look, last if in_this_step else None)

    @property
    def _dry_name(self) -> str:
        return f"before dosing in run {self._run_id}"

    def _matching(self) -> list[Reference]:
        if (answers := self._chemists_answers()) != self._answers:
            self._answers = answers
            self.references.reload()
        return self.references.matching(self._view)

    def _chemists_answers(self) -> int:
        steps = self._journal.history.steps
        return sum(answer.topic is Topic.END_POINT for step in steps for answer in step.answers)

    def _recall(self, store: Store) -> None:
        """So that a run that is resumed judges as it would have."""
        self._earlier, self._steering = [], self._journal.steering
        judged = stored_frames(store, self._run_id)
        usable = [f.id for f in judged if f.state is not State.UNUSABLE and not f.discarded]
        ends = dict.fromkeys(usable[:1] + usable[-1:], "earlier")
        stored = references.stored(store, list(ends.items()))
        for each in stored:
            if part := open_stored(each):
                self._earlier.append(Reference("earlier", each.frame_id, kept(part, each.box)))
                self._view = view_of(part.photo, each.box)
        dry = references.frame_named(store, self._dry_name) if self.watches else None
        if dry and (part := open_stored(dry)):
            self._dry = kept(part, dry.box)
