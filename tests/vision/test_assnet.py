"""The backend and its trainer, on rendered flasks."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from solscreen.errors import BadInput
from solscreen.rendering.contents import Contents
from solscreen.rendering.flask.render import render
from solscreen.rendering.flask.scene import bench_scene
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.verdict import FAINT_SOLID
from solscreen.vision.assnet.backend import decide, load
from solscreen.vision.assnet.features import NAMES
from solscreen.vision.assnet.fitting import fit
from solscreen.vision.assnet.measuring import TABLE_PAIRS, measure, rendered, rendered_flask
from solscreen.vision.assnet.training import train
from solscreen.vision.backend import Explains, PairBackend
from solscreen.vision.examples import Example, fingerprint
from solscreen.vision.model_folder import write_model
from solscreen.vision.registry import load_backend
from solscreen_db import runs
from solscreen_db.records import read_run

SCENE = bench_scene(1)
BACKEND = load()


def pair(ml=10, mg=0, **contents):
    return [
        render(SCENE, Contents(ml, mg, **contents), checked=checked, noise_seed=checked)
        for checked in (False, True)
    ]


@pytest.fixture(scope="module")
def clear():
    return pair()


def test_a_clear_flask(clear):
    backend = load_backend("assnet")
    assert isinstance(backend, PairBackend)
    verdict = backend.judge_pair(*clear)
    (x, y), radius = SCENE.camera.base, SCENE.pool_mm(10) * SCENE.camera.px_per_mm
    assert (verdict.state, verdict.detail, verdict.solid) == ("dissolved", None, 0)
    assert verdict.box == pytest.approx((x - radius, y - radius, x + radius, y + radius), abs=4)
    assert tuple(verdict.features) == NAMES


@pytest.mark.parametrize(
    ("contents", "state", "detail"),
    [
        ({"liquid_colour": (0.2, 0.6, 1)}, "dissolved", None),
        ({"mg": 0.5}, "undissolved", "particles"),
        ({"mg": 0.5, "liquid_colour": (1, 0.5, 0.2)}, "undissolved", "particles"),
        ({"mg": 8, "grain_um": 10}, "undissolved", "cloudy"),
    ],
)
def test_the_three_classes(contents, state, detail):
    verdict = BACKEND.judge_pair(*pair(**contents))
    assert (verdict.state, verdict.detail) == (state, detail)


def test_solid_follows_the_amount_and_not_the_level():
    trace, some, much = (BACKEND.judge_pair(*pair(mg=mg)).solid for mg in (1, 15, 100))
    assert 0 < trace < FAINT_SOLID < some < 0.7 < much
    assert BACKEND.judge_pair(*pair(ml=22, mg=15)).solid == pytest.approx(some, rel=0.25)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda white, checked: (checked, white), "swapped"),
        (lambda white, checked: (white, white), "shows no grid"),
        (lambda white, checked: (checked, checked), "both photographs show the checked"),
        (lambda white, checked: (white // 10, checked), "white photograph is too dark"),
        (lambda white, checked: (white, checked // 10), "checked photograph is too dark"),
        (lambda white, checked: (np.full_like(white, 200), checked), "no flask"),
        (lambda white, checked: (white, checked[:-8]), "differ in size"),
        (lambda *both: [each[:1, :1] for each in both], "too small"),
        (lambda *both: [cv2.GaussianBlur(each, (0, 0), 4) for each in both], "blurred"),
        (lambda *_: pair(ml=0), "empty"),
    ],
)
def test_an_unusable_pair_names_its_cause(clear, spoil, reason):
    verdict = BACKEND.judge_pair(*spoil(*clear))
    assert verdict.state == "unusable"
    assert reason in verdict.reason


def test_a_colourless_liquid_that_hardly_shows_is_found():
    scene = replace(SCENE, dry_glass=0.985, drops=60)
    verdict = BACKEND.judge_pair(
        *(render(scene, Contents(10, 0), checked=checked, noise_seed=1) for checked in (0, 1))
    )
    assert verdict.state == "dissolved"
    across = 2 * scene.pool_mm(10) * scene.camera.px_per_mm
    assert verdict.box[2] - verdict.box[0] == pytest.approx(across, rel=0.05)


def test_bare_glass_on_a_wide_screen_is_not_dissolved():
    white = np.full((720, 960, 3), 210, np.uint8)
    cv2.circle(white, (480, 360), 240, (190, 190, 190), cv2.FILLED, cv2.LINE_AA)
    rows, columns = np.indices((720, 960))
    verdict = BACKEND.judge_pair(white, white * ((rows % 60 > 3) & (columns % 60 > 3))[..., None])
    assert verdict.state == "unsure"
    assert "empty" in verdict.reason


@pytest.mark.parametrize(
    ("photographs", "reason"),
    [
        (lambda: pair(mg=1.1, grain_um=10), "haze"),
        (lambda: [cv2.convertScaleAbs(each, alpha=1.33) for each in pair()], "overexposed"),
        (
            lambda: [cv2.resize(e, (320, 240), interpolation=cv2.INTER_AREA) for e in pair()],
            "pixels",
        ),
    ],
)
def test_a_view_that_could_hide_solid_is_not_dissolved(photographs, reason):
    verdict = BACKEND.judge_pair(*photographs())
    assert verdict.state == "unsure"
    assert reason in verdict.reason


def test_the_unsure_band():
    states = [decide(chance, None)[0] for chance in (0.1, 0.4, 0.7, 0.9)]
    assert states == ["undissolved", "unsure", "unsure", "dissolved"]
    assert decide(0.1, "a doubt") == ("undissolved", None)


def test_the_explanation_marks_what_was_found(clear):
    def red(pictures):
        return np.all(pictures["particles"] == (220, 30, 30), axis=2).sum()

    assert isinstance(BACKEND, Explains)
    pictures = BACKEND.explain(*pair(mg=3))
    assert list(pictures) == ["circle", "grid", "radial", "particles", "lines"]
    assert all(each.dtype == np.uint8 and each.shape[2] == 3 for each in pictures.values())
    assert red(pictures) > 500
    assert red(BACKEND.explain(*clear)) == 0
    assert BACKEND.explain(*reversed(clear)) == {}


@pytest.fixture(scope="module")
def examples(tmp_path_factory, clear):
    folder, made = tmp_path_factory.mktemp("flasks"), []
    for row, (label, both) in enumerate([("dissolved", clear), ("undissolved", pair(mg=20))], 2):
        files = [folder / f"{label}-{background}.jpg" for background in ("white", "checked")]
        for file, pixels in zip(files, both, strict=True):
            Image.fromarray(pixels).save(file, quality=90)
        made.append(Example(files[0], label, label, checked=files[1], place=f"row {row}"))
    return made


def test_training_an_svm_on_a_labs_own_pairs_alone(examples, tmp_path, clear):
    train(examples, tmp_path, seed=0, options={"classifier": "svm", "rendered": "0"})
    backend = load(tmp_path)
    assert backend.judge_pair(*clear).state == "dissolved"
    assert backend.judge_pair(*pair(mg=25)).detail == "particles"
    assert set(backend.model.card["data"]["images"]) == {fingerprint(e.image) for e in examples}


@pytest.mark.slow
def test_the_network_has_the_papers_layers_and_follows_its_seed():
    first, again, other = (fit(rendered(50), "network", seed=s, epochs=2) for s in (0, 0, 1))
    assert [weight.shape for weight, _ in first.layers] == [
        (64, 9),
        (128, 64),
        (256, 128),
        (3, 256),
    ]
    assert first.to_bytes() == again.to_bytes() != other.to_bytes()


def test_a_feature_that_is_left_out_has_no_say():
    classifier = fit(rendered(50), "svm", seed=0, without=["particles"])
    rows = rendered(1)[0].flips[[0, 0, 0]]
    rows[1, NAMES.index("particles")] += 9000
    rows[2, NAMES.index("mse")] += 9000
    plain, more_particles, more_mse = classifier.chances(rows).tolist()
    assert plain == more_particles != more_mse


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda e: replace(e, checked=None), {}, "row 2: .*checked"),
        (lambda e: replace(e, image=e.checked, checked=e.image), {}, "row 2: .*swapped"),
        (lambda e: replace(e, label="cloudy"), {}, "one class"),
        (lambda e: e, {"classifier": "forest"}, "classifier.*'network' or 'svm'"),
        (lambda e: e, {"renderd": "5"}, "did you mean rendered"),
    ],
)
def test_training_refuses_bad_input(examples, tmp_path, change, options, message):
    with pytest.raises(BadInput, match=message):
        train([change(examples[0]), examples[1]], tmp_path / "model", seed=0, options=options)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize(
    ("backend", "message"), [("solis", "solis backend"), ("assnet", "damaged")]
)
def test_a_wrong_model_is_refused(tmp_path, backend, message):
    write_model(tmp_path, backend, BACKEND.classifier.to_bytes()[:-40], {})
    with pytest.raises(BadInput, match=message):
        load(tmp_path)


def test_the_shipped_table_matches_todays_renderer_and_features():
    """If not, run `python -m solscreen.vision.assnet.shipping`."""
    table = rendered(TABLE_PAIRS)
    assert len(table) > 0.95 * TABLE_PAIRS
    for seed in (0, 1, 2):
        fresh = measure(*rendered_flask(seed), real=False)
        assert fresh.label == table[seed].label
        assert fresh.flips.mean(0) == pytest.approx(table[seed].flips.mean(0), rel=0.05, abs=0.1)


@pytest.mark.slow
def test_a_simulated_titration_holds_the_true_value(store):
    request = TitrationRequest(solute="caffeine", solvent="water", backend="assnet")
    run = plan_run(store.home, request)
    runs.create(store, run)
    execute(store, run.id, RunContext())
    result = read_run(store, run.id).result
    assert result.low_mg_ml < run.setup["true_mg_ml"] < result.high_mg_ml < 1.35 * result.low_mg_ml
