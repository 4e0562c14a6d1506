import math
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torchvision.models import detection

from solscreen.errors import BadInput, SolscreenError
from solscreen.vision.examples import Example
from solscreen.vision.solis.classifier import Classifier
from solscreen.vision.solis.classifier_training import EarlyStopping
from solscreen.vision.solis.crops import cut_vial, judging_crop, training_crop
from solscreen.vision.solis.detector import Design, Detector
from solscreen.vision.solis.outside_weights import read_detector
from solscreen.vision.solis.samples import Sample
from solscreen.vision.solis.scenes import random_scene, silhouette
from solscreen.vision.solis.scores import classifier_scores
from solscreen.vision.solis.settings import Settings
from solscreen.vision.solis.splits import split_for_stopping
from solscreen.vision.solis.training import train


def listed(folder, groups):
    """`groups` gives each group's labels: d for dissolved, u for undissolved."""
    examples = []
    for group, letters in enumerate(groups):
        for letter in letters:
            file = folder / f"{len(examples)}.jpg"
            file.write_text(file.name)
            label = "dissolved" if letter == "d" else "undissolved"
            examples.append(Example(file, label, str(group)))
    return examples


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"network": "alexnet"}, "--option network: .*resnet18"),
        ({"epoch": "3"}, "did you mean epochs"),
        ({"epochs": "0"}, "--option epochs"),
        ({"learning_rate": "nan"}, "--option learning_rate"),
        ({"network": "inception_v3", "size": "64"}, "^size must be at least 75"),
        ({"detector_steps": "0"}, "need detector_weights"),
        ({"detector_weights": "nowhere.pth"}, "nowhere.pth is not a file"),
    ],
)
def test_a_wrong_option_is_refused_before_any_work(tmp_path, options, message):
    with pytest.raises(BadInput, match=message):
        train(listed(tmp_path, ["du", "du"]), tmp_path / "model", seed=0, options=options)
    assert not (tmp_path / "model").exists()


@pytest.mark.slow
def test_a_default_backend_that_cannot_load_stops_training_at_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr("solscreen.vision.default.backend.SHIPPED", tmp_path / "gone")
    with pytest.raises(SolscreenError, match="gone"):
        train(listed(tmp_path, ["du", "du"]), tmp_path / "model", seed=0, options={})


def test_outside_weights_are_trained_further_only_on_request():
    assert Settings(detector_weights="a.pth").steps == 0
    assert Settings(detector_weights="a.pth", detector_steps=5).steps == 5


def test_training_stops_after_ten_epochs_that_gain_less_than_a_hundredth():
    stopping = EarlyStopping()
    losses = [1.0, *[0.995] * 9, 0.98, *[0.975] * 10]
    assert [stopping.is_done(loss) for loss in losses] == [False] * 20 + [True]


def test_training_validation_and_test_share_no_group(tmp_path):
    examples = listed(tmp_path, ["du", "uu", "uu", "dduu", "dd", "du", "uuu"])
    split = split_for_stopping(examples, 0, test=[0, 1])
    assert sorted(split.training + split.validation) == list(range(2, len(examples)))
    training, validation = ({examples[i].group for i in part} for part in split)
    assert training.isdisjoint(validation)
    assert len({examples[i].label for i in split.validation}) == 2


def test_groups_that_leave_one_class_to_train_on_are_refused(tmp_path):
    with pytest.raises(BadInput, match="only one class"):
        split_for_stopping(listed(tmp_path, ["dd", "uu"]), 0)


def test_the_default_crops_keep_the_sediment_that_the_papers_lose():
    torch.manual_seed(0)
    photograph = np.zeros((300, 200, 3), np.uint8)
    photograph[234:240, 70:130] = 255
    vial = cut_vial(photograph, (50, 60, 150, 240))

    def kept(cropping):
        return sum(int(training_crop(vial, cropping, 64).max()) > 128 for _ in range(50))

    assert kept("foot") == 50
    assert kept("paper") < 25
    assert judging_crop(vial, "foot", 64).max() > 128
    assert judging_crop(vial, "paper", 64).max() == 0


