"""A small model, trained on the simulator's rig and put to work."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from solscreen.errors import BadInput
from solscreen.rendering.contents import Contents
from solscreen.rendering.render import render, render_background
from solscreen.rendering.scene import bench_scene
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.verdict import TOO_LITTLE_LIQUID, State
from solscreen.vision.boxes import overlap
from solscreen.vision.registry import load_backend
from solscreen.vision.rendered_examples import render_examples
from solscreen.vision.solis.model import read_cascade
from solscreen.vision.solis.networks import imagenet_network
from solscreen.vision.solis.samples import read_samples
from solscreen.vision.solis.training import train
from solscreen_db import runs
from solscreen_db.records import read_run

pytestmark = pytest.mark.slow

SCENE = bench_scene(3)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return render_examples(tmp_path_factory.mktemp("rendered"), 120, 0)


@pytest.fixture(scope="module")
def model(examples, tmp_path_factory):
    folder = tmp_path_factory.mktemp("model")
    options = {"detector_steps": "120", "size": "96", "epochs": "6", "learning_rate": "0.0002"}
    train(examples, folder, seed=0, options=options)
    return folder


@pytest.fixture(scope="module")
def backend(model):
    return load_backend("solis", model)


def photo(liquid_ml=5, solid_mg=0):
    return render(SCENE, Contents(liquid_ml, solid_mg), 0)


def test_a_simulated_titration_holds_the_true_value(backend, model, store):
    request = TitrationRequest(
        solute="caffeine", solvent="water", mass_mg=30, backend="solis", model=model
    )
    run = plan_run(store.home, request)
    runs.create(store, run)
    execute(store, run.id, RunContext(backend=backend))
    result = read_run(store, run.id).result
    assert result.low_mg_ml <= run.setup["true_mg_ml"] <= result.high_mg_ml < 2.5 * result.low_mg_ml
    assert "untimed" in result.flags


def test_it_finds_one_vial_and_refuses_none_or_two(backend):
    one = photo(solid_mg=20)
    verdict = backend.judge(one.pixels)
    assert verdict.state is State.UNDISSOLVED
    assert overlap(verdict.box, one.box) >= 0.5
    assert "no vial" in backend.judge(render_background(SCENE, 0)).reason
    assert "several" in backend.judge(np.hstack([one.pixels[:, 160:480]] * 2)).reason


def test_an_empty_vial_is_not_dissolved(backend):
    verdict = backend.judge(photo(liquid_ml=0).pixels)
    assert (verdict.state, verdict.reason) == (State.UNSURE, TOO_LITTLE_LIQUID)


def test_the_activation_lies_on_the_sediment(backend):
    pictures = backend.explain(photo(solid_mg=20).pixels)
    assert set(pictures) == {"box", "crop", "activation"}
    top, _, bottom = np.array_split(pictures["activation"].astype(int) - pictures["crop"], 3)
    assert bottom[..., 0].mean() > top[..., 0].mean()


def test_a_frozen_extractor_on_an_outside_detector_changes_neither(examples, model, tmp_path):
    options = {
        "strategy": "extract",
        "size": "32",
        "folds": "2",
        "detector_weights": str(model / "weights.safetensors"),
    }
    for name in "ab":
        train(examples[:32], tmp_path / name, seed=1, options=options)
    cascade, info = read_cascade(tmp_path / "a")
    assert (tmp_path / "a/card.json").read_bytes() == (tmp_path / "b/card.json").read_bytes()
    assert info.card["cross_validation"]["photographs"] == len(info.card["data"]["images"]) == 32
    for ours, source in (
        (cascade.classifier.body, imagenet_network("resnet18", pretrained=True)),
        (cascade.detector, read_cascade(model)[0].detector),
    ):
        torch.testing.assert_close(ours.state_dict(), source.state_dict(), check_device=False)


def test_missing_boxes_come_from_the_default_locator(examples):
    (sample,), _ = read_samples([replace(examples[0], box=None)])
    assert overlap(sample.box, examples[0].box) > 0.7


def test_photographs_with_no_box_and_no_vial_are_named(shared, examples, tmp_path):
    stray = replace(
        examples[1], image=shared / "data/other/a204f5a756.jpg", box=None, place="row 3"
    )
    with pytest.raises(BadInput, match=r"(?s)1 of the 2 photographs have no box.*row 3: no vial"):
        train([examples[0], stray], tmp_path, seed=0, options={})
