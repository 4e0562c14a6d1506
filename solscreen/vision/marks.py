"""Marks on a photograph, to show what a backend found."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import NDArray

from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels

Colour = tuple[int, int, int]

GREEN, RED, BLUE = (0, 220, 0), (255, 40, 40), (40, 120, 255)


def outlined(pixels: Pixels, boxes: Iterable[Box]) -> Pixels:
    picture = pixels.copy()
    for box in boxes:
        cv2.rectangle(picture, box[:2], box[2:], GREEN, max(2, min(pixels.shape[:2]) // 250))
    return picture


def tinted(pixels: Pixels, shares: NDArray[np.float32], colour: Colour) -> Pixels:
    """`shares`, from 0 to 1, are stretched over the picture."""
    share = cv2.resize(shares, pixels.shape[1::-1])
    return np.asarray(cv2.blendLinear(np.full_like(pixels, colour), pixels, share, 1 - share))