@pytest.mark.parametrize("box", [(120, 40, 160, 120), (0, 0, 200, 150), (0, 100, 20, 150)])
def test_random_scenes_have_their_boxes_on_their_vials(box):
    photograph = np.zeros((150, 200, 3), np.uint8)
    photograph[box[1] : box[3], box[0] : box[2], 0] = 255
    chance, counts = np.random.default_rng(0), set()
    for _ in range(100):
        scene, boxes = random_scene([Sample(None, photograph, box, None)], 320, chance)
        red = (scene[..., 0] > 64) & (scene[..., 1] < 30)
        masks = sum((silhouette(each, 320) for each in boxes), np.zeros((320, 320))) > 0
        assert (red ^ masks).sum() <= 0.25 * masks.sum()
        counts.add(len(boxes))
    assert counts >= {0, 1}


def test_scores_are_those_of_the_likelier_class():
    logits = torch.tensor([[0.2, 0.8], [0.2, 0.8], [0.9, 0.1]]).log()
    scores = classifier_scores(logits, [True, False, False])
    assert (scores["right"], scores["falsely_dissolved"], scores["with_solid"]) == (2, 1, 2)
    assert scores["cross_entropy"] == pytest.approx(-math.log(0.8 * 0.2 * 0.9) / 3, abs=1e-4)


@pytest.mark.parametrize(
    ("network", "width"),
    [
        ("resnet18", 512),
        ("densenet121", 1024),
        ("inception_v3", 2048),
        pytest.param("vgg16", 4096, marks=pytest.mark.slow),
    ],
)
def test_each_network_gives_a_vector_and_an_activation_that_adds_up_to_its_answer(network, width):
    torch.manual_seed(0)
    classifier = Classifier(Settings(network=network, size=107))
    torch.nn.init.zeros_(classifier.head.bias)
    vial = np.random.default_rng(0).integers(256, size=(90, 50, 3), dtype=np.uint8)
    _, vector = classifier.read(vial)
    assert len(vector) == width
    undissolved, dissolved = classifier.head(torch.tensor(vector)).tolist()
    mean = float(classifier.activation(vial).mean())
    assert mean == pytest.approx(undissolved - dissolved, rel=1e-2)


def test_a_detector_is_read_from_safetensors(tmp_path):
    state = Detector(Design()).network.state_dict()
    file = tmp_path / "detector.safetensors"
    save_file(state, file)
    torch.testing.assert_close(read_detector(file, 1).network.state_dict(), state)
    with pytest.raises(BadInput, match="classes 1 to 1"):
        read_detector(file, 2)


@pytest.mark.slow
@pytest.mark.parametrize("build", ["maskrcnn_resnet50_fpn", "maskrcnn_resnet50_fpn_v2"])
def test_torchvisions_own_mask_rcnns_are_read(tmp_path, build):
    state = getattr(detection, build)(weights_backbone=None, num_classes=5).state_dict()
    torch.save({"model": state, "epoch": 3}, tmp_path / "checkpoint.pth")
    detector = read_detector(tmp_path / "checkpoint.pth", 3)
    assert (detector.design.classes, detector.design.vial_class) == (5, 3)
    assert all(torch.equal(state[name], t) for name, t in detector.network.state_dict().items())


class Touches:
    def __init__(self, file):
        self.file = file

    def __reduce__(self):
        return Path.touch, (self.file,)


def test_a_weights_file_cannot_run_code(tmp_path):
    torch.save(Touches(tmp_path / "ran"), tmp_path / "model.pth")
    with pytest.raises(BadInput, match="pickled model is refused"):
        read_detector(tmp_path / "model.pth", 1)
    assert not (tmp_path / "ran").exists()


def test_weights_of_another_network_are_refused(tmp_path):
    torch.save(torch.nn.Linear(2, 2).state_dict(), tmp_path / "model.pth")
    with pytest.raises(BadInput, match="maskrcnn_resnet50_fpn"):
        read_detector(tmp_path / "model.pth", 1)
