"""Particle amount analysis: the pixels of fine grains, and those of clumps."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.vision.assnet.region import SIZE, Grey, Mask, disc

SEARCHED = 0.85
"""This share of the radius. Beyond it, drops and ripples at the rim look like grains."""
_BLOCK, _BELOW_MEAN = 151, 10
_COARSE = 4
"""The local mean and the clumps are smooth, so they are worked out this many times smaller."""
_CLUMP_CONTRAST = 14


def _gabor(angle: float) -> NDArray[Any]:
    """Its answer to a dark stripe 20 px wide is about the stripe's depth; to a slope, nothing."""
    wave = cv2.getGaborKernel((15, 15), 2.5, angle, 10, 1, 0)
    bell = cv2.getGaborKernel((15, 15), 2.5, angle, 1e9, 1, 0)
    wave -= bell * wave.sum() / bell.sum()
    return -wave / wave.clip(0).sum()


_GABOR_BANK = [_gabor(angle) for angle in np.radians([0, 45, 90, 135])]


@dataclass(frozen=True)
class Particles:
    fine: Mask
    clumps: Mask

    @property
    def count(self) -> int:
        """In pixels; one that is in both masks counts once."""
        return int(np.count_nonzero(self.fine | self.clumps))


def particles(white: Grey) -> Particles:
    coarse = _without_glints(_coarse(white))
    mean = _local_mean(coarse)
    fine = (white < _full(mean) - _BELOW_MEAN) & disc(SEARCHED)
    return Particles(fine, _clumps(coarse, mean))


def _without_glints(coarse: NDArray[Any]) -> NDArray[Any]:
    """Beside a mirrored lamp, plain liquid would count as dark."""
    around = cv2.medianBlur(cv2.convertScaleAbs(coarse), 21)
    return np.minimum(coarse, around + np.float32(_BELOW_MEAN / 2))


def _local_mean(coarse: NDArray[Any]) -> NDArray[Any]:
    """Adaptive thresholding's Gaussian mean, taken over the liquid alone.

    The bright screen around a coloured liquid would otherwise turn its whole rim into grains.
    """
    sigma = (0.3 * ((_BLOCK - 1) / 2 - 1) + 0.8) / _COARSE  # OpenCV's rule for a block's sigma.
    inside = _coarse(disc(SEARCHED))
    total, weight = (cv2.GaussianBlur(layer, (0, 0), sigma) for layer in (coarse * inside, inside))
    return total / weight.clip(1e-6)


def _clumps(coarse: NDArray[Any], mean: NDArray[Any]) -> Mask:
    """The filter answers just inside a clump's edge, so each outline is filled."""
    answer = np.max([cv2.filter2D(coarse, -1, kernel) for kernel in _GABOR_BANK], axis=0)
    answer *= coarse < mean  # Not where a strong colour fades towards the rim.
    edges = ((_full(answer) > _CLUMP_CONTRAST) & disc(SEARCHED)).astype(np.uint8)
    outlines, _ = cv2.findContours(edges, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(edges, outlines, -1, (1,), cv2.FILLED).astype(bool)


def _coarse(layer: NDArray[Any]) -> NDArray[Any]:
    side = SIZE // _COARSE
    return cv2.resize(layer.astype(np.float32), (side, side), interpolation=cv2.INTER_AREA)


def _full(layer: NDArray[Any]) -> NDArray[Any]:
    return cv2.resize(layer, (SIZE, SIZE), interpolation=cv2.INTER_LINEAR)
