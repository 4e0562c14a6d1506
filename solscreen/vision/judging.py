"""From an image file's bytes to a verdict in that image's own coordinates."""

from dataclasses import replace

from solscreen.titration.verdict import Box, Verdict, unusable
from solscreen.vision.backend import Backend
from solscreen.vision.images import UnreadableImage, read_photo


def judge_image(
    backend: Backend, data: bytes, *, region: Box | None = None, follow: bool = False
) -> Verdict:
    """With a region, the backend sees only that part."""
    try:
        photo = read_photo(data)
    except UnreadableImage as error:
        return unusable(str(error))
    region = region or (0, 0, photo.width, photo.height)
    if region[2] > photo.width or region[3] > photo.height:
        return unusable(f"the region lies outside this {photo.width} × {photo.height} image")
    scale = photo.pixels.shape[1] / photo.width
    left, top, right, bottom = (round(edge * scale) for edge in region)
    verdict = backend.judge(photo.pixels[top:bottom, left:right], follow=follow)
    if verdict.box is None:
        return verdict
    x0, y0, x1, y1 = (
        round((edge + offset) / scale)
        for edge, offset in zip(verdict.box, (left, top, left, top), strict=True)
    )
    return replace(verdict, box=(x0, y0, min(x1, photo.width), min(y1, photo.height)))
