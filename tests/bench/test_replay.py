import pytest

from solscreen.bench.replay import read_recording
from solscreen.errors import BadInput
from tests.support.recordings import write_recording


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
