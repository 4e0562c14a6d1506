"""Varied scenes for the detector, from photographs in which the vial may never move."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.solis.crops import shrunk
from solscreen.vision.solis.detector import GREY
from solscreen.vision.solis.samples import Sample

_WITHOUT_VIAL = 0.12
_SECOND_VIAL = 0.3
_CUT_TO_VIAL = 0.1


def random_scene(
    samples: Sequence[Sample], side: int, chance: Generator
) -> tuple[Pixels, list[Box]]:
    """A square with none, one or two vials, and their boxes."""
    scene = np.full((side, side, 3), GREY, np.uint8)
    first, second = (samples[index] for index in chance.integers(len(samples), size=2))
    kind = chance.random()
    boxes = []
    if kind < _WITHOUT_VIAL:
        _place_backdrop(scene, first, chance)
    else:
        cut = kind > 1 - _CUT_TO_VIAL
        photograph, box = _close_up(first, chance) if cut else (first.scene, first.box)
        boxes.append(_place(scene, photograph, box, chance))
        if chance.random() < _SECOND_VIAL:
            boxes += _place_beside(scene, boxes[0], *_close_up(second, chance), chance)
    gain = chance.uniform(0.6, 1.4) * chance.uniform(0.85, 1.15, 3)
    scene = np.asarray(cv2.transform(scene, np.diag(gain)))
    if chance.random() < 0.5:
        return scene[:, ::-1].copy(), [(side - x1, y0, side - x0, y1) for x0, y0, x1, y1 in boxes]
    return scene, boxes


def silhouette(box: Box, side: int) -> NDArray[np.uint8]:
    """Stands in for a drawn mask: from the side, a vial's body is its box with round corners."""
    x0, y0, x1, y1 = box
    radius = 0.15 * min(x1 - x0, y1 - y0)
    centres = np.arange(side) + 0.5
    across = centres - centres.clip(x0 + radius, x1 - radius)
    down = centres - centres.clip(y0 + radius, y1 - radius)
    return (np.hypot(across, down[:, None]) <= radius).astype(np.uint8)


def _close_up(sample: Sample, chance: Generator) -> tuple[Pixels, Box]:
    x0, y0, x1, y1 = sample.box
    margin, neck = (round(chance.uniform(0, most) * (x1 - x0)) for most in (0.25, 0.6))
    left, top = max(0, x0 - margin), max(0, y0 - neck)
    part = sample.scene[top : y1 + margin, left : x1 + margin]
    return part, (x0 - left, y0 - top, x1 - left, y1 - top)


def _place(scene: Pixels, photograph: Pixels, box: Box, chance: Generator) -> Box:
    """At any size and place at which the whole vial shows."""
    side = len(scene)
    fitted = side / max(photograph.shape[:2])
    largest = side / max(box[2] - box[0], box[3] - box[1])
    scale = min(largest, fitted * 2 ** chance.uniform(-0.8, 0.8))
    x0, y0, x1, y1 = (edge * scale for edge in box)
    left, top = (
        round(-low + chance.random() * (side - high + low)) for low, high in ((x0, x1), (y0, y1))
    )
    return _paste(scene, photograph, box, scale, left, top)


def _place_beside(
    scene: Pixels, other: Box, photograph: Pixels, box: Box, chance: Generator
) -> list[Box]:
    side = len(scene)
    scale = chance.uniform(0.7, 1.1) * (other[3] - other[1]) / (box[3] - box[1])
    width = round(photograph.shape[1] * scale)
    free = [*range(other[0] - width), *range(other[2], side - width)]
    top = round(other[3] - box[3] * scale)
    if not free or top + box[1] * scale < 0:
        return []
    return [_paste(scene, photograph, box, scale, int(chance.choice(free)), top)]


def _place_backdrop(scene: Pixels, sample: Sample, chance: Generator) -> None:
    """The photograph with the vial's columns taken out."""
    x0, _, x1, _ = sample.box
    backdrop = np.delete(sample.scene, slice(max(0, x0 - 2), x1 + 2), axis=1)
    if backdrop.size:
        scale = len(scene) / max(sample.scene.shape[:2]) * chance.uniform(1, 2)
        _paste(scene, backdrop, sample.box, scale, 0, 0)


def _paste(scene: Pixels, photograph: Pixels, box: Box, scale: float, left: int, top: int) -> Box:
    """Returns where the box lands."""
    side = len(scene)
    scaled = shrunk(photograph, max(1, round(scale * max(photograph.shape[:2]))))
    part = scaled[max(0, -top) : side - top, max(0, -left) : side - left]
    scene[max(0, top) :, max(0, left) :][: part.shape[0], : part.shape[1]] = part
    x0, y0, x1, y1 = (np.array(box) * scale + (left, top) * 2).round().clip(0, side).astype(int)
    return int(x0), int(y0), int(max(x1, x0 + 1)), int(max(y1, y0 + 1))
