"""Draws what each analysis looked at and found."""

import cv2
import numpy as np

from solscreen.vision.assnet.features import analyse, cleaned
from solscreen.vision.assnet.flask import Flask
from solscreen.vision.assnet.homogeneity import CELL, CORNERS
from solscreen.vision.assnet.particles import SEARCHED, Particles
from solscreen.vision.assnet.radial import POSITIONS, RadialProfile
from solscreen.vision.assnet.region import RADIUS, Grey
from solscreen.vision.assnet.superposition import Superposition
from solscreen.vision.backend import Pixels

_RED, _GREEN, _BLUE = (220, 30, 30), (0, 170, 90), (40, 90, 230)


def pictures(photograph: Pixels, flask: Flask) -> dict[str, Pixels]:
    white, checked = cleaned(flask.white), cleaned(flask.checked)
    found = analyse(white, checked)
    grid = "   ".join(f"{name.upper()} {value:.1f}" for name, value in vars(found.grid).items())
    return {
        "circle": _circle(photograph, flask),
        "grid": _captioned(_cells(white), grid),
        "radial": _radial(found.radial),
        "particles": _particles(white, found.particles),
        "lines": _lines(checked, found.lines),
    }


def _circle(photograph: Pixels, flask: Flask) -> Pixels:
    picture, circle = photograph.copy(), flask.circle
    centre, thickness = (round(circle.x), round(circle.y)), 1 + round(circle.radius / 120)
    cv2.circle(picture, centre, round(circle.radius), _RED, thickness, cv2.LINE_AA)
    return picture


def _cells(white: Grey) -> Pixels:
    picture = np.dstack([white] * 3)
    for x, y in CORNERS:
        cv2.rectangle(picture, (x, y), (x + CELL, y + CELL), _GREEN, 1)
    return picture


def _radial(profile: RadialProfile) -> Pixels:
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 4.5), dpi=100, layout="constrained")
    plot = figure.add_subplot(xlabel="distance from the centre, in radii", ylabel="brightness")
    plot.plot(POSITIONS, profile.diameters.T, color="0.8", linewidth=0.6)[0].set_label("diameters")
    plot.plot(POSITIONS, profile.mean, color="C0", label="their mean")
    plot.plot(POSITIONS, profile.fit, color="C3", linestyle="--", label="fit")
    plot.set_title(f"{profile.curvature:.1f} x² + {profile.minimum:.1f}, MSE {profile.mse:.1f}")
    plot.set_ylim(-5, 265)
    plot.legend()
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    return np.asarray(canvas.buffer_rgba())[..., :3].copy()


def _particles(white: Grey, found: Particles) -> Pixels:
    picture = np.dstack([white] * 3)
    picture[found.fine], picture[found.clumps] = _RED, _BLUE
    cv2.circle(picture, (RADIUS, RADIUS), round(SEARCHED * RADIUS), _GREEN, 1, cv2.LINE_AA)
    return _captioned(picture, f"{found.count} px: grains red, clumps blue, searched green")


def _lines(checked: Grey, found: Superposition) -> Pixels:
    picture = np.dstack([checked] * 3)
    picture[found.detected], picture[found.predicted] = _GREEN, _RED
    picture[found.detected & found.predicted] = _BLUE
    return _captioned(picture, f"ratio {found.ratio:.2f}: detected green, predicted red, both blue")


def _captioned(picture: Pixels, text: str) -> Pixels:
    strip = np.full((32, picture.shape[1], 3), 245, np.uint8)
    cv2.putText(strip, text, (8, 22), cv2.FONT_HERSHEY_SIMPLEX, 0.55, (0, 0, 0), 1, cv2.LINE_AA)
    return np.vstack([picture, strip])
