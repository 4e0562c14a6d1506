import gc
import weakref

import pytest

from solscreen.rendering.contents import WHITE, Contents
from solscreen.rendering.render import render, render_background
from solscreen.rendering.rigs import another_vial, random_scene, unseen_scene
from solscreen.rendering.scene import bench_scene
from solscreen.titration.verdict import NEEDS_BLANK, State
from solscreen.vision.backend import Picture, References
from solscreen.vision.default.backend import load

BENCH = bench_scene(1)
AMBER = (0.9, 0.55, 0.1)


@pytest.fixture(scope="module")
def backend():
    return load()


def picture(solid_mg, liquid_ml=6, scene=BENCH, colour=WHITE):
    contents = Contents(liquid_ml, solid_mg, liquid_colour=colour, layout_seed=liquid_ml)
    rendered = render(scene, contents, liquid_ml)
    return Picture(rendered.pixels, rendered.box)


def judged(backend, look, blanks=(), solids=()):
    return backend.judge_against(look.pixels, References(blanks, solids, earlier=[look]))


@pytest.mark.slow
def test_a_blank_settles_clear_vials_on_unfamiliar_rigs(backend):
    asked = settled = 0
    for seed in range(16):
        scene = random_scene(seed)
        fill = round(scene.vial.capacity_ml / 2)
        look = picture(0, fill, scene, AMBER)
        alone = judged(backend, look)
        assert alone.state is not State.UNDISSOLVED
        if alone.reason == NEEDS_BLANK:
            verdict = judged(
                backend, look, [picture(0, fill + 1, another_vial(scene, seed), AMBER)]
            )
            assert verdict.reason != NEEDS_BLANK
            asked, settled = asked + 1, settled + (verdict.state is State.DISSOLVED)
    assert settled >= asked / 2 > 0


def test_a_trace_is_solid_though_it_is_far_nearer_to_the_blank_than_to_a_bed(backend):
    references = [picture(0, 9)], [picture(500, 3)]
    states = [judged(backend, picture(mg), *references).state for mg in (0, 1)]
    assert states == [State.DISSOLVED, State.UNDISSOLVED]


def test_a_haze_that_measures_as_more_than_the_solid_reference_is_undissolved(backend):
    def on_foil(seed, contents):
        rendered = render(another_vial(unseen_scene(1006), seed), contents, seed)
        return Picture(rendered.pixels, rendered.box)

    blank, trace = on_foil(10060, Contents(3, 0)), on_foil(10061, Contents(3, 2))
    haze = on_foil(10062, Contents(2.8, 39, grain_um=54, suspended=0.75, translucency=0.6))
    assert judged(backend, haze, [blank], [trace]).state is State.UNDISSOLVED


@pytest.mark.parametrize("wrong_mg", [2, 200])
def test_wrongly_labelled_references_make_no_solid_dissolved(backend, wrong_mg):
    look, wrong, blank = picture(2), picture(wrong_mg, 5), picture(0, 7)
    for blanks, solids in ([wrong], []), ([wrong], [blank]), ([wrong, blank], []), ([look], []):
        assert judged(backend, look, blanks, solids).state is not State.DISSOLVED


def test_a_reference_is_located_and_one_without_a_vessel_is_ignored(backend):
    look, blank = picture(0), picture(0, 9)
    alone, boxed = judged(backend, look), judged(backend, look, [blank])
    assert judged(backend, look, [Picture(render_background(BENCH, 0))]) == alone
    located = judged(backend, look, [Picture(blank.pixels)])
    assert alone.p_dissolved != located.p_dissolved == pytest.approx(boxed.p_dissolved, abs=0.05)


def test_nothing_of_a_reference_outlasts_it(backend):
    look, blank = picture(3), picture(0, 9)
    before = judged(backend, look)
    assert judged(backend, look, [blank]) == judged(backend, look, [blank]) != before
    assert judged(backend, look) == before
    blank = weakref.ref(blank)
    gc.collect()
    assert blank() is None
