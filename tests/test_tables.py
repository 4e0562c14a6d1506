import pytest

from solscreen.errors import BadInput
from solscreen.tables import read_table


def volumes(tmp_path, text, encoding="utf-8"):
    (file := tmp_path / "table.csv").write_bytes(text.encode(encoding))
    return [row.number("volume_ml") for row in read_table(file, ["image", "volume_ml"])]


@pytest.mark.parametrize(
    "text",
    [
        "image,volume_ml\r\na,0.8\r\n\r\n,\r\nb,1.5",
        "Run 7\n\nImage;Volume (mL)\na;0,8\nb;1,5\n",
        "volume_ml\timage\n0.8\ta\n1.5\tb\n",
        "image,volume_ml\n,(mL)\na,0.8\nb,1.5\n",
        "image,volume_ml\na,0.8 mL\nb,1.5ml\n",
        "image,volume_ml\na,０．８\nb,15e-1\n",
        "```csv\nimage,volume_ml\na,0.8\nb,1.5\n```\n",
        "| image | volume_ml |\n|---|---:|\n| a | 0.8 |\n| b | 1.5 |\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text, encoding):
    assert volumes(tmp_path, text, encoding) == [0.8, 1.5]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *(
            (f"image,volume_ml\na,{cell}\n", "line 2: volume_ml must be a number")
            for cell in ["800 µL", "1 L", "nan", "", "1 200", "1-2 ml", "10²", "1.2.3", "mL"]
        ),
        ("image,volume_ml\n,µL\na,800\n", "line 2: volume_ml must be a number, not 'µL'"),
        ("image;volume_ml\na;1.200\n", "decimal or a number of thousands"),
        ("image,volume_ml\na,0,8\n", "line 2 has more cells"),
        ("image,volume_ml,Volume mL\n", "more than one column named volume_ml"),
        ("image,volume_ul\na,800\n", "volume_ml is missing"),
        ("", "no header line"),
    ],
)
def test_doubt_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(BadInput, match=cause):
        volumes(tmp_path, text)
