"""What the nine features cannot see. Each doubt turns `dissolved` into `unsure`."""

import numpy as np

from solscreen.vision.assnet.flask import Flask
from solscreen.vision.assnet.region import Mask, clearest_channel, disc
from solscreen.vision.backend import Pixels

CLEAR_HAZE = 0.25
"""Real clear solutions reach 0.19, since they also mirror the room."""
_LEAST_RADIUS_PX = 75
_MOST_BLOWN = 0.5


def doubt(flask: Flask) -> str | None:
    if not flask.circle.wet:
        return "the flask may be empty: the circle looks like bare glass"
    if flask.circle.radius < _LEAST_RADIUS_PX:
        return "the liquid spans too few pixels to rule out grains: move the camera closer"
    if np.mean(flask.white[disc(0.8)].min(axis=1) >= 252) > _MOST_BLOWN:
        return "overexposed, which hides grains: dim the screen or shorten the exposure"
    if haze(flask.checked) > CLEAR_HAZE:
        return "the grid is fainter through the liquid than beside it, as in a slight haze"
    return None


def haze(checked: Pixels) -> float:
    """The share of the grid's contrast that the middle of the liquid takes away."""
    brightness = clearest_channel(checked)

    def contrast(where: Mask) -> float:
        line, paper = np.percentile(brightness[where], [2, 60])
        return float(1 - line / max(paper, 1))

    return float(np.clip(1 - contrast(disc(0.45)) / max(contrast(~disc(0.85)), 0.01), 0, 1))
