"""Judges what `classify` is given, one photograph or frame at a time."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from solscreen.cli.classify_inputs import Shot, read_file
from solscreen.cli.classify_output import Judged
from solscreen.errors import BadInput
from solscreen.runs.execution.frame_judge import FrameJudge, Reference
from solscreen.titration.verdict import Box, Verdict, unusable
from solscreen.vision.backend import AnyBackend, Compares, Explains, JudgesEach, PairBackend
from solscreen.vision.boxes import reading_order
from solscreen.vision.explanations import PictureFolder, explained, vessels_numbered
from solscreen_db.references import Role

_NO_VESSEL = "no vessel found: check that one is in view and in focus"


def check_backend(
    backend: AnyBackend, name: str, *, checked: bool, references: bool, each: bool, explain: bool
) -> None:
    """That it can do what was asked."""
    if isinstance(backend, PairBackend) and not checked:
        raise BadInput(
            f"{name} needs the same flask on the checked background too: give --checked IMAGE."
        )
    if checked and not isinstance(backend, PairBackend):
        raise BadInput(f"The {name} backend judges one photograph, and takes no --checked.")
    if references and not isinstance(backend, Compares):
        raise BadInput(f"The {name} backend uses no references: leave out --blank and --solid.")
    if each and not isinstance(backend, JudgesEach):
        raise BadInput(f"The {name} backend judges one vessel: give --region in place of --each.")
    if explain and not each and not isinstance(backend, Explains):
        raise BadInput(f"The {name} backend cannot draw what it saw.")


def references_in(
    eye: FrameJudge, blanks: Sequence[Path], solids: Sequence[Path], region: Box | None
) -> list[Reference]:
    given: list[tuple[Role, Sequence[Path]]] = [("blank", blanks), ("solid", solids)]
    references, roles = [], dict[bytes, Role]()
    for role, files in given:
        for file in files:
            try:
                photograph = read_file(file)
                if roles.setdefault(photograph, role) != role:
                    raise BadInput("the same photograph was given as a blank")
                references.append(eye.reference(role, Shot(file).name, photograph, region))
            except BadInput as error:
                raise BadInput(f"--{role} {file} cannot be a reference: {error}.") from error
    return references


@dataclass(frozen=True)
class Judge:
    eye: FrameJudge
    references: Sequence[Reference]
    region: Box | None
    folder: PictureFolder | None

    def one(self, shot: Shot) -> Judged:
        if shot.fault:
            return self._unusable(shot, unusable(shot.fault))
        verdict = self.eye.judge_file(shot.name, shot.photographs, self.region, self.references)
        pictures, backend = None, self.eye.backend
        if self.folder and isinstance(backend, Explains):
            drawn = explained(backend, shot.photographs, self.region)
            pictures = self.folder.save(shot.stem, drawn)
        return Judged(shot, [(None, verdict)], pictures)

    def each(self, shot: Shot) -> Judged:
        if shot.fault:
            return self._unusable(shot, unusable(shot.fault))
        (photograph,) = shot.photographs
        verdicts = self.eye.judge_vessels(shot.name, photograph, self.region, self.references)
        found = [(verdict.box, verdict) for verdict in verdicts if verdict.box]
        if not found:
            return self._unusable(shot, verdicts[0] if verdicts else unusable(_NO_VESSEL))
        boxes, vessels = zip(*(found[n] for n in reading_order([b for b, _ in found])), strict=True)
        pictures = None
        if self.folder:
            pictures = self.folder.save(shot.stem, vessels_numbered(photograph, boxes))
        return Judged(shot, list(enumerate(vessels, start=1)), pictures)

    def _unusable(self, shot: Shot, verdict: Verdict) -> Judged:
        return Judged(shot, [(None, verdict)], [] if self.folder else None)
