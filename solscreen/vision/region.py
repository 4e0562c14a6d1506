"""The part of a photograph that a backend is shown."""

from solscreen.errors import BadInput
from solscreen.titration.verdict import Box
from solscreen.vision.backend import Pixels
from solscreen.vision.images import read_photo


def pixels_in(data: bytes, region: Box | None) -> Pixels:
    """The region is in pixels of the photograph as saved, even where reading shrinks it."""
    photo = read_photo(data)
    if region is None:
        return photo.pixels
    if region[2] > photo.width or region[3] > photo.height:
        raise BadInput(f"the region lies outside this {photo.width} × {photo.height} image")
    x0, y0, x1, y1 = (round(edge * photo.pixels.shape[1] / photo.width) for edge in region)
    return photo.pixels[y0:y1, x0:x1]
