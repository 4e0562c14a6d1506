import json

import pytest
from PIL import Image

from solscreen.vision.examples import fingerprint
from tests.support.gauge import gauge_photo
from tests.support.labelled import Cli, grey_folders, grey_photo, write_table

BRIGHTNESS = ("--backend", "brightness")


@pytest.fixture
def cli(monkeypatch, capsys):
    return Cli(monkeypatch, capsys)


@pytest.fixture(autouse=True)
def _data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    grey_folders(tmp_path / "data")


def card(tmp_path):
    return json.loads((tmp_path / "model" / "card.json").read_bytes())


def test_the_saved_model_has_not_seen_the_groups_that_scored_it(cli, tmp_path):
    printed = cli("train", "data", *BRIGHTNESS, "--out", "model")
    assert "fitted on 16 of the 20 photographs" in printed.out
    assert "WARNING" not in printed.err
    [(group, scores)] = card(tmp_path)["held_out_scores"]["by_group"].items()
    assert scores == {"count": 4, "accuracy": 1, "false_dissolved": 0}
    others = {fingerprint(f) for f in tmp_path.glob("data/*/*/*") if f.parent.name != group}
    assert set(card(tmp_path)["data"]["images"]) == others

    printed = cli("evaluate", "data", *BRIGHTNESS, "--model", "model", "--json")
    report = json.loads(printed.out)
    assert (report["fitted_on"], report["unseen"]["count"]) == (16, 4)
    assert "FITTED ON THE SAME IMAGES" in report["warnings"][0]
    assert report["warnings"][0] in printed.err

    grey_folders(tmp_path / "fresh")
    assert cli.json("evaluate", "fresh", *BRIGHTNESS, "--model", "model")["warnings"] == []


@pytest.mark.parametrize(("flag", "scored"), [("--refit", True), ("--no-hold-out", False)])
def test_fitting_on_everything(cli, tmp_path, flag, scored):
    assert "fitted on all 20" in cli("train", "data", *BRIGHTNESS, "--out", "model", flag).out
    assert len(card(tmp_path)["data"]["images"]) == 20
    assert bool(card(tmp_path)["held_out_scores"]) == scored


def test_training_destroys_nothing(cli, tmp_path):
    train = ("train", "data", *BRIGHTNESS, "--out")
    assert "not a model folder" in cli.refused(*train, "data", "--overwrite")
    cli(*train, "model")
    (tmp_path / "model" / "notes.txt").write_text("mine")
    before = card(tmp_path)
    assert "--overwrite" in cli.refused(*train, "model")
    assert "no option" in cli.refused(*train, "model", "--overwrite", "--option", "a=1")
    assert card(tmp_path) == before
    cli(*train, "model", "--overwrite", "--refit")
    assert card(tmp_path) != before
    assert (tmp_path / "model" / "notes.txt").read_text() == "mine"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["data", "model"]


def test_photographs_without_groups_are_never_scored_silently(cli, tmp_path):
    for index in range(6):
        grey_photo(tmp_path / "loose" / ["dissolved", "cloudy"][index % 2] / f"{index}.png", index)
    assert "have no group" in cli("train", "loose", *BRIGHTNESS, "--out", "model").err
    assert "have no group" in " ".join(card(tmp_path)["provenance"]["warnings"])
    assert "have no group" in cli("evaluate", "loose", *BRIGHTNESS, "--folds", 2).err


def test_cross_validation_scores_each_photograph_once_and_unseen(cli, tmp_path):
    grey_photo(tmp_path / "data" / "particles" / "day2" / "faint.png", 60)
    report = cli.json("evaluate", "data", *BRIGHTNESS, "--folds", 3)
    assert (report["count"], report["fitted_on"], len(report["folds"])) == (21, 0, 3)
    assert report["false_dissolved"] == 1
    assert report["mistakes"][0]["image"] == "faint.png"


def test_each_rig_is_scored_apart_and_mistakes_are_drawn(cli, tmp_path):
    rows = [(0, "dissolved,a"), (9, "cloudy,a"), (0, "cloudy,b"), (0.25, "dissolved,b")]
    for index, (mg, _) in enumerate(rows):
        (tmp_path / f"{index}.png").write_bytes(gauge_photo(mg))
    lines = [f"{index}.png,{rest},g{index}" for index, (_, rest) in enumerate(rows)]
    write_table(tmp_path / "data.csv", "image,label,rig,group", *lines)
    report = cli.json("evaluate", "data.csv", "--backend", "gauge", "--sheet", "worst.png")
    assert [rig["accuracy"] for rig in report["rigs"].values()] == [1, 0]
    assert (report["false_dissolved_rate"], report["unsure_share"]) == (0.5, 0.25)
    assert [each["place"] for each in report["mistakes"]] == [f"data.csv, line {n}" for n in (4, 5)]
    assert Image.open(tmp_path / "worst.png").width > 600
    assert "1 of the 2 with solid" in cli("evaluate", "data.csv", "--backend", "gauge").out


def test_simulated_data_are_marked_and_evaluated_on_other_scenes(cli, tmp_path):
    rendered = ("--simulated", "--count", 16, *BRIGHTNESS)
    assert "SIMULATED" in cli("train", *rendered, "--out", "model").err
    assert card(tmp_path)["provenance"]["source"] == "simulated"
    report = cli.json("evaluate", *rendered, "--model", "model")
    assert (report["source"], report["fitted_on"]) == ("simulated", 0)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train --out model", "Give one of"),
        ("train data --simulated --out model", "Give one of"),
        ("train --runs --out model", "needs the ids"),
        ("train --all-runs --out model", "No stored run"),
        ("train gone.csv --out model", "Cannot read gone.csv"),
        ("train one.csv --out model --backend brightness", "one class"),
        ("train data --out model --backend gauge", "cannot be trained"),
        ("train data --out model --backend assnet", "checked_image"),
        ("train --simulated --out model --backend assnet", "judges flasks"),
        ("train data --out model --option epochs", "KEY=VALUE"),
        ("train data --out one.csv/model", "Cannot write"),
        ("evaluate data --backend brightness", "solscreen train"),
        ("evaluate data --backend brightness --model other", "for the solis backend"),
        ("evaluate data --backend brightness --model data", "not a model folder"),
        ("evaluate data --folds 2 --model other", "takes no --model"),
        ("evaluate data --option a=1", "only with --folds"),
        ("evaluate data --sheet one.csv", ".png"),
        ("evaluate two.csv --backend brightness --folds 2", "at least two groups"),
    ],
)
def test_bad_input_names_its_cause(cli, tmp_path, arguments, cause):
    one = ["image,label,group", "data/dissolved/day0/0.png,dissolved,a"]
    write_table(tmp_path / "one.csv", *one)
    write_table(tmp_path / "two.csv", *one, "data/particles/day0/0.png,particles,b")
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "card.json").write_text('{"backend": "solis"}')
    (tmp_path / "other" / "weights.safetensors").touch()
    assert cause in cli.refused(*arguments.split())
    assert not (tmp_path / "model").exists()
