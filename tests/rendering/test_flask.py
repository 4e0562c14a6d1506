import io
import math
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from solscreen.bench.simulator.vial import Sample, Vial
from solscreen.rendering.contents import Contents
from solscreen.rendering.flask.render import render
from solscreen.rendering.flask.scene import bench_scene

SCENE = bench_scene(0)
SCENE = replace(SCENE, moire=0, glint=0, drops=0, camera=replace(SCENE.camera, noise=0))
X, Y = map(round, SCENE.camera.base)
MIDDLE = np.s_[Y - 150 : Y + 150, X - 150 : X + 150]
CLEAR = Contents(liquid_ml=10, solid_mg=0)


def picture(contents=CLEAR, checked=False, scene=SCENE):
    return render(scene, contents, checked=checked, noise_seed=0).astype(float)


@pytest.mark.parametrize("ml", [0.5, 10, 100])
def test_the_pool_holds_its_volume(ml):
    depth, radius = SCENE.depth_mm(ml), SCENE.pool_mm(ml)
    assert math.pi * depth * (3 * radius**2 + depth**2) / 6 == pytest.approx(1000 * ml)


def test_the_liquid_magnifies_the_grid():
    def pitch(contents):
        profile = picture(contents, checked=True)[MIDDLE].mean(axis=(0, 2))
        dark = profile < 0.75 * np.median(profile)
        return np.diff(np.flatnonzero(dark[1:] & ~dark[:-1])).mean()

    dry = pitch(Contents(0, 0))
    assert dry == pytest.approx(SCENE.pitch_mm * SCENE.camera.px_per_mm, rel=0.02)
    assert pitch(CLEAR) > 1.2 * dry


def test_the_shadow_grows_with_the_solid():
    clear = picture()
    shadows = [(clear - picture(replace(CLEAR, solid_mg=mg))).sum() for mg in (1, 4, 16)]
    assert 0 < 2.5 * shadows[0] < shadows[1] < shadows[2] / 2.5


def test_haze_hides_the_grid_and_colour_does_not():
    def lines(contents):
        left = picture(contents, checked=True)[MIDDLE] / picture(contents)[MIDDLE]
        return 1 - np.percentile(left[..., 2], 3)

    blue = replace(CLEAR, liquid_colour=(0.2, 0.5, 1))
    assert picture(blue)[Y, X] / picture()[Y, X] == pytest.approx([0.16, 0.45, 1], abs=0.03)
    assert lines(blue) > 0.7
    assert lines(replace(CLEAR, solid_mg=10, grain_um=8)) < 0.2


def test_moire_ripples_a_clear_liquid():
    ripple = picture(scene=replace(SCENE, moire=0.04))[MIDDLE] - picture()[MIDDLE]
    assert ripple.std() > 1.5
    assert abs(ripple.mean()) < 0.3


def test_both_photographs_of_a_look_show_the_same_grains_until_it_is_stirred():
    flask = Vial(Sample(5, 1, grain_um=400), vessel="flask", liquid_ml=10, suspended=0.9)

    def dark(background):
        flask.background = background
        return np.array(Image.open(io.BytesIO(flask.photograph())).convert("L"))[MIDDLE] < 150

    grains, with_lines = dark("white"), dark("checked")
    assert with_lines.sum() > 3 * grains.sum() > 0
    assert with_lines[grains].mean() > 0.9
    flask.advance(0, stirring=True)
    assert dark("white")[grains].mean() < 0.2
