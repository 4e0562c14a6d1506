"""From an image file's bytes to a verdict in that image's own coordinates."""

from dataclasses import replace

from solscreen.errors import BadInput
from solscreen.titration.verdict import Box, Verdict, unusable
from solscreen.vision.backend import AnyBackend, PairBackend
from solscreen.vision.images import UnreadableImage, read_photo


def judge_image(
    backend: AnyBackend,
    data: bytes,
    checked: bytes | None = None,
    *,
    region: Box | None = None,
    follow: bool = False,
) -> Verdict:
    """With a region, the backend sees only that part."""
    try:
        photo = read_photo(data)
        second = None if checked is None else read_photo(checked)
    except UnreadableImage as error:
        return unusable(str(error))
    region = region or (0, 0, photo.width, photo.height)
    if region[2] > photo.width or region[3] > photo.height:
        return unusable(f"the region lies outside this {photo.width} × {photo.height} image")
    scale = photo.pixels.shape[1] / photo.width
    left, top, right, bottom = (round(edge * scale) for edge in region)
    part = (slice(top, bottom), slice(left, right))
    if not isinstance(backend, PairBackend):
        verdict = backend.judge(photo.pixels[part], follow=follow)
    elif second is None:
        raise BadInput(f"{backend.model.backend} needs a photograph on the checked background too.")
    elif second.pixels.shape != photo.pixels.shape:
        return unusable("the white and the checked photograph differ in size")
    else:
        verdict = backend.judge_pair(photo.pixels[part], second.pixels[part])
    if verdict.box is None:
        return verdict
    x0, y0, x1, y1 = (
        round((edge + offset) / scale)
        for edge, offset in zip(verdict.box, (left, top, left, top), strict=True)
    )
    return replace(verdict, box=(x0, y0, min(x1, photo.width), min(y1, photo.height)))
