"""From an image file's bytes to a verdict in that image's own coordinates."""

from dataclasses import replace

from solscreen.errors import BadInput
from solscreen.titration.verdict import Box, Verdict, unusable
from solscreen.vision.backend import AnyBackend, PairBackend
from solscreen.vision.images import read_photo
from solscreen.vision.region import rows_and_columns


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
        part = rows, columns = rows_and_columns(photo, region)
    except BadInput as error:
        return unusable(str(error))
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
        round((edge + offset) / photo.scale)
        for edge, offset in zip(verdict.box, (columns.start, rows.start) * 2, strict=True)
    )
    return replace(verdict, box=(x0, y0, min(x1, photo.width), min(y1, photo.height)))
