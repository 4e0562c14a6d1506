from dataclasses import replace

import pytest
from PIL import Image
from sqlalchemy import select, update

from solscreen.runs.review.stored_examples import all_runs, named_runs, stored_examples
from solscreen.titration.verdict import State
from solscreen_db import frames, runs, tables
from solscreen_db.corrections import step_frames
from tests.support.fake_bench import FakeRig
from tests.support.gauge import Gauge
from tests.support.labelled import Cli, grey_photo
from tests.support.stored_runs import replayed_run, stored_run


@pytest.fixture
def cli(monkeypatch, capsys):
    return Cli(monkeypatch, capsys)


@pytest.fixture
def simulated(store, monkeypatch):
    """It clears at the third step, after some stirring."""
    rig = FakeRig(solubility_mg_ml=22.4)
    with monkeypatch.context() as patch:
        patch.setattr("solscreen.runs.execution.execute.open_bench", lambda *_: rig.bench())
        return stored_run(store, step_percent=50)


def labels(store, tmp_path, *ids):
    data = stored_examples(store, named_runs(store, ids), tmp_path)
    return [(each.label, each.image in data.model_labelled) for each in data.examples]


def everything(store):
    with store.session() as session:
        return [session.execute(select(t)).all() for t in tables.Base.metadata.sorted_tables]


def test_only_sure_verdicts_are_labels_and_the_latest_correction_wins(cli, store, tmp_path):
    run = replayed_run(store, tmp_path / "r", [9, 0, 5, 0.25, None, 0])
    solid, clear = ("undissolved", True), ("dissolved", True)
    assert labels(store, tmp_path, run) == [solid, solid, clear]  # Step 2 was withdrawn.

    before = cli.json("show", run)
    cli("correct", run, "--step", 4, "--label", "dissolved")
    assert "REPLAYED" in cli("correct", run[:5], "--step", 4, "--label", "Particles").out
    assert labels(store, tmp_path, run) == [solid, solid, ("particles", False), clear]
    assert cli.json("show", run)["original_result"] == before["result"]
    with store.session() as session:
        assert session.scalars(select(tables.Correction.label)).all() == ["dissolved", "particles"]

    report = cli.json("evaluate", "--runs", run, "--backend", "gauge")
    assert (report["source"], report["accuracy"], report["groups"]) == ("replayed", 3 / 4, 1)
    assert "3 of the 4 photographs scored are model-labelled" in " ".join(report["warnings"])


def test_a_correction_holds_for_every_replay_of_that_photograph(cli, store, tmp_path):
    first = replayed_run(store, tmp_path / "r", [9, 0])
    second = stored_run(store, replay=tmp_path / "r")
    cli("correct", first, "--step", 2, "--label", "cloudy")
    assert labels(store, tmp_path, first, second).count(("cloudy", False)) == 2


def test_dissolved_does_not_reach_back_to_frames_that_showed_solid(cli, store, simulated, tmp_path):
    def corrected():
        return [f.correction and f.correction.label for f in step_frames(store, simulated, 3)]

    states = [frame.state for frame in step_frames(store, simulated, 3)]
    assert (states[0], states[-1]) == ("undissolved", "dissolved")
    examples = stored_examples(store, named_runs(store, [simulated]), tmp_path).examples
    assert {each.label for each in examples if "step 3" in each.place} == {"dissolved"}

    cli("correct", simulated, "--step", 3, "--label", "dissolved")
    assert corrected() == [state if state == "dissolved" else None for state in states]
    cli("correct", simulated, "--step", 3, "--label", "particles")
    cli("correct", simulated, "--step", 3, "--label", "cloudy", "--frame", 1)
    assert corrected() == ["cloudy"] + ["particles"] * (len(states) - 1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--step 3 --label cloudy", "steps 1 to 2, not 3"),
        ("--step 1 --label milky", "'milky' is not one of"),
        ("--step 1 --label cloudy --frame 0", "frames 1 to 1, not 0"),
        ("--step 2 --label cloudy", "unusable"),
    ],
)
def test_a_bad_correction_is_refused(cli, store, tmp_path, arguments, cause):
    run = replayed_run(store, tmp_path / "r", [9, None])
    before = everything(store)
    assert cause in cli.refused("correct", run, *arguments.split())
    assert everything(store) == before


def test_simulated_runs_are_never_pooled_with_measured_ones(cli, store, simulated, tmp_path):
    measured = replayed_run(store, tmp_path / "r", [9, 0])
    with store.session() as session:
        session.execute(update(tables.Run).filter_by(id=measured).values(source="measured"))
    assert [run.id for run in all_runs(store)] == [measured]
    train = ("train", "--backend", "brightness", "--out", tmp_path / "model")
    assert "never pooled" in cli.refused(*train, "--runs", measured, simulated)
    assert f"the measured run {measured}" in cli(*train, "--all-runs").out


def test_frames_are_cropped_to_the_region_that_was_judged(cli, store, tmp_path):
    run = replayed_run(store, tmp_path / "r", [9])
    photo = frames.ImageFile(grey_photo(tmp_path / "a.png", 9).read_bytes(), ".png")
    other = frames.add_frame(store, photo)
    with store.session() as session:
        changed = {"image_sha256": other.image_sha256, "region": [4, 2, 36, 38]}
        session.execute(update(tables.Frame).values(changed))
    [example] = stored_examples(store, [runs.find(store, run)], tmp_path).examples
    assert (Image.open(example.image).size, example.box) == ((32, 36), (0, 2, 24, 26))


def test_the_same_backend_gives_the_same_result_and_writes_nothing(cli, store, simulated):
    before = everything(store)
    report = cli.json("rejudge", simulated, "--backend", "gauge")
    assert report["result"] == report["stored"]["result"]
    assert (report["source"], report["result"]["kind"]) == ("simulated", "between")
    assert all(step["stored"] == step["rejudged"] for step in report["steps"])
    assert "SIMULATED" in cli("rejudge", simulated, "--backend", "gauge").out
    assert everything(store) == before


class Hasty(Gauge):
    def judge(self, pixels):
        verdict = super().judge(pixels)
        return replace(verdict, state=State.DISSOLVED) if verdict.features["mg"] < 20 else verdict


def test_new_verdicts_move_the_bracket(cli, store, tmp_path, monkeypatch):
    run = replayed_run(store, tmp_path / "r", [30, 9, 0])
    monkeypatch.setattr("solscreen.vision.registry.load_backend", lambda *_: Hasty())
    report = cli.json("rejudge", run)
    assert report["stored"]["result"]["first_clear_ml"] == 1.0
    assert report["result"]["first_clear_ml"] == 0.9
    assert cli("rejudge", run).out.count("differs") == 1


def test_a_clear_step_that_the_run_never_confirmed_gives_no_bound(cli, simulated, monkeypatch):
    monkeypatch.setattr("solscreen.vision.registry.load_backend", lambda *_: Hasty())
    report = cli.json("rejudge", simulated)
    assert [step["rejudged"] for step in report["steps"]] == ["undissolved", None, "dissolved"]
    assert report["result"]["first_clear_ml"] == report["stored"]["result"]["first_clear_ml"]
    # The first step was held too briefly to stand in for the second.
    assert report["result"]["high_mg_ml"] is None
    assert report["stored"]["result"]["kind"] == "between"
