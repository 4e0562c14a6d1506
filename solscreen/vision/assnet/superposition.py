"""Superposition analysis: how much of the checked background shows through the liquid."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.vision.assnet.region import RADIUS, SIZE, Grey, Mask, disc

_BLOCK = 31
_LINE_SHARE = 0.6
"""A line is darker than this share of its block's mean. A share suits coloured liquids too."""
_SUPPRESSED_PX = 25
_PREDICTED_PX = 4
_MOST_SLANT = np.radians(12)
"""Segments that run further aslant of the grid are grains that happen to line up."""


@dataclass(frozen=True)
class Superposition:
    detected: Mask
    predicted: Mask
    """The nine central squares; empty where too few lines show to place them."""

    @property
    def ratio(self) -> float:
        both = np.count_nonzero(self.detected & self.predicted)
        return float(both / (np.count_nonzero(self.predicted) or 1))


def superposition(checked: Grey) -> Superposition:
    segments = _segments(checked)
    steps = (segments[:, 2:] - segments[:, :2]) @ np.array([1, 1j])
    # Four times the angle is the same for a grid's rows and its columns, however it lies.
    turn = np.angle(np.sum(abs(steps) * np.exp(4j * np.angle(steps)))) / 4
    along = np.cos(4 * (np.angle(steps) - turn)) > np.cos(4 * _MOST_SLANT)
    detected = _pattern(segments[along])

    upright = _turned(detected, turn)
    rows, columns = _central_lines(upright.sum(axis=1)), _central_lines(upright.sum(axis=0))
    predicted = np.zeros_like(detected)
    if len(rows) == len(columns) == 4:
        half = _PREDICTED_PX // 2
        for y in rows:
            predicted[y - half : y + half, columns[0] : columns[-1]] = 1
        for x in columns:
            predicted[rows[0] : rows[-1], x - half : x + half] = 1
    return Superposition(detected.astype(bool), _turned(predicted, -turn).astype(bool))


def _segments(checked: Grey) -> NDArray[Any]:
    dark = cv2.compare(
        checked,
        cv2.convertScaleAbs(cv2.blur(checked, (_BLOCK,) * 2), alpha=_LINE_SHARE),
        cv2.CMP_LT,
    )
    # Thickened, since the transform loses an edge that strays by one pixel, as refracted ones do.
    edges = cv2.dilate(cv2.Canny(dark, 100, 200), np.ones((2, 2))) * disc(0.9)
    segments = cv2.HoughLinesP(edges, 1, np.pi / 180, 20, minLineLength=30, maxLineGap=2)
    return np.empty((0, 4), int) if segments is None else segments.reshape(-1, 4)


def _pattern(segments: NDArray[Any]) -> Grey:
    lines = np.zeros((SIZE, SIZE), np.uint8)
    for x0, y0, x1, y1 in segments.tolist():
        cv2.line(lines, (x0, y0), (x1, y1), (1,))
    return cv2.morphologyEx(cv2.dilate(lines, np.ones((5, 5))), cv2.MORPH_CLOSE, np.ones((11, 11)))


def _turned(mask: Grey, radians: float) -> Grey:
    turning = cv2.getRotationMatrix2D((RADIUS, RADIUS), float(np.degrees(radians)), 1)
    return cv2.warpAffine(mask, turning, (SIZE, SIZE), flags=cv2.INTER_NEAREST)


def _central_lines(counts: NDArray[Any]) -> list[int]:
    """Of the six strongest lines, the four nearest the centre."""
    # Smoothed, so that the peak of a thick line lies in its middle.
    strength = np.convolve(counts, np.hanning(15), "same")
    lines: list[int] = []
    while len(lines) < 6 and strength.any():
        lines.append(at := int(strength.argmax()))
        strength[max(0, at - _SUPPRESSED_PX) : at + _SUPPRESSED_PX + 1] = 0
    return sorted(sorted(lines, key=lambda at: abs(at - RADIUS))[:4])
