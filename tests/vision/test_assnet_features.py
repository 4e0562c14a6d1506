"""Each feature, on a picture whose value is known by construction."""

import math

import cv2
import numpy as np
import pytest

from solscreen.vision.assnet.circle import find_circle
from solscreen.vision.assnet.features import NAMES, analyse, cleaned, flipped_features
from solscreen.vision.assnet.homogeneity import CORNERS
from solscreen.vision.assnet.particles import particles
from solscreen.vision.assnet.region import disc, enhanced

ROW, COLUMN = np.indices((600, 600))
OUT = np.hypot(ROW - 299.5, COLUMN - 299.5) / 300
"""The distance from the centre, in radii."""


def plain(level=200):
    return np.full((600, 600), level, np.uint8)


def grid(degrees=0):
    lines = np.where((abs(ROW % 80 - 50) <= 2) | (abs(COLUMN % 80 - 50) <= 2), 20, 200)
    turn = cv2.getRotationMatrix2D((300, 300), degrees, 1)
    return cv2.warpAffine(lines.astype(np.uint8), turn, (600, 600), borderValue=200)


def features(white=None, checked=None):
    pair = [plain() if grey is None else grey.round().astype(np.uint8) for grey in (white, checked)]
    return analyse(*pair).features


def test_a_plain_liquid_has_only_its_brightness():
    expected = dict.fromkeys(NAMES, 0) | {"mmg": 200, "minimum": 200}
    assert features() == pytest.approx(expected, abs=1e-3)


def test_only_cells_inside_the_circle_count():
    assert len(CORNERS) == 30
    assert features(np.where(disc(), 90, 255))["mmg"] == 90


def test_the_grid_features_of_cells_of_two_kinds():
    # Ten cells are striped 80 and 120 (mean 100, spread 20); the others are plain 200.
    white = plain()
    for x, y in CORNERS[:10]:
        white[y : y + 80, x : x + 80] = [80, 120] * 40
    share = 10 / len(CORNERS)
    spread = math.sqrt(share * (1 - share))
    found = features(white)
    assert found["mmg"] == pytest.approx(200 - 100 * share)
    assert found["msg"] == pytest.approx(20 * share)
    assert found["smg"] == pytest.approx(100 * spread)
    assert found["ssg"] == pytest.approx(20 * spread)


def test_the_radial_features_of_a_paraboloid():
    found = features(np.minimum(60 + 90 * OUT**2, 255))
    assert (found["minimum"], found["curvature"]) == pytest.approx((60, 90), abs=0.3)
    assert found["mse"] < 0.1


def test_the_mse_of_rings_is_half_their_amplitude_squared():
    assert features(150 + 10 * np.cos(OUT * 2 * np.pi / 0.1))["mse"] == pytest.approx(50, rel=0.03)


def test_a_slope_cancels_between_opposite_diameters():
    found = features(128 + 0.2 * (COLUMN - 299.5))
    assert (found["minimum"], found["curvature"], found["mse"]) == pytest.approx(
        (128, 0, 0), abs=0.1
    )


@pytest.mark.parametrize(("depth", "pixels"), [(8, 0), (14, 16 * 9)])
def test_grains_count_once_they_are_ten_levels_dark(depth, pixels):
    white = plain()
    white[
        (ROW % 60 < 3) & (COLUMN % 60 < 3) & (abs(ROW - 270) < 120) & (abs(COLUMN - 270) < 120)
    ] -= depth
    assert features(white)["particles"] == pixels


def test_a_clump_counts_whole_though_thresholding_finds_only_its_rim():
    found = particles(np.where(OUT < 1 / 3, 60, 200).astype(np.uint8))
    assert not found.fine[300, 300]
    assert found.count == pytest.approx(math.pi * 100**2, rel=0.04)


def test_colour_and_glints_are_no_particles():
    white = np.where(disc(), 60 + 120 * OUT**4, 255).astype(np.uint8)
    white[330:345, 250:300] += 60
    assert features(white)["particles"] == 0


@pytest.mark.parametrize("degrees", [0, 3, -20])
def test_a_whole_grid_is_superposed_however_it_lies(degrees):
    assert features(checked=grid(degrees))["superposition"] == pytest.approx(1, abs=0.08)


def test_the_superposition_falls_by_the_share_of_line_that_is_hidden():
    # The nine squares' lines lie at 210, 290, 370 and 130 or 450: eight of 240 px each.
    checked = grid()
    checked[213:368, 213:368] = 200
    assert features(checked=checked)["superposition"] == pytest.approx(1 - 2 * 155 / 1920, abs=0.03)


def test_a_grid_that_haze_has_faded_is_not_superposed():
    assert features(checked=200 - 0.2 * (200 - grid()))["superposition"] == 0


def test_gain_and_contrast_follow_equations_1_and_2():
    levels = np.array([[0, 53, 100, 150, 160, 255]], np.uint8)
    assert enhanced(levels).tolist() == [[0, 0, 112, 232, 255, 255]]


def test_moire_goes_and_a_grain_in_a_coloured_liquid_stays():
    ripple = 4 * np.sin(ROW * 1.3)[..., None]
    square = np.where(disc(0.9)[..., None], np.add([70, 130, 160], ripple), 175)
    square[298:302, 298:302] -= 40
    square = square.round().astype(np.uint8)
    white = cleaned(square)
    unfiltered = cv2.cvtColor(enhanced(square), cv2.COLOR_RGB2GRAY)
    assert white[150:250, 250:350].std() < unfiltered[150:250, 250:350].std() / 2
    assert particles(white).fine.sum() == 16


def test_flips_move_the_cells_and_keep_the_rest():
    rows = np.array(flipped_features((50 + 0.2 * COLUMN + 0.1 * ROW).astype(np.uint8), grid()))
    assert len(set(rows[:, NAMES.index("mmg")])) == 4
    assert np.ptp(rows[:, NAMES.index("minimum")]) < 0.1


def test_of_two_circles_the_one_nearer_the_centre_wins():
    pixels = np.full((600, 1000, 3), 200, np.uint8)
    cv2.circle(pixels, (190, 300), 150, (20, 90, 200), cv2.FILLED, cv2.LINE_AA)
    cv2.circle(pixels, (560, 320), 120, (212, 212, 212), cv2.FILLED, cv2.LINE_AA)
    found = find_circle(pixels)
    assert (found.x, found.y, found.radius) == pytest.approx((560, 320, 120), abs=3)
