"""From the bytes that a camera or phone saved to upright RGB pixels."""

import io
import math
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pillow_heif
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from solscreen.errors import BadInput
from solscreen.vision.backend import Pixels

MAX_PIXELS = 210_000_000
"""Enough for a 200-megapixel phone."""
MAX_BYTES = 500_000_000
WORKING_PIXELS = 13_000_000
"""Larger photographs are shrunk to this or less before a backend sees them."""

_BAND_ROWS = 256
_ORIENTATION = ExifTags.Base.Orientation
_SUFFIXES = {
    "JPEG": ".jpg",
    "PNG": ".png",
    "TIFF": ".tif",
    "WEBP": ".webp",
    "HEIF": ".heic",
    "BMP": ".bmp",
}

pillow_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # `_open` holds the limit, with a message that states it.


class UnreadableImage(BadInput):
    pass


@dataclass(frozen=True)
class Photo:
    pixels: Pixels
    width: int
    height: int
    """The upright size as saved, which is larger than that of `pixels` if they were shrunk."""

    @property
    def scale(self) -> float:
        return self.pixels.shape[1] / self.width


def decode(data: bytes) -> Pixels:
    return read_photo(data).pixels


def suffix_of(data: bytes) -> str | None:
    """By content, whatever the file was called. None if it is no image within the limit."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return _SUFFIXES.get(_open(data).format or "", ".jpg")  # A phone's MPO is a JPEG.
    except Exception:  # Each of Pillow's decoders has its own errors.
        return None


def read_photo(data: bytes) -> Photo:
    if not data:
        raise UnreadableImage("the file is empty")
    try:
        with warnings.catch_warnings(action="ignore"):  # Pillow remarks on odd metadata.
            return _upright(_open(data))
    except UnidentifiedImageError as error:
        raise UnreadableImage("not a JPEG, PNG, TIFF, WebP, HEIC or BMP image") from error
    except UnreadableImage:
        raise
    except Exception as error:  # Each of Pillow's decoders has its own errors.
        raise UnreadableImage(f"the image is damaged or cut short ({error})") from error


def _open(data: bytes) -> Image.Image:
    image = Image.open(io.BytesIO(data), formats=list(_SUFFIXES))
    if image.width * image.height > MAX_PIXELS:
        raise UnreadableImage(
            f"{image.width} × {image.height} pixels is over the limit of "
            f"{MAX_PIXELS // 10**6} megapixels"
        )
    return image


def _upright(image: Image.Image) -> Photo:
    longer, shorter = max(image.size), min(image.size)
    shrink = _shrink_factor(image)
    image.draft("RGB", (max(1, image.width // shrink), max(1, image.height // shrink)))
    image.load()
    small = _shrunk(image)
    small.getexif()[_ORIENTATION] = image.getexif().get(_ORIENTATION, 1)
    image.close()
    ImageOps.exif_transpose(small, in_place=True)
    width, height = (longer, shorter) if small.width > small.height else (shorter, longer)
    return Photo(np.array(small), width, height)


def _shrink_factor(image: Image.Image) -> int:
    return math.ceil(math.sqrt(image.width * image.height / WORKING_PIXELS))


def _shrunk(image: Image.Image) -> Image.Image:
    """In RGB. A band at a time, since each step would otherwise copy the whole photograph."""
    shrink = _shrink_factor(image)

    def bands() -> Iterator[Image.Image]:
        rows = _BAND_ROWS * shrink
        for top in range(0, image.height, rows):
            yield image.crop((0, top, image.width, min(image.height, top + rows)))

    deep = image.mode.startswith("I") or image.mode == "F"
    brightest = max(float(np.asarray(band).max()) for band in bands()) if deep else None
    small = Image.new("RGB", (math.ceil(image.width / shrink), math.ceil(image.height / shrink)))
    for number, band in enumerate(bands()):
        small.paste(_opaque(_eight_bit(band, brightest).reduce(shrink)), (0, number * _BAND_ROWS))
    return small


def _eight_bit(image: Image.Image, brightest: float | None) -> Image.Image:
    if brightest is not None:
        # Pillow would clip deep greys at 255. Cameras fill 10, 12, 14 or 16 of the bits.
        full = next((n for n in (1, 255, 1023, 4095, 16383, 65535) if brightest <= n), brightest)
        scaled = np.multiply(np.asarray(image), 255 / full, dtype=np.float32)
        return Image.fromarray(scaled.clip(0, 255).astype(np.uint8))
    mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode in (mode, "L") else image.convert(mode)


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode != "RGBA":
        return image if image.mode == "RGB" else image.convert("RGB")
    backdrop = Image.new("RGB", image.size)
    backdrop.paste(image, mask=image)
    return backdrop
