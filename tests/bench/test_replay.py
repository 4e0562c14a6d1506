import json

import pytest

from solscreen.bench.replay import read_recording
from solscreen.errors import BadInput
from solscreen.runs import models
from tests.support.recordings import write_recording
from tests.support.videos import Clock, write_video


@pytest.fixture
def folder(tmp_path):
    return write_recording(tmp_path / "recording", [9, 0])


def read(folder, text, encoding="utf-8"):
    (folder / "recording.csv").write_bytes(text.encode(encoding))
    recording = read_recording(folder)
    return [
        (image.name, step.volume_ml, step.hold_s)
        for image, step in zip(recording.images, recording.steps, strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("image,volume_ml,elapsed_s\n0.png,0.8,0\n1.png,0.9,180\n", "utf-8"),
        (
            "Série 3\r\n\r\nImage;Volume (mL);Elapsed s\r\n0.png;0,8;0\r\n;;\r\n1.png;0,9;180",
            "cp1252",
        ),
        ("elapsed_s\timage\tvolume_ml\n20\t.\\0.png\t.8\n200\t1.png\t0.90\n", "utf-16"),
    ],
)
def test_a_table_as_people_save_it(folder, text, encoding):
    assert read(folder, text, encoding) == [("0.png", 0.8, 0), ("1.png", 0.9, 180)]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0.png,0.8\nlost.png,0.9", "line 3.*'lost.png' is missing"),
        ("0.png,0.8\n1.png,0.8", "line 3.*must rise"),
        ("0.png,0", "line 2.*must rise"),
        ("0.png,nan", "line 2.*must be a number"),
        ("", "1 to 1000 rows"),
    ],
)
def test_a_faulty_recording_names_its_line(folder, rows, cause):
    with pytest.raises(BadInput, match=cause):
        read(folder, f"image,volume_ml\n{rows}\n")


def filmed(tmp_path, table):
    folder = write_video(tmp_path / "film" / "run 3.mp4", 40).parent
    (folder / "recording.csv").write_text(table)
    return folder


def test_a_video_is_judged_just_before_each_dose(command, without_prefect, monkeypatch, tmp_path):
    clock, seen = Clock(), []

    def judge(pixels):
        seen.append(Clock().judge(pixels))
        return seen[-1]

    clock.judge = judge
    monkeypatch.setattr(models, "load_backend", lambda *_: clock)
    folder = filmed(tmp_path, "Volume (mL);Dosed (s)\n1;0\n2;10\n3;12\n4;21\n5;30")
    sample = ["--solute", "caffeine", "--solvent", "water", "--mass-mg", 120]
    printed, _ = command("run-titration", *sample, "--replay", folder, "--json")
    run = json.loads(printed)
    assert [verdict.features["second"] for verdict in seen] == [8, 11, 19, 28, 38]
    assert run["source"] == "replayed"
    assert 27 < run["result"]["low_mg_ml"] <= 120 / 4 and run["result"]["high_mg_ml"] >= 120 / 3


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        ("volume_ml,dosed_s\n1,0\n2,45", "line 3.*the video lasts 40 s"),
        ("volume_ml,dosed_s\n1,9\n2,9", "line 3.*dosed_s must rise"),
        ("volume_ml,dosed_s\n1,0\n2,0:20", "line 3.*must be a number"),
        ("volume_ml,elapsed_s\n1,0", "For a video it needs dosed_s"),
    ],
)
def test_a_faulty_log_of_doses_names_the_cause(tmp_path, table, cause):
    with pytest.raises(BadInput, match=cause):
        read_recording(filmed(tmp_path, table))


def test_a_log_needs_one_sound_video(tmp_path):
    folder = filmed(tmp_path, "volume_ml,dosed_s\n1,0")
    (folder / "another.mov").write_bytes(b"torn")
    with pytest.raises(BadInput, match="one video, not 2"):
        read_recording(folder)
    (folder / "run 3.mp4").unlink()
    with pytest.raises(BadInput, match=r"another\.mov: the video is damaged"):
        read_recording(folder)
