"""Labelled photographs in memory, small enough to vary many times."""

from dataclasses import dataclass

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.default import views
from solscreen.vision.examples import Example, Label
from solscreen.vision.images import read_photo

_LONGEST_SIDE = 1280


@dataclass(frozen=True)
class Photograph:
    pixels: Pixels
    box: Box
    label: Label
    group: str

    @property
    def clear(self) -> bool:
        return self.label == "dissolved"


def photograph_of(example: Example) -> Photograph:
    """An example without a box is taken as already cut to the vial."""
    photo = read_photo(example.image.read_bytes())
    pixels, scale = photo.pixels, min(1.0, _LONGEST_SIDE / max(photo.width, photo.height))
    if scale < 1:
        size = round(photo.width * scale), round(photo.height * scale)
        pixels = views.cut(pixels, views.whole(pixels), size)
    box = example.box or (0, 0, photo.width, photo.height)
    x0, y0, x1, y1 = (round(edge * scale) for edge in box)
    return Photograph(pixels, (x0, y0, x1, y1), example.label, example.group)
