import json
import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest

from solscreen.errors import BadInput
from solscreen.rendering.contents import Contents
from solscreen.rendering.render import render, render_background
from solscreen.rendering.scene import bench_scene
from solscreen.tables import read_table
from solscreen.titration.verdict import CRUST, FAINT_SOLID, TWO_LAYERS, State
from solscreen.vision.backend import Picture, References
from solscreen.vision.boxes import overlap
from solscreen.vision.default import decision
from solscreen.vision.default.backend import NO_VIAL, SEVERAL_VIALS, load
from solscreen.vision.default.locator import Locator
from solscreen.vision.default.model import SHIPPED
from solscreen.vision.images import decode

SCENE = bench_scene(1)
CLEAR, BED = Contents(6, 0), Contents(6, 150)


@pytest.fixture(scope="module")
def backend():
    return load()


def photo(contents, scene=SCENE, noise=0):
    return render(scene, contents, noise).pixels


def after(backend, pixels):
    return References(earlier=[Picture(pixels, backend.judge(pixels).box)])


def test_a_clear_vial_is_dissolved_and_fully_described(backend, capfd):
    rendered = render(SCENE, CLEAR, 0)
    verdict = backend.judge(rendered.pixels)
    assert (verdict.state, verdict.detail, verdict.reason) == (State.DISSOLVED, None, None)
    assert overlap(verdict.box, rendered.box) > 0.8
    assert len(verdict.vector) == 768
    assert json.loads(json.dumps(verdict.features))["liquid_share"] > 0.1
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(
    ("contents", "detail"),
    [
        (replace(BED, suspended=0.01), "particles"),
        (Contents(15, 1), "particles"),
        (Contents(8, 100, grain_um=8, suspended=0.95), "cloudy"),
        (Contents(0, 300, suspended=0), "particles"),
    ],
    ids=["bed", "trace", "haze", "dry powder"],
)
def test_solid_is_undissolved(backend, contents, detail):
    verdict = backend.judge(photo(contents))
    assert (verdict.state, verdict.detail) == (State.UNDISSOLVED, detail)


@pytest.mark.parametrize("contents", [Contents(1, 0), Contents(18, 0, liquid_colour=(0.3, 0.5, 1))])
def test_fill_and_colour_are_not_solid(backend, contents):
    assert backend.judge(photo(contents)).state is State.DISSOLVED


def test_an_empty_vial_is_not_dissolved(backend):
    verdict = backend.judge(photo(Contents(0, 0)))
    assert (verdict.state, verdict.reason) == (State.UNSURE, decision.TOO_LITTLE_LIQUID)


@pytest.mark.parametrize(
    ("contents", "reason"),
    [
        (Contents(4, 0, crust_mg=30), CRUST),
        (Contents(4, 0, upper_ml=5), TWO_LAYERS),
        (Contents(5, 0, upper_ml=4, upper_colour=(1, 0.8, 0.3)), TWO_LAYERS),
    ],
)
def test_a_crust_or_a_second_layer_is_not_dissolved(backend, contents, reason):
    verdict = backend.judge(photo(contents))
    assert (verdict.state, verdict.reason) == (State.UNSURE, reason)


@pytest.mark.parametrize(
    "contents",
    [
        Contents(0, 0),
        Contents(0, 10, suspended=0),
        Contents(0, 3000, suspended=0),
        BED,
        Contents(18, 0),
    ],
)
def test_the_level_is_the_liquids_height_and_zero_for_dry_powder(backend, contents):
    rendered = render(SCENE, contents, 0)
    assert backend.judge(rendered.pixels).level == pytest.approx(rendered.level or 0, rel=0.3)


def test_a_vial_whose_bed_is_out_of_the_picture_is_not_dissolved(backend):
    rendered = render(SCENE, Contents(12, 150, suspended=0), 0)
    assert backend.judge(rendered.pixels[: rendered.box[3] - 70]).state is not State.DISSOLVED


def test_solid_rises_with_mass(backend):
    frames = [photo(Contents(6, mass)) for mass in (0, 1, 10, 70, 1000)]
    solid = [backend.judge(frame).solid for frame in frames]
    assert solid == sorted(solid)
    assert solid[1] < FAINT_SOLID < solid[2]
    assert 0.6 < solid[3] < 1.5


