import pytest
from PIL import Image

from solscreen.titration.verdict import State, Verdict
from solscreen.vision.backend import ModelInfo
from tests.support.labelled import Cli, grey_folders, grey_photo


@pytest.fixture
def cli(monkeypatch, capsys):
    return Cli(monkeypatch, capsys)


@pytest.fixture(autouse=True)
def _photographs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grey_photo(tmp_path / "a.png", 60)
    grey_photo(tmp_path / "b" / "a.png", 160)


class Pair:
    model = ModelInfo("pair", "1", {})

    def judge_pair(self, white, checked):
        levels = {"white": int(white[-1, 0, 0]), "checked": int(checked[-1, 0, 0])}
        return Verdict(State.DISSOLVED, features=levels)


def test_a_pair_backend_gets_both_photographs_in_order(cli, monkeypatch):
    monkeypatch.setattr("solscreen.vision.registry.load_backend", lambda *_: Pair())
    [verdict] = cli.json("classify", "a.png", "--checked", "b/a.png")
    assert verdict["features"] == {"white": 60, "checked": 160}
    assert "give --checked" in cli.refused("classify", "a.png")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--checked gone.png", "no such file: gone.png"),
        ("--checked b/a.png", "takes no --checked"),
        ("b/a.png --checked b/a.png", "one white photograph"),
        ("--explain why", "cannot draw"),
        ("--region 10 10 41 60", "at least 32"),
    ],
)
def test_bad_input_stores_nothing(cli, home, arguments, cause):
    assert cause in cli.refused("classify", "--backend", "gauge", "a.png", *arguments.split())
    assert not home.home.exists()


def test_explanations_overwrite_neither_each_other_nor_an_input(cli, tmp_path):
    cli("train", grey_folders(tmp_path / "data"), "--backend", "brightness", "--out", "model")
    in_the_way = grey_photo(tmp_path / "a-region.png", 10).read_bytes()
    (tmp_path / "torn.png").write_bytes(b"torn")
    images = ["a.png", "b/a.png", "a-region.png", "torn.png"]
    *drawn, torn = cli.json(
        "classify", *images, "--backend", "brightness", "--model", "model", "--explain", "."
    )
    corners = [Image.open(each["explanation"][0]).getpixel((0, 39))[0] for each in drawn]
    assert corners == [60, 160, 10]
    assert (tmp_path / "a-region.png").read_bytes() == in_the_way
    assert (torn["state"], torn["explanation"]) == ("unusable", [])
