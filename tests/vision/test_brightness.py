from dataclasses import replace

import numpy as np
import pytest

from solscreen.errors import BadInput
from solscreen.vision import brightness
from solscreen.vision.datasets import read_examples
from solscreen.vision.images import decode
from tests.support.labelled import grey_folders, grey_photo


@pytest.fixture
def examples(tmp_path):
    return read_examples(grey_folders(tmp_path / "data", groups=2))


@pytest.fixture
def fitted(tmp_path):
    def fit(examples, **options):
        brightness.train(examples, tmp_path / "model", seed=0, options=options)
        return brightness.load(tmp_path / "model")

    return fit


@pytest.fixture
def photo(tmp_path):
    return lambda level: decode(grey_photo(tmp_path / "photo.png", level).read_bytes()).copy()


def test_it_reads_the_distance_from_the_blank_either_way(fitted, examples, photo):
    backend = fitted(examples)
    states = [backend.judge(photo(level)).state for level in (0, 62, 110, 160, 255)]
    assert states == ["undissolved", "dissolved", "unsure", "undissolved", "undissolved"]
    verdict = backend.judge(photo(160))
    assert verdict.features == pytest.approx({"brightness": 160, "from_blank": 99.5})
    assert verdict.solid == pytest.approx(1, abs=0.02)


def test_a_covered_lens_is_never_clear(fitted, examples):
    assert fitted(examples).judge(np.full((40, 40, 3), 60, np.uint8)).state == "unusable"


def test_only_the_region_counts(fitted, examples, photo):
    pixels = photo(200)
    pixels[10:20, 5:15] = 60
    assert fitted(examples, region="5,10,15,20").judge(pixels).state == "dissolved"
    boxed = [replace(example, box=(5, 10, 15, 20)) for example in examples]
    assert fitted(boxed).judge(pixels).state == "dissolved"
    assert fitted(examples).judge(pixels).state == "undissolved"


def test_solid_that_looks_like_the_blank_leaves_it_unsure(fitted, examples, photo, tmp_path):
    levels = {"dissolved": iter([20, 20, 100, 100]), "particles": iter([60] * 4)}
    for example in examples:
        grey_photo(example.image, next(levels[example.label]))
    assert fitted(examples).judge(photo(255)).state == "unsure"


@pytest.mark.parametrize("options", [{"region": "0,0,41,9"}, {"region": "1,2"}, {"epochs": "3"}])
def test_bad_options(fitted, examples, options):
    with pytest.raises(BadInput, match="region"):
        fitted(examples, **options)


def test_untrained_it_names_the_command():
    with pytest.raises(BadInput, match="solscreen train DATA --backend brightness"):
        brightness.load(None)
