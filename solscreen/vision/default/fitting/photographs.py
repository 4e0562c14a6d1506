"""Labelled photographs, from a table."""

from dataclasses import dataclass
from pathlib import Path

from solscreen.errors import BadInput
from solscreen.tables import Row, read_table
from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.default import views
from solscreen.vision.images import read_photo

LABELS = ("dissolved", "undissolved", "cloudy", "particles")
_CORNERS = ("x0", "y0", "x1", "y1")
_LONGEST_SIDE = 1280


@dataclass(frozen=True)
class Photograph:
    pixels: Pixels
    box: Box
    label: str
    group: str
    rig: str


def read_photographs(table: Path) -> list[Photograph]:
    """A row without a box is a photograph already cut to the vial."""
    rows = read_table(table, required=["image", "label", "group"])
    photographs = [_photograph(row, table.parent) for row in rows]
    if len({photograph.label == "dissolved" for photograph in photographs}) < 2:
        raise BadInput(f"{table} needs photographs both with and without solid.")
    return photographs


def _photograph(row: Row, folder: Path) -> Photograph:
    if row["label"] not in LABELS:
        raise BadInput(f"{row.place}: label {row['label']!r} is not one of {', '.join(LABELS)}.")
    try:
        photo = read_photo((folder / row["image"]).read_bytes())
    except (OSError, BadInput) as error:
        raise BadInput(f"{row.place}: cannot read {row['image']}: {error}.") from error
    x0, y0, x1, y1 = 0.0, 0.0, float(photo.width), float(photo.height)
    if any(row[corner] for corner in _CORNERS):
        x0, y0, x1, y1 = (row.number(corner) for corner in _CORNERS)
    if not (0 <= x0 <= x1 - 16 <= photo.width - 16 and 0 <= y0 <= y1 - 16 <= photo.height - 16):
        raise BadInput(f"{row.place}: the box must lie in the image and be 16 pixels or more.")
    pixels, scale = photo.pixels, min(1.0, _LONGEST_SIDE / max(photo.width, photo.height))
    if scale < 1:
        size = round(photo.width * scale), round(photo.height * scale)
        pixels = views.cut(pixels, views.whole(pixels), size)
    box = round(x0 * scale), round(y0 * scale), round(x1 * scale), round(y1 * scale)
    return Photograph(pixels, box, row["label"], row["group"], row["rig"])