@pytest.mark.parametrize(
    "slurry",
    [
        Contents(1.5, 45, 60, 0.7, solid_colour=(0.1, 0.3, 0.7), liquid_colour=(0.3, 0.45, 0.75)),
        Contents(2, 45, 20, 0.85, translucency=0.6),
        Contents(8, 400, 300, 0.001, translucency=0.8),
    ],
    ids=["blue slurry", "fine haze", "even glassy bed"],
)
def test_the_measure_falls_with_a_solid_that_is_no_white_powder(backend, slurry):
    masses = [slurry.solid_mg * share for share in (1, 0.15, 0.03)]
    verdicts = [backend.judge(photo(replace(slurry, solid_mg=mg))) for mg in masses]
    assert [verdict.state for verdict in verdicts] == [State.UNDISSOLVED] * 3
    assert verdicts[0].solid > 1.3 * verdicts[1].solid > 1.3**2 * verdicts[2].solid


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [
        lambda pixels: pixels[:, ::-1],
        lambda pixels: np.roll(pixels, 170, axis=1),
        lambda pixels: cv2.resize(pixels, (4000, 3000)),
        lambda pixels: (pixels * (1, 0.8, 0.5)).astype(np.uint8),
        lambda pixels: pixels[70:460, 200:440],
    ],
    ids=["mirrored", "shifted", "12 megapixels", "warm lamp", "cropped"],
)
def test_framing_and_lamp_change_no_verdict(backend, change):
    states = [backend.judge(change(photo(contents))).state for contents in (CLEAR, BED)]
    assert states == [State.DISSOLVED, State.UNDISSOLVED]


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda _: render_background(SCENE, 0), NO_VIAL),
        (lambda pixels: np.full_like(pixels, 140), NO_VIAL),
        (lambda _: np.random.default_rng(0).integers(0, 256, (240, 320, 3), np.uint8), NO_VIAL),
        (lambda pixels: pixels[:1, :1], NO_VIAL),
        (lambda pixels: pixels[300:301], NO_VIAL),
        (lambda pixels: np.hstack([pixels[:, 180:460]] * 2), SEVERAL_VIALS),
        (lambda pixels: pixels // 16, "too dark"),
        (lambda pixels: cv2.convertScaleAbs(pixels, alpha=30), "overexposed"),
        (lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 8), "focus"),
    ],
    ids=["gone", "wall", "noise", "one pixel", "one row", "two", "dark", "blown", "blurred"],
)
def test_unusable_photographs_say_why(backend, spoil, reason):
    verdict = backend.judge(spoil(photo(CLEAR)))
    assert verdict.state is State.UNUSABLE
    assert reason in verdict.reason


def test_following_keeps_the_box_until_the_vial_moves(backend, monkeypatch):
    run = after(backend, photo(BED))
    box = run.earlier[-1].box
    with monkeypatch.context() as patch:
        patch.delattr(Locator, "find")
        later = backend.judge_against(photo(replace(CLEAR, layout_seed=5), noise=1), run)
    assert (later.state, later.box) == (State.DISSOLVED, box)
    moved = backend.judge_against(np.roll(photo(CLEAR), -25, axis=0), run)
    assert moved.box[3] == pytest.approx(box[3] - 25, abs=8)


@pytest.mark.parametrize("frame", [render_background(SCENE, 0), photo(CLEAR) // 16])
def test_following_notices_a_removed_vial_and_a_dead_lamp(backend, frame):
    assert backend.judge_against(frame, after(backend, photo(CLEAR))).state is State.UNUSABLE


def test_explain_marks_the_bed(backend):
    def red(contents):
        picture = backend.explain(photo(contents))["solid-at-foot"].astype(int)
        return np.mean(picture[..., 0] - picture[..., 2] > 40)

    assert red(BED) > 0.1 > 0.01 > red(CLEAR)


@pytest.mark.slow
def test_real_photographs_without_one_vial_are_unusable(backend, shared):
    wanted = {"no vessel": NO_VIAL, "two vials": SEVERAL_VIALS, "a row of vials": SEVERAL_VIALS}
    for row in read_table(shared / "data" / "other.csv", required=["image", "shows"]):
        verdict = backend.judge(decode((shared / "data" / row["image"]).read_bytes()))
        reason = verdict.reason if verdict.state is State.UNUSABLE else None
        assert reason == wanted.get(row["shows"]), row["image"]


def test_a_wrong_model_folder_is_bad_input(tmp_path):
    with pytest.raises(BadInput, match="not a model folder"):
        load(tmp_path)
    shutil.copy(SHIPPED / "card.json", tmp_path)
    (tmp_path / "weights.safetensors").write_bytes(b"not weights")
    with pytest.raises(BadInput, match="damaged"):
        load(tmp_path)
