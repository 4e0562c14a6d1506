"""Stored photographs as pages show them: upright, small, and drawn afresh, so with no metadata."""

import io
import threading
from collections.abc import Sequence
from functools import lru_cache
from operator import sub
from pathlib import Path
from typing import Literal

from PIL import Image, ImageDraw, ImageFont, ImageOps

from solscreen.errors import BadInput
from solscreen.runs.wording import STATE_WORDS
from solscreen.titration.verdict import Box, State
from solscreen.vision.images import UnreadableImage, read_photo
from solscreen.vision.region import read_part
from solscreen_db.corrections import StoredFrame

View = Literal["vessel", "verdict", "checked"]
"""Cut to the vessel; whole, with the verdict drawn on it; or cut from the checked photograph."""

_SIDES = {"vessel": 640, "checked": 640, "verdict": 1200}
_COLOURS = {
    State.DISSOLVED: "#0b7a5b",
    State.UNDISSOLVED: "#a8480f",
    State.UNSURE: "#6a4fb3",
    State.UNUSABLE: "#b3261e",
}
_MARGIN = 0.12

# A page asks for all its pictures at once, and a phone's photograph is large when decoded.
_decoding = threading.Semaphore(2)


def picture(frame: StoredFrame, view: View) -> bytes:
    """A JPEG. A file that is lost or is no image gives a grey card that says so."""
    file = frame.checked if view == "checked" and frame.checked else frame.image
    try:
        try:
            return _drawn(file, frame.region, frame.box, frame.state, view)
        except BadInput:  # Its region may lie outside it.
            return _drawn(file, None, None, frame.state, view)
    except (OSError, UnreadableImage) as error:
        card = Image.new("RGB", (480, 480), "#e7ebee")
        text = "The file is missing" if isinstance(error, OSError) else "Not an image"
        ImageDraw.Draw(card).text((240, 240), text, "#1b262c", ImageFont.load_default(40), "mm")
        return _jpeg(card)


def with_numbered_boxes(file: Path, boxes: Sequence[Box]) -> bytes:
    """A JPEG of the part that has the vessels, with no verdict."""
    with _decoding:
        photo = read_photo(file.read_bytes())
        image = Image.fromarray(photo.pixels)
        x0s, y0s, x1s, y1s = zip(*(_scaled(box, photo.scale) for box in boxes), strict=True)
        left, top, right, _ = part = _around((min(x0s), min(y0s), max(x1s), max(y1s)), image)
        image = ImageOps.contain(image.crop(part), (_SIDES["verdict"],) * 2)
    scale = image.width / (right - left)
    size = round(min(max(image.size) / 14, 0.6 * scale * min(map(sub, x1s, x0s))))
    for number, (x0, y0, x1, y1) in enumerate(zip(x0s, y0s, x1s, y1s, strict=True), 1):
        box = _scaled((x0 - left, y0 - top, x1 - left, y1 - top), scale)
        _draw_box(image, box, str(number), "#12607a", max(10, size))
    return _jpeg(image)


@lru_cache(maxsize=256)
def _drawn(file: Path, region: Box | None, box: Box | None, state: State, view: View) -> bytes:
    """Only its region, since the rest may show other vials."""
    with _decoding:
        part = read_part(file.read_bytes(), region)
        image, box = Image.fromarray(part.pixels), part.picture(box).box
        if box and view != "verdict":
            image = image.crop(_around(_scaled(box, 1), image))
        width = image.width
        image.thumbnail((_SIDES[view], _SIDES[view]))
    if view == "verdict":
        box = box and _scaled(box, image.width / width)
        size = max(10, min(max(image.size) // 20, image.width // 8))
        _draw_box(image, box, STATE_WORDS[state], _COLOURS[state], size)
    return _jpeg(image)


def _scaled(box: Box, scale: float) -> Box:
    x0, y0, x1, y1 = (round(edge * scale) for edge in box)
    return x0, y0, max(x1, x0 + 1), max(y1, y0 + 1)


def _around(box: Box, image: Image.Image) -> Box:
    x0, y0, x1, y1 = box
    margin = round(_MARGIN * max(x1 - x0, y1 - y0))
    right, bottom = min(image.width, x1 + margin), min(image.height, y1 + margin)
    return max(0, min(x0 - margin, right - 1)), max(0, min(y0 - margin, bottom - 1)), right, bottom


def _draw_box(image: Image.Image, box: Box | None, word: str, colour: str, size: int) -> None:
    draw = ImageDraw.Draw(image)
    font, pad = ImageFont.load_default(size), size // 4
    width, height = draw.textlength(word, font) + 2 * pad, size + 2 * pad
    left, top = 0.0, 0.0
    if box:
        draw.rectangle(box, outline=colour, width=max(2, size // 8))
        left, top = max(0, min(box[0], image.width - width)), max(0, box[1] - height)
    draw.rectangle((left, top, left + width, top + height), fill=colour)
    draw.text((left + pad, top + height / 2), word, "white", font, "lm")


def _jpeg(image: Image.Image) -> bytes:
    image.save(file := io.BytesIO(), "JPEG", quality=85)
    return file.getvalue()
