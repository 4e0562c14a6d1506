"""One picture of the worst mistakes, so that a wrong label or a blind spot shows at a glance."""

import io
import math
from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont, ImageOps

from solscreen.vision.images import read_photo
from solscreen.vision.scores import Judged

MOST = 15

_COLUMNS = 5
_WIDTH, _HEIGHT, _CAPTION, _GAP = 300, 340, 62, 8
_FONT = ImageFont.load_default(14)


def mistake_sheet(worst: Sequence[Judged]) -> bytes:
    """A PNG of the first few."""
    shown = worst[:MOST]
    across, down = _WIDTH + _GAP, _HEIGHT + _CAPTION + _GAP
    columns, rows = min(len(shown), _COLUMNS), math.ceil(len(shown) / _COLUMNS)
    sheet = Image.new("RGB", (columns * across + _GAP, rows * down + _GAP), "white")
    draw = ImageDraw.Draw(sheet)
    for index, one in enumerate(shown):
        x, y = _GAP + index % _COLUMNS * across, _GAP + index // _COLUMNS * down
        sheet.paste(ImageOps.pad(_vessel(one), (_WIDTH, _HEIGHT), color="#eeeeee"), (x, y))
        colour = "#c00000" if one.falsely_dissolved else "black"
        draw.text((x, y + _HEIGHT + 3), "\n".join(map(_fitted, _caption(one))), colour, _FONT)
    file = io.BytesIO()
    sheet.save(file, "PNG")
    return file.getvalue()


def _vessel(one: Judged) -> Image.Image:
    """Around the box that the backend found, which shows too when it looked in the wrong place."""
    photo = read_photo(one.example.image.read_bytes())
    image = Image.fromarray(photo.pixels)
    box = one.verdict.box or one.example.box
    if box is None:
        return image
    x0, y0, x1, y1 = (round(edge * photo.scale) for edge in box)
    margin = max(x1 - x0, y1 - y0) // 8 + 1
    left, top = max(0, x0 - margin), max(0, y0 - margin)
    return image.crop((left, top, min(image.width, x1 + margin), min(image.height, y1 + margin)))


def _caption(one: Judged) -> list[str]:
    chance = one.verdict.p_dissolved
    return [
        f"labelled {one.example.label}, called {one.call}",
        (one.verdict.reason or "") if chance is None else f"P(dissolved) {chance:.2f}",
        one.example.image.name if len(one.example.image.stem) < 64 else one.example.place,
    ]


def _fitted(line: str) -> str:
    while _FONT.getlength(line) > _WIDTH:
        line = line[:-4] + "..."
    return line
