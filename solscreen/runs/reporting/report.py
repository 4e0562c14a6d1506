"""What a caller says that it did, checked against what it was asked to do."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from solscreen.errors import BadInput, bad_field
from solscreen.titration.protocol import LONGEST_S
from solscreen.titration.questions import SKIP, Question, Topic
from solscreen.titration.verdict import REGION_RULE, Box, is_region
from solscreen.vision.images import suffix_of
from solscreen_db.tables import Action

BY_EYE = "judge"
"""A person's answer in place of a dose or a photograph, where the action allows it."""
WRONG_UNIT = 500
"""So many times what was asked for is taken to be in thousandths."""

_NEEDED = {
    "dose": "ml",
    "stir": "seconds",
    "set_temperature": "celsius",
    "photograph": "image",
    "ask": "answer",
}
_WITH_PHOTOGRAPH = ("region", "celsius")
_RANGES = {"ml": (0, 1000), "seconds": (0, 7 * LONGEST_S), "celsius": (-150, 350)}


@dataclass(frozen=True)
class Report:
    ml: float | None = None
    seconds: float | None = None
    celsius: float | None = None
    answer: str | None = None
    image: Sequence[bytes] | None = None
    region: Box | None = None
    """Where the vial is, if the photograph shows several."""

    def on(self, action: Action) -> dict[str, Any]:
        """In the form that is stored. Two reports that say the same have the same."""
        given = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) is not None}
        if action.asked.get("of") in ("blank", "solid") and "answer" in given:
            if given != {"answer": SKIP}:
                raise bad_field("answer", f"in place of an image, it can only be {SKIP}.")
            return given
        if action.asked.get("_by_eye") and given == {"answer": BY_EYE}:
            return given
        needed = _NEEDED[action.kind]
        allowed = (needed, *(_WITH_PHOTOGRAPH if action.kind == "photograph" else ()))
        which = f"action {action.number}, which is `{action.kind}`"
        if stray := [name for name in given if name not in allowed]:
            raise bad_field(stray[0], f"does not belong to {which}. Report its {needed}.")
        if needed not in given:
            raise bad_field(needed, f"is missing for {which}.")
        for name, (least, most) in _RANGES.items():
            if name in given and not least <= given[name] <= most:
                raise bad_field(name, f"{given[name]:g} is not between {least} and {most:g}.")
        if self.ml is not None and self.ml >= WRONG_UNIT * (asked_ml := action.asked["ml"]):
            raise bad_field("ml", f"{asked_ml:g} mL was asked for. Is {self.ml:g} in µL?")
        if self.region is not None:
            if not is_region(self.region):
                raise bad_field("region", f"is {REGION_RULE}.")
            given["region"] = list(self.region)
        if self.answer is not None:
            given["answer"] = _read_answer(action, self.answer)
        if self.image is not None:
            given["image"] = _read_images(action, self.image)
        return given


def _read_answer(action: Action, typed: str) -> str:
    asked = action.asked
    question = Question(
        Topic(asked["topic"]), "", tuple(asked["choices"]), asked["unit"], asked["most"]
    )
    try:
        return question.read(typed)
    except BadInput as error:
        raise bad_field("answer", str(error)) from None


def _read_images(action: Action, images: Sequence[bytes]) -> list[str]:
    if len(images) != (frames := action.asked["frames"]):
        raise bad_field("image", f"action {action.number} asks for {frames}, not {len(images)}.")
    if not all(map(suffix_of, images)):
        raise bad_field("image", "is not an image file.")
    return [hashlib.sha256(image).hexdigest() for image in images]
