"""From two photographs to the liquid in each, or the reason why they cannot be used."""

from dataclasses import dataclass

import cv2
import numpy as np

from solscreen.errors import BadInput
from solscreen.vision.assnet.circle import Circle, find_circle, shrunk
from solscreen.vision.assnet.region import clearest_channel, cut, disc
from solscreen.vision.backend import Pixels

_LEAST_SIDE_PX = 120
_MOST_ASPECT = 4
_DARK = 50
_LEAST_SQUARES = 20
_MOST_BLUR_PX = 3.4


class Unusable(BadInput):
    """Its message is a verdict's reason."""


@dataclass(frozen=True)
class Flask:
    circle: Circle
    white: Pixels
    checked: Pixels
    """The circle's square in each photograph, at the paper's scale."""


def find_flask(white: Pixels, checked: Pixels) -> Flask:
    """The circle is found on white, where no lines hide it, and serves both photographs."""
    height, width = white.shape[:2]
    if white.shape != checked.shape:
        raise Unusable("the white and the checked photograph differ in size")
    if min(height, width) < max(_LEAST_SIDE_PX, max(height, width) / _MOST_ASPECT):
        raise Unusable(f"{width} × {height} pixels is too small or narrow to show a flask")
    small = [shrunk(pixels, 480).max(axis=2) for pixels in (white, checked)]
    for name, brightness in zip(("white", "checked"), small, strict=True):
        if np.percentile(brightness, 90) < _DARK:
            raise Unusable(f"the {name} photograph is too dark: wake the screen and turn it up")
    white_has_grid, checked_has_grid = (_squares(each) >= _LEAST_SQUARES for each in small)
    if white_has_grid and checked_has_grid:
        raise Unusable("both photographs show the checked background: the first must be on white")
    if white_has_grid:
        raise Unusable("the white and the checked photograph are swapped")
    if (circle := find_circle(white)) is None:
        raise Unusable(
            "no flask with liquid in view: centre it over the screen, and see that it is not empty"
        )
    if not checked_has_grid:
        raise Unusable("the checked photograph shows no grid: is it on the white background too?")
    flask = Flask(circle, cut(white, circle), cut(checked, circle))
    if _blur_px(flask.checked) > _MOST_BLUR_PX:
        raise Unusable("blurred: focus the camera on the bottom of the flask")
    return flask


def _squares(brightness: Pixels) -> int:
    """How many bright, solid patches of one size the dark lines cut the picture into."""
    bright = cv2.adaptiveThreshold(
        cv2.blur(brightness, (2, 2)), 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY, 21, 2
    )
    areas = []
    for outline in cv2.findContours(bright, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        # A negative area is the outside of a bright patch, not the rim of a hole in one.
        if (area := -cv2.contourArea(outline, oriented=True)) > 36:
            short, long = sorted(cv2.minAreaRect(outline)[1])
            if short > 0.7 * long and area > 0.8 * short * long:
                areas.append(area)
    return int(np.sum(abs(np.log(np.divide(areas, np.median(areas)))) < 0.5)) if areas else 0


def _blur_px(checked: Pixels) -> float:
    """The spread of the grid's lines: a known blur flattens a sharp one more than a soft one."""
    extra = 2.0
    sharp = cv2.GaussianBlur(clearest_channel(checked).astype(np.float32), (0, 0), 0.7)
    slopes = [
        np.hypot(*np.gradient(each)) for each in (sharp, cv2.GaussianBlur(sharp, (0, 0), extra))
    ]
    # Haze softens the lines in the liquid, so those beside it count too.
    flattening = max(
        np.percentile(slopes[0][where], 97) / (np.percentile(slopes[1][where], 97) + 1e-3)
        for where in (disc(0.6), ~disc())
    )
    # A thin line's slope falls with the square of its spread.
    return float(extra / np.sqrt(max(flattening - 1, 1e-3)))
