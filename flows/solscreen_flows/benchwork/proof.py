"""The record that a model has told a blank from a vial with solid on one bench."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from solscreen.bench.config import BenchConfig
from solscreen.files import write_atomically
from solscreen.titration.verdict import Box
from solscreen.vision.backend import ModelInfo
from solscreen.vision.images import read_photo

Reference = Literal["blank", "solid"]
REFERENCES: tuple[Reference, ...] = get_args(Reference)

_SHIFT = 0.5
"""In widths of the vial. One that is put back by hand stays well within this."""
_ZOOM = 1.25
_LIGHT = 1.3
_TINT = 1.2
_NOISE_FLOOR = 10


class View(BaseModel):
    """Where the vial stood and how the scene was lit, whatever the vial held."""

    size: tuple[int, int]
    box: Box
    surroundings: tuple[float, float, float]
    """The mean red, green and blue around the vial."""

    def drift_from(self, then: "View") -> Iterator[str]:
        if self.size != then.size:
            yield "the picture has another size"
        else:
            (x, y, width), (x_then, y_then, width_then) = _foot(self.box), _foot(then.box)
            if np.hypot(x - x_then, y - y_then) > _SHIFT * width_then:
                yield "the vial stands elsewhere in the picture"
            if not 1 / _ZOOM <= width / width_then <= _ZOOM:
                yield f"the vial looks {'larger' if width > width_then else 'smaller'}"
        gain = np.add(self.surroundings, _NOISE_FLOOR) / np.add(then.surroundings, _NOISE_FLOOR)
        if not 1 / _LIGHT <= gain.mean() <= _LIGHT:
            yield f"the light is {'brighter' if gain.mean() > 1 else 'dimmer'}"
        elif gain.max() / gain.min() > _TINT:
            yield "the light has another colour"


def view_of(photograph: bytes, box: Box | None) -> View:
    photo = read_photo(photograph)
    around = np.ones(photo.pixels.shape[:2], bool)
    if box:
        x0, y0, x1, y1 = (round(edge * photo.pixels.shape[1] / photo.width) for edge in box)
        reach = x1 - x0
        around[:] = False
        around[max(0, y0 - reach) : y1 + reach, max(0, x0 - reach) : x1 + reach] = True
        around[y0:y1, x0:x1] = False
    pixels = photo.pixels[around] if around.any() else photo.pixels.reshape(-1, 3)
    return View(
        size=(photo.width, photo.height),
        box=box or (0, 0, photo.width, photo.height),
        surroundings=pixels.mean(axis=0).round(1).tolist(),
    )


def _foot(box: Box) -> tuple[float, float, float]:
    """The middle of the vial's floor, and its width."""
    return (box[0] + box[2]) / 2, box[3], max(1, box[2] - box[0])


class Proof(BaseModel):
    model_version: str
    passed: dict[Reference, View] = Field(default_factory=dict)

    @property
    def missing(self) -> list[Reference]:
        return [reference for reference in REFERENCES if reference not in self.passed]

    def drift(self, now: View) -> str | None:
        """What has changed since, in words that stay the same from one photograph to the next."""
        changes = [list(now.drift_from(then)) for then in self.passed.values()]
        fewest: list[str] = min(changes, key=len, default=[])
        return " and ".join(fewest) or None

    def note(self, reference: Reference, view: View | None) -> None:
        """None for a vial that was misjudged. Both must have been seen in the same light."""
        self.passed.pop(reference, None)
        if view:
            if self.drift(view):
                self.passed.clear()
            self.passed[reference] = view


def needs_proof(bench: BenchConfig) -> bool:
    return bench.unattended and not bench.settings.emulated


def read_proof(state_dir: Path, model: ModelInfo) -> Proof:
    """A damaged record, or one of another model, proves nothing."""
    try:
        proof = Proof.model_validate_json(_file(state_dir, model).read_bytes())
    except (OSError, ValidationError):
        proof = None
    if proof is None or proof.model_version != model.version:
        return Proof(model_version=model.version)
    return proof


def write_proof(state_dir: Path, model: ModelInfo, proof: Proof) -> None:
    write_atomically(_file(state_dir, model), proof.model_dump_json().encode())


def _file(state_dir: Path, model: ModelInfo) -> Path:
    return state_dir / f"proof.{model.backend}.json"
