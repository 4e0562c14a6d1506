"""Takes the photograph that a run has asked a phone for."""

import hashlib
import threading
from typing import BinaryIO

from solscreen.bench.drivers.phone import PHOTOGRAPH
from solscreen.runs.by_hand import OF_ANOTHER_VIAL, SENT_BEFORE
from solscreen.runs.execution.frame_judge import image_files
from solscreen.server.errors import Refusal
from solscreen.vision.images import UnreadableImage, decode
from solscreen_db import guidance
from solscreen_db.records import read_run
from solscreen_db.runs import NotWaiting
from solscreen_db.store import Store

# It bounds the memory of decoding, and makes one step of the check for a repeat and the storing.
_one_at_a_time = threading.Lock()


def keep_photograph(store: Store, run_id: str, number: int, file: BinaryIO) -> None:
    """One that is refused is not kept, and the run still waits for its photograph."""
    with _one_at_a_time:
        question = read_run(store, run_id).question
        if not question or question.number != number or PHOTOGRAPH not in question.choices:
            raise NotWaiting(f"Run {run_id} is not waiting for that photograph.")
        data = file.read()
        try:
            pixels_sha256 = hashlib.sha256(decode(data).tobytes()).hexdigest()
        except UnreadableImage as error:
            raise Refusal(422, f"That file cannot be used: {error}.", ["image"]) from error
        if set(guidance.prompts_shown(store, run_id, pixels_sha256)) - {number}:
            raise Refusal(422, SENT_BEFORE, ["image"])
        if guidance.serves_another_vial(store, pixels_sha256, [run_id]):
            raise Refusal(422, OF_ANOTHER_VIAL, ["image"])
        [image] = image_files([data])
        guidance.add_upload(store, run_id, number, image, pixels_sha256)
