"""The part of a photograph that a backend is shown."""

from solscreen.errors import BadInput
from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.images import Photo, read_photo


def pixels_in(data: bytes, region: Box | None) -> Pixels:
    photo = read_photo(data)
    return photo.pixels[rows_and_columns(photo, region)]


def rows_and_columns(photo: Photo, region: Box | None) -> tuple[slice, slice]:
    """The region is in pixels of the photograph as saved, even where reading shrinks it."""
    if region is None:
        return slice(0, None), slice(0, None)
    if region[2] > photo.width or region[3] > photo.height:
        raise BadInput(f"the region lies outside this {photo.width} × {photo.height} image")
    x0, y0, x1, y1 = (round(edge * photo.scale) for edge in region)
    return slice(y0, y1), slice(x0, x1)
