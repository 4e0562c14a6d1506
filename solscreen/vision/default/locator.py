"""Finds the vessels in a photograph: a wide look for candidates, then a close look at each."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray
from torch import Tensor

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.boxes import Region, area, overlap, shared_area, stands_beside
from solscreen.vision.default import views
from solscreen.vision.default.backbone import Backbone
from solscreen.vision.default.heads import LOCATOR_BLOCKS, LocatorHead, signature

CLOSE_PATCHES = 200
_MOST_CANDIDATES = 3
_WORTH_A_LOOK = 0.25
_SURE = 0.72
_LEAST_LIKENESS = 0.5
_LOOKALIKE_GAP = 0.15
"""A motor or a steel can may pass for a vessel, but not beside a real one."""
_FINE = 8
"""Edges are placed to this fraction of a patch."""


@dataclass(frozen=True)
class Sighting:
    region: Region
    score: float
    likeness: float
    signature: Tensor

    @property
    def area(self) -> float:
        return area(self.region)

    @property
    def box(self) -> Box:
        x0, y0, x1, y1 = (round(edge) for edge in self.region)
        return x0, y0, x1, y1


def wide_patches(pixels: Pixels) -> int:
    return int(np.clip(pixels.shape[0] * pixels.shape[1] / 200, CLOSE_PATCHES, 600))


class Locator:
    def __init__(self, backbone: Backbone, head: LocatorHead) -> None:
        self._backbone = backbone
        self._head = head

    def find(self, pixels: Pixels) -> list[Sighting]:
        """The vessels in the foreground, largest first."""
        candidates = self._look(pixels, views.whole(pixels), wide_patches(pixels), _WORTH_A_LOOK)
        candidates.sort(key=lambda seen: -seen.area * (seen.score * seen.likeness) ** 4)
        sightings = [
            sighting
            for candidate in candidates[:_MOST_CANDIDATES]
            if candidate.likeness >= _LEAST_LIKENESS / 2
            for sighting in self._look_closely(pixels, candidate)
            if sighting.score >= _SURE and sighting.likeness >= _LEAST_LIKENESS
        ]
        best = max((sighting.likeness for sighting in sightings), default=0)
        sightings = [seen for seen in sightings if seen.likeness >= best - _LOOKALIKE_GAP]
        vessels: list[Sighting] = []
        for sighting in sorted(sightings, key=lambda seen: -seen.area):
            if all(stands_beside(sighting.region, vessel.region) for vessel in vessels):
                vessels.append(sighting)
        return vessels

    def _look_closely(self, pixels: Pixels, candidate: Sighting) -> list[Sighting]:
        """Looks again while the box still moves, as it does on a small or half-seen vessel."""
        region = candidate.region
        for _ in range(3):
            seen = self._look(pixels, views.around(region, pixels, 0.3), CLOSE_PATCHES, 0.5)
            if not seen:
                break
            shared = [shared_area(sighting.region, region) for sighting in seen]
            before, region = region, seen[int(np.argmax(shared))].region
            if overlap(before, region) > 0.7:
                break
        return seen

    def _look(self, pixels: Pixels, region: Region, patches: int, least: float) -> list[Sighting]:
        view = views.overview(pixels, region, patches)
        grid = self._backbone.patches([view], LOCATOR_BLOCKS)[0]
        maps = self._head(grid).sigmoid().numpy()
        fine = np.asarray(cv2.resize(maps, None, fx=_FINE, fy=_FINE), np.float32)
        left, top, right, bottom = region
        step_x, step_y = (right - left) / fine.shape[1], (bottom - top) / fine.shape[0]
        sightings = []
        for x0, y0, x1, y1 in boxes_in(fine[..., 0], fine[..., 1], least):
            place = left + x0 * step_x, top + y0 * step_y, left + x1 * step_x, top + y1 * step_y
            score = float(fine[y0:y1, x0:x1, 0].mean())
            kind = signature(grid[_patches(y0, y1), _patches(x0, x1)].flatten(0, 1))
            sightings.append(Sighting(place, score, self._head.likeness(kind), kind))
        return sightings


def boxes_in(body: NDArray[np.float32], middle: NDArray[np.float32], least: float) -> list[Box]:
    """One box for each patch of `middle`, grown over `body`. Vessels that touch stay apart."""
    count, labels, stats, _ = cv2.connectedComponentsWithStats(
        (np.minimum(body, middle) > least).astype(np.uint8)
    )
    boxes = []
    for label in range(1, count):
        x, y, width, height, _ = stats[label].tolist()
        rows, columns = slice(y, y + height), slice(x, x + width)
        edge = 0.5 * float(body[labels == label].mean())
        x0, x1 = _run(body[rows].mean(0) > edge, x + width // 2)
        y0, y1 = _run(body[:, columns].mean(1) > edge, y + height // 2)
        reach = round(0.9 * width) + _FINE // 2
        x0, x1 = max(x0, x - reach), min(x1, x + width + reach)
        if x1 > x0 and y1 > y0:
            boxes.append((x0, y0, x1, y1))
    return boxes


def _patches(start: int, end: int) -> slice:
    """Those that lie mostly between two fine steps; at least one."""
    first = min(round(start / _FINE), (end - 1) // _FINE)
    return slice(first, max(first + 1, round(end / _FINE)))


def _run(inside: NDArray[np.bool_], at: int) -> tuple[int, int]:
    """The stretch of True around `at`."""
    gaps = np.flatnonzero(~inside)
    return int(gaps[gaps <= at].max(initial=-1)) + 1, int(gaps[gaps >= at].min(initial=len(inside)))
