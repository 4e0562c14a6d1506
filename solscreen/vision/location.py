"""Takes out of a photograph where it was taken."""

import io
import warnings

from PIL import ExifTags, Image, ImageOps

from solscreen.vision.images import suffix_of

_LOSSLESS = ("PNG", "TIFF")


def without_location(data: bytes) -> bytes:
    """The same bytes if they name no place, and none if they cannot be cleared of it.

    Otherwise it is saved afresh, upright and at its full size, with no metadata at all.
    """
    if not suffix_of(data):
        return b""
    try:
        with warnings.catch_warnings(action="ignore"), Image.open(io.BytesIO(data)) as image:
            has_gps = image.getexif().get_ifd(ExifTags.IFD.GPSInfo)
            return _afresh(image) if has_gps or b"GPS" in (image.info.get("xmp") or b"") else data
    except Exception:  # Each of Pillow's decoders has its own errors.
        return b""


def _afresh(image: Image.Image) -> bytes:
    upright, file = ImageOps.exif_transpose(image), io.BytesIO()
    upright.info = {}
    if image.format in _LOSSLESS:
        upright.save(file, image.format)
    else:
        upright.convert("RGB").save(file, "JPEG", quality=95, subsampling=0)
    return file.getvalue()
