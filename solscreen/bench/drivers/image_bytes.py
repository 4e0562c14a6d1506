"""The image files that cameras hand over."""

from io import BytesIO
from typing import Any

from numpy.typing import NDArray
from PIL import Image
from pillow_heif import register_heif_opener

MAX_IMAGE_BYTES = 64_000_000

_FORMATS = ("JPEG", "PNG", "HEIF", "TIFF", "BMP", "WEBP")


def is_whole_image(data: bytes) -> bool:
    # A copy on Windows sets the length first, and a JPEG decoder takes the zeros for pixels.
    unfilled = data.endswith(bytes(1024)) and not data.rstrip(b"\0").endswith(b"\xff\xd9")
    if data.startswith(b"\xff\xd8") and unfilled:
        return False
    try:
        with _open(data) as image:
            image.draft(None, (1, 1))  # A JPEG is still read to its end, only faster.
            image.load()
    except Exception:  # Decoders raise many kinds on a damaged file.
        return False
    return True


def describe_size(data: bytes) -> str:
    with _open(data) as image:
        return f"{image.width} × {image.height} px"


def encode_jpeg(rgb: NDArray[Any]) -> bytes:
    file = BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()


def _open(data: bytes) -> Image.Image:
    register_heif_opener()
    return Image.open(BytesIO(data), formats=_FORMATS)
