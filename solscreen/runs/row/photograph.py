"""One photograph of the row. No run hears of it until she has said which vial is which."""

import hashlib
from collections.abc import Mapping, Sequence

from solscreen.errors import BadInput
from solscreen.runs import amending, by_hand
from solscreen.runs.execution.frame_judge import FrameJudge, image_files, reference_fault
from solscreen.runs.models import backend_of
from solscreen.runs.reporting.progress import Progress
from solscreen.runs.reporting.report import Report
from solscreen.runs.row.row import Row, RowVial
from solscreen.titration.questions import SKIP
from solscreen.titration.verdict import Box, Verdict
from solscreen.vision.images import Photo, UnreadableImage, read_photo
from solscreen_db import guidance
from solscreen_db.browser_tables import RowEntry
from solscreen_db.corrections import latest_frame
from solscreen_db.frame_records import image_file

_MARGIN = 0.6
"""Around a vessel, in its widths: the backend finds it again within its region."""


def take(row: Row, data: bytes) -> None:
    """Of the blank or the row, whichever is due. Raises BadInput if it cannot serve."""
    try:
        photo = read_photo(data)
    except UnreadableImage as error:
        raise BadInput(f"That file cannot be used: {error}.") from error
    vials, pixels = row.due(row.task), hashlib.sha256(photo.pixels.tobytes()).hexdigest()
    same = [entry for entry in row.entries if entry.facts.get("pixels") == pixels]
    if any(len(row.waiting_on(entry)) < len(entry.actions) for entry in same):
        raise BadInput(by_hand.SENT_BEFORE)
    _check_is_unused(row, pixels)
    judge = FrameJudge(row.store, backend_of(vials[0].run))
    found = judge.judge_vessels(f"row {row.id}", data)
    if not (vessels := [verdict for verdict in found if verdict.box]):
        why = found[0].reason if found else "no vial is in view"
        raise BadInput(f"That photograph cannot be used: {why}. Take it again.")
    if row.task == "blank":
        _take_blank(row, data, pixels, vessels)
        return
    boxes = [verdict.box for verdict in vessels if verdict.box]
    regions = [_region(box, boxes, photo) for box in boxes]
    image = hashlib.sha256(data).hexdigest()
    row.note("photograph", vials, pixels=pixels, image=image, boxes=boxes, regions=regions)


def unconfirmed(row: Row) -> RowEntry | None:
    entry = row.latest("photograph", "confirmed")
    return entry if entry and row.waiting_on(entry) else None


def likely_vials(row: Row, entry: RowEntry) -> Sequence[RowVial] | None:
    """One for each box. None if the count fits no likely state of the row."""
    unfinished = [vial for vial in row.vials if vial.is_open]
    states = (unfinished, row.vials, row.waiting_on(entry))
    return next((vials for vials in states if len(vials) == len(entry.facts["boxes"])), None)


def retakable(row: Row) -> RowEntry | None:
    """The photograph that was last confirmed, until the row is stirred again."""
    entry = row.latest("confirmed", "discarded", "countdown")
    return entry if entry and entry.kind == "confirmed" else None


def confirm(row: Row, entry: RowEntry, places: Mapping[int, int]) -> None:
    """`places` has each box's index by its vial's place. A vial with none waits for a retake."""
    seen = [vial for vial in row.waiting_on(entry) if vial.place in places]
    if not seen:
        raise BadInput("None of those vials needs a photograph now. Take it again.")
    file = image_file(row.store, entry.facts["image"])
    image, regions = [file.read_bytes() if file else b""], entry.facts["regions"]
    _keep_for(row, seen, image[0], entry.facts["pixels"])
    row.note("confirmed", photograph=entry.number, places=sorted(places))
    done = [
        (vial, vial.action.number, Report(image=image, region=regions[places[vial.place]]))
        for vial in seen
    ]
    for error in row.report(done).values():
        raise error


def discard(row: Row, entry: RowEntry, by: str) -> None:
    """For each vial that it judged. Unless something has followed from it, another is due."""
    store = row.store
    for vial in row.vials:
        frame = latest_frame(store, vial.run.id)
        if vial.place not in entry.facts["places"] or not frame or vial.run.void:
            continue
        with store.locks.run(vial.run.id):
            is_due_again = vial.is_open and by_hand.may_retake(store, frame)
            if vial.task == "dose":
                by_hand.decline_dose(store, vial.run.id)
            amending.discard(store, [frame], by_hand.WRONG_PICTURE, by)
            if is_due_again and vial.task == "stir":  # A dose or a question lapses by itself.
                Progress(store, vial.run).hand_out()
    row.note("discarded")


def _check_is_unused(row: Row, pixels: str) -> None:
    if guidance.serves_another_vial(row.store, pixels, [vial.run.id for vial in row.vials]):
        raise BadInput(by_hand.OF_ANOTHER_VIAL)


def _keep_for(row: Row, vials: Sequence[RowVial], data: bytes, pixels: str) -> None:
    _check_is_unused(row, pixels)
    [image] = image_files([data])
    for vial in vials:
        guidance.add_upload(row.store, vial.run.id, vial.action.number, image, pixels)


def _take_blank(row: Row, data: bytes, pixels: str, vessels: Sequence[Verdict]) -> None:
    """The first run keeps it for the bench, so the others need none of their own."""
    if len(vessels) > 1:
        raise BadInput(f"That shows {len(vessels)} vessels. Photograph the blank alone.")
    if fault := reference_fault("blank", vessels[0]):
        raise BadInput(f"That photograph cannot be used: {fault}. Take it again.")
    first, *others = row.due("blank")
    _keep_for(row, [first], data, pixels)
    row.note("blank", [first], pixels=pixels)
    skipping = [(vial, vial.action.number, Report(answer=SKIP)) for vial in others]
    row.report([(first, first.action.number, Report(image=[data])), *skipping])


def _region(box: Box, boxes: Sequence[Box], photo: Photo) -> Box:
    """The box with a margin, but for what belongs to a neighbour."""
    x0, y0, x1, y1 = box
    margin = round(_MARGIN * (x1 - x0))
    left, top = max(0, x0 - margin), max(0, y0 - margin)
    right, bottom = min(photo.width, x1 + margin), min(photo.height, y1 + margin)
    for a0, b0, a1, b1 in boxes:
        if a1 <= left or a0 >= right or b1 <= top or b0 >= bottom:
            continue
        across, down = (a0 + a1 - x0 - x1) / (x1 - x0), (b0 + b1 - y0 - y1) / (y1 - y0)
        if abs(across) > abs(down):
            left, right = (left, max(a0, x1)) if across > 0 else (min(a1, x0), right)
        elif down:
            top, bottom = (top, max(b0, y1)) if down > 0 else (min(b1, y0), bottom)
    return left, top, right, bottom
