import json
from types import SimpleNamespace

import pytest
import typer
from typer.testing import CliRunner

from solscreen.cli.calibrate import MOST, calibrate
from solscreen.cli.many_values import ManyValues
from solscreen.errors import SolscreenError
from solscreen.vision.model_folder import write_model
from solscreen.vision.rendered_examples import render_examples
from tests.support.labelled import Cli, grey_folders, grey_photo
from tests.support.stored_runs import BENCH, replayed_run

FOLDERS = ("--clear", "data/dissolved", "--solid", "data/particles")


@pytest.fixture
def cli(monkeypatch, capsys):
    return Cli(monkeypatch, capsys)


@pytest.fixture
def fit(monkeypatch, tmp_path, home):
    """Stands in for the fitting itself, and notes what it was given."""
    monkeypatch.chdir(tmp_path)
    grey_folders(tmp_path / "data", groups=2)
    home.home.mkdir(exist_ok=True)
    home.config_file.write_text(BENCH)
    seen = SimpleNamespace(refuse=False)

    def stand_in(clear, solid, out):
        seen.clear, seen.solid = clear, solid
        write_model(out, "default", b"refused" if seen.refuse else b"good", {"calibration": {}})
        if seen.refuse:
            raise SolscreenError("cannot tell the two sets apart")
        counts = {"falsely_dissolved": 0, "falsely_undissolved": 0, "undecided": 0, "right": 8}
        scores = SimpleNamespace(clear=4, solid=4, **counts)
        return SimpleNamespace(before=scores, after=scores)

    monkeypatch.setattr(
        "solscreen.vision.default.calibration", SimpleNamespace(calibrate=stand_in), raising=False
    )
    return seen


def test_a_bench_gets_its_region_and_keeps_its_model_on_a_refusal(cli, fit, home):
    assert "Runs on lab now use" in cli("calibrate", *FOLDERS, "--bench", "lab").out
    assert [pixels.shape for pixels in fit.clear + fit.solid] == [(36, 32, 3)] * 8
    assert [pixels[-1, 0, 0] for pixels in (fit.clear[0], fit.solid[0])] == [60, 160]
    folder = home.bench_dir("lab") / "model"
    assert len(json.loads((folder / "card.json").read_bytes())["data"]["images"]) == 8

    fit.refuse = True
    assert "cannot tell" in cli("calibrate", *FOLDERS, exit_code=1).err
    assert (folder / "weights.safetensors").read_bytes() == b"good"


def test_a_trained_model_on_the_bench_is_not_replaced_unasked(cli, fit, home):
    write_model(home.bench_dir("lab") / "model", "solis", b"hours of work", {})
    assert "--overwrite" in cli.refused("calibrate", *FOLDERS)


def test_copies_count_once_and_a_handful_is_enough(cli, fit, tmp_path):
    for index in range(20):
        grey_photo(tmp_path / "data" / "particles" / f"{index}.png", 160)
    cli("calibrate", *FOLDERS, "--clear", "data/dissolved/day0", "--out", "model")
    assert (len(fit.clear), len(fit.solid)) == (4, MOST)


def test_from_corrected_runs(cli, fit, store, tmp_path):
    run = replayed_run(store, tmp_path / "r", [9, 5, 0, 0])
    assert "no corrections" in cli.refused("calibrate", "--runs", run)
    cli("correct", run, "--step", 3, "--label", "particles")
    cli("calibrate", "--runs", run)
    assert (len(fit.clear), len(fit.solid)) == (1, 3)


def test_a_shells_list_of_files(fit, tmp_path):
    app = typer.Typer()
    app.command(cls=ManyValues)(calibrate)
    clear, solid = (map(str, tmp_path.glob(f"data/{name}/*/*")) for name in ("diss*", "part*"))
    done = CliRunner().invoke(app, ["--clear", *clear, "--out", "model", "--solid", *solid])
    assert (done.exit_code, len(fit.clear), len(fit.solid)) == (0, 4, 4)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--clear data/dissolved", "Give both"),
        ("--clear gone --solid data/particles", "no such file or folder: gone"),
        ("--clear data --solid data/particles", "the same photograph is labelled"),
        ("--clear data/dissolved --solid data/particles --bench other", "no bench 'other'"),
    ],
)
def test_bad_input(cli, fit, arguments, cause):
    assert cause in cli.refused("calibrate", *arguments.split())


@pytest.mark.slow
def test_a_calibrated_model_classifies(cli, tmp_path):
    examples = render_examples(tmp_path / "photos", 40, seed=3)
    clear = [each.image for each in examples if each.label == "dissolved"]
    solid = [each.image for each in examples if each.label == "cloudy"]
    given = [word for file in clear[:3] for word in ("--clear", file)]
    given += [word for file in solid[:3] for word in ("--solid", file)]
    assert "After" in cli("calibrate", *given, "--out", tmp_path / "model").out
    verdicts = cli.json("classify", clear[3], solid[3], "--model", tmp_path / "model")
    assert [verdict["state"] for verdict in verdicts] == ["dissolved", "undissolved"]
