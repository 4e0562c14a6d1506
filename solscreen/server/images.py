"""A run's photographs and features, and verdicts on uploads."""

import asyncio
import io
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile
from fastapi.responses import FileResponse
from PIL import Image

from solscreen.errors import BadInput
from solscreen.runs.execution.frame_judge import FrameJudge
from solscreen.runs.models import shared_backend
from solscreen.server.errors import Refusal, documented
from solscreen.server.state import AppState, TheApp
from solscreen.server.submitting import listed_folder
from solscreen.vision.images import UnreadableImage, decode
from solscreen.vision.registry import find_backend, needs_backgrounds
from solscreen_db.announcement import preview_path
from solscreen_db.frame_records import FrameRecord, VerdictRecord, image_file, read_frames

router = APIRouter(prefix="/v1", tags=["images"])

_PREVIEW_SIDE = 1024
_UNCHANGING = {"Cache-Control": "private, max-age=86400", "X-Content-Type-Options": "nosniff"}

# One at a time, and off the threads that answer everything else.
_judge = ThreadPoolExecutor(1, "classify")


class Frame(FrameRecord):
    image_url: str
    preview_url: str
    """Needs no token, so it can go in a web page."""


class Verdict(VerdictRecord):
    image: str


@router.get("/titrations/{run_id}/frames", responses=documented(404))
def list_frames(hub: TheApp, run_id: str, vectors: bool = False) -> list[Frame]:
    """Every photograph of the run, with its verdict and features."""
    return [
        Frame(
            **dict(frame),
            image_url=f"/v1/images/{frame.image_sha256}",
            preview_url=preview_path(hub.credentials.preview_key, frame.image_sha256),
        )
        for frame in read_frames(hub.store, hub.run(run_id).id, vectors=vectors)
    ]


@router.get(
    "/images/{sha256}",
    response_class=Response,
    responses={200: {"content": {"*/*": {}}}} | documented(404),
)
def get_image(hub: TheApp, sha256: str) -> FileResponse:
    """The file as the camera saved it."""
    return FileResponse(_file(hub, sha256), headers=_UNCHANGING)


@router.get(
    "/images/{sha256}/preview",
    response_class=Response,
    responses={200: {"content": {"image/jpeg": {}}}} | documented(404),
)
def get_preview(hub: TheApp, sha256: str) -> Response:
    """A small upright JPEG with no metadata. A frame's `preview_url` signs for it."""
    try:
        image = Image.fromarray(decode(_file(hub, sha256).read_bytes()))
    except UnreadableImage as error:
        raise Refusal(404, f"It has no preview: {error}.") from error
    image.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE))
    image.save(jpeg := io.BytesIO(), "JPEG", quality=88)
    return Response(jpeg.getvalue(), media_type="image/jpeg", headers=_UNCHANGING)


@router.post("/classify")
async def classify(
    hub: TheApp,
    image: UploadFile,
    checked: UploadFile | None = None,
    backend: Annotated[str, Form()] = "default",
    model: Annotated[Path | None, Form()] = None,
) -> Verdict:
    """Judge one photograph. A file that is no image is `unusable`. ASSNet needs `checked` too."""
    uploads = [image, checked] if checked else [image]
    verdict = _judge.submit(_classify, hub, uploads, backend, model)
    return await asyncio.wrap_future(verdict)


def _classify(
    hub: AppState, uploads: list[UploadFile], backend: str, model: Path | None
) -> Verdict:
    try:
        find_backend(backend)
    except BadInput as error:
        raise Refusal(422, str(error), ["backend"]) from error
    if (paired := needs_backgrounds(backend)) != (len(uploads) == 2):
        message = f"checked: {backend} {'needs a' if paired else 'takes no'} second photograph."
        raise Refusal(422, message, ["checked"])
    folder = listed_folder("model", model, hub.settings.model_folders)
    try:
        eye = FrameJudge(hub.store, shared_backend(backend, folder), keeps_location=False)
    except BadInput as error:
        raise Refusal(422, str(error), ["model"]) from error
    name = "".join(filter(str.isprintable, uploads[0].filename or ""))[:200]
    verdict = eye.judge_file(name, [upload.file.read() for upload in uploads])
    return Verdict.model_validate(vars(verdict) | {"image": name})


def _file(hub: AppState, sha256: str) -> Path:
    file = image_file(hub.store, sha256) if re.fullmatch(r"[0-9a-f]{64}", sha256) else None
    if file is None or not file.is_file():
        raise Refusal(404, "Its file is not in the image folder." if file else "No such image.")
    return file
