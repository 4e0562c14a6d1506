"""A backend whose every verdict is kept, with the references that it was given."""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from solscreen.errors import BadInput
from solscreen.titration.verdict import TOO_LITTLE_LIQUID, Box, State, Verdict
from solscreen.vision.backend import (
    AnyBackend,
    Compares,
    JudgesEach,
    PairBackend,
    Picture,
    References,
)
from solscreen.vision.images import suffix_of
from solscreen.vision.judging import judge_each, judge_image, judge_part
from solscreen.vision.location import without_location
from solscreen.vision.region import Part, read_part
from solscreen_db import frames
from solscreen_db.frames import ImageFile
from solscreen_db.references import Role
from solscreen_db.store import Store

_LEAST_GAP = 0.5
"""In log odds of dissolved: more than two photographs of one vial differ by."""

_one_at_a_time = threading.Lock()
"""Runs share a loaded backend, which need not be safe for threads."""


@dataclass(frozen=True)
class Reference:
    role: Role
    frame_id: int
    picture: Picture


def for_backend(references: Sequence[Reference]) -> References:
    return References(
        *(
            [each.picture for each in references if each.role == role]
            for role in ("blank", "solid", "earlier")
        )
    )


def names_of(references: Sequence[Reference]) -> list[tuple[int, str]]:
    return [(each.frame_id, each.role) for each in references]


class FrameJudge:
    def __init__(self, store: Store, backend: AnyBackend, *, keeps_location: bool = True) -> None:
        """A run's photograph is evidence, and is kept as it came. Any other need not be."""
        self._store = store
        self._keeps_location = keeps_location
        self.backend = backend
        self.needs_backgrounds = isinstance(backend, PairBackend)
        self.compares = isinstance(backend, Compares)
        model = backend.model
        self.model_id = frames.add_model(store, model.backend, model.version, model.card)

    def judge(
        self, photographs: Sequence[bytes], region: Box | None, references: Sequence[Reference] = ()
    ) -> Verdict:
        with _one_at_a_time:
            given = for_backend(references)
            return judge_image(self.backend, *photographs, region=region, references=given)

    def judge_part(self, part: Part, references: Sequence[Reference]) -> Verdict:
        with _one_at_a_time:
            return judge_part(self.backend, part, references=for_backend(references))

    def judge_file(
        self,
        name: str,
        photographs: Sequence[bytes],
        region: Box | None = None,
        references: Sequence[Reference] = (),
    ) -> Verdict:
        """For a look outside any run."""
        return self.judge_and_keep(name, photographs, region, references)[1]

    def judge_and_keep(
        self,
        name: str,
        photographs: Sequence[bytes],
        region: Box | None = None,
        references: Sequence[Reference] = (),
    ) -> tuple[int | None, Verdict]:
        """With the frame's id. A file that is no image is not kept."""
        verdict = self.judge(photographs, region, references)
        return self._keep(name, photographs, region, [verdict], references), verdict

    def judge_vessels(
        self,
        name: str,
        photograph: bytes,
        region: Box | None = None,
        references: Sequence[Reference] = (),
    ) -> list[Verdict]:
        assert isinstance(self.backend, JudgesEach)
        with _one_at_a_time:
            given = for_backend(references)
            verdicts = judge_each(self.backend, photograph, region=region, references=given)
        self._keep(name, [photograph], region, verdicts, references)
        return verdicts

    def reference(
        self, role: Role, name: str, photograph: bytes, region: Box | None = None
    ) -> Reference:
        """Raises BadInput with the reason, if the photograph cannot serve."""
        frame_id, verdict = self.judge_and_keep(name, [photograph], region)
        if (fault := reference_fault(role, verdict)) or frame_id is None:
            raise BadInput(fault or "it is not an image that can be kept")
        return Reference(role, frame_id, read_part(photograph, region).picture(verdict.box))

    def _keep(
        self,
        name: str,
        photographs: Sequence[bytes],
        region: Box | None,
        verdicts: Sequence[Verdict],
        references: Sequence[Reference],
    ) -> int | None:
        if not self._keeps_location:
            photographs = [without_location(each) for each in photographs]
        if not all(map(suffix_of, photographs)):
            return None
        frame = frames.add_frame(self._store, *image_files(photographs), name=name, region=region)
        used = names_of(references) if self.compares else []
        for verdict in verdicts:
            frames.add_verdict(self._store, frame.id, self.model_id, verdict, used)
        return frame.id


def reference_fault(role: Role, verdict: Verdict) -> str | None:
    """Why a photograph with this verdict cannot be a reference."""
    if verdict.state is State.UNUSABLE:
        return verdict.reason or "it cannot be judged"
    if role == "blank" and verdict.reason == TOO_LITTLE_LIQUID:
        return "it shows too little liquid for a blank"
    return None


def are_distinct(blank: float | None, solid: float | None) -> bool:
    """By each one's chance of being dissolved, as judged with no reference."""
    return blank is None or solid is None or _log_odds(blank) - _log_odds(solid) >= _LEAST_GAP


def _log_odds(chance: float) -> float:
    return math.log((chance + 1e-9) / (1 - chance + 1e-9))


def image_files(photographs: Sequence[bytes]) -> list[ImageFile]:
    return [ImageFile(data, suffix_of(data) or ".bin") for data in photographs]
