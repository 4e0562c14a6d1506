"""A row of vials: one address, which always shows what is to be done now."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Path, Request, Response, UploadFile

from solscreen.errors import BadInput
from solscreen.pages.pictures import with_numbered_boxes
from solscreen.runs import service
from solscreen.runs.reporting.report import Report
from solscreen.runs.row import countdown, photograph
from solscreen.runs.row.row import Row, RowVial, open_row
from solscreen.runs.slips import likely_slip, typed_ml
from solscreen.server.errors import Refusal
from solscreen.server.state import AppState, TheApp
from solscreen.server.web import owners
from solscreen.server.web.amending import who
from solscreen.server.web.responses import see_other
from solscreen.server.web.row_screens import key_of, row_page
from solscreen.server.web.starting import typed_number
from solscreen.titration.questions import UNKNOWN, Topic
from solscreen_db import actions, row_entries
from solscreen_db.frame_records import image_file
from solscreen_db.runs import NotWaiting
from solscreen_db.tables import Action

router = APIRouter(prefix="/rows/{row_id}")

_STALE = "That screen was out of date, so nothing was recorded from it. This is where the row is."


async def _fields(request: Request) -> dict[str, str]:
    return {name: str(value).strip() for name, value in (await request.form()).items()}


Fields = Annotated[dict[str, str], Depends(_fields)]
Keys = Annotated[list[str], Form(alias="vial")]
"""Each is `key_of` a vial."""
Number = Annotated[int, Form()]


def _own(hub: TheApp, request: Request, row_id: str) -> None:
    owners.require_own(hub, request, row_id)


_BY_OWNER = [Depends(_own)]


@router.get("")
def show_row(hub: TheApp, request: Request, row_id: str) -> Response:
    with _opened(hub, row_id) as row:
        return row_page(row, is_own=not owners.other_owner(hub, request, row.id))


@router.post("/take")
def take_row_over(hub: TheApp, request: Request, row_id: str) -> Response:
    with _opened(hub, row_id) as row:
        owners.take_over(hub, request, row.id)
        return row_page(row, notice=owners.TAKEN_OVER if row.task == "dose" else None)


@router.post("/doses", dependencies=_BY_OWNER)
def book_doses(hub: TheApp, row_id: str, fields: Fields) -> Response:
    """One vial's, or all. A doubt about one does not keep the others from being booked."""
    typed = {name[3:]: text for name, text in fields.items() if name.startswith("ml-")}
    keys = [key for key in typed if fields.get("only") in (None, key)]
    with _opened(hub, row_id) as row:
        done, faults, doubts = [], {}, {}
        for key in keys:
            vial, action = _named(row, key)
            if not (ml := typed_ml(typed[key])):
                faults[vial.place] = "Give the volume in mL. If nothing went in, add it now."
            elif fields.get(f"sure-{key}") != typed[key] and (slip := _slip(row, vial, action, ml)):
                doubts[vial.place] = slip
            else:
                done.append((vial, action.number, Report(ml=ml)))
        refused = row.report(done)
        if any(isinstance(error, NotWaiting) for error in refused.values()):
            stale = [place for place, error in refused.items() if isinstance(error, NotWaiting)]
            notice = (
                f"That list was out of date: what it said of vial {', '.join(map(str, stale))} "
                "was not recorded. This is where the row is."
            )
            return row_page(row, 409, notice=notice)
        faults |= {place: _sentence(error) for place, error in refused.items()}
        if faults or doubts:
            places = ", ".join(map(str, sorted(faults | doubts)))
            error = f"Nothing is recorded yet for vial {places}. Check it below."
            return row_page(row, 422, error=error, typed=typed, faults=faults, doubts=doubts)
        return row_page(row, typed=typed) if row.task == "dose" else _back(row)


@router.post("/answer", dependencies=_BY_OWNER)
def answer(hub: TheApp, row_id: str, keys: Keys, fields: Fields) -> Response:
    typed = fields.get("answer", "")
    with _opened(hub, row_id) as row:
        named = [_named(row, key) for key in keys]
        vial, action = named[0]
        if action.asked.get("topic") == Topic.DOSE and typed != UNKNOWN:
            if (ml := typed_ml(typed)) is None:
                error = "Nothing was recorded. Give the volume as one number, in mL."
                return row_page(row, 422, error=error, typed=fields)
            slip = _slip(row, vial, action, ml)
            if slip and fields.get("sure") != typed:
                error = f"Nothing is recorded yet. {slip} Correct it, or confirm it below."
                return row_page(row, 422, error=error, typed=fields, doubts={vial.place: slip})
        return _reported(row, named, Report(answer=typed))


@router.post("/temperature", dependencies=_BY_OWNER)
def book_temperature(hub: TheApp, row_id: str, keys: Keys, fields: Fields) -> Response:
    with _opened(hub, row_id) as row:
        try:
            celsius = typed_number(fields.get("celsius", ""), "°C")
        except BadInput:
            return row_page(row, 422, error="Give the temperature as one number, in °C.")
        return _reported(row, [_named(row, key) for key in keys], Report(celsius=celsius))


@router.post("/stir", dependencies=_BY_OWNER)
def start_stirring(hub: TheApp, row_id: str, keys: Keys) -> Response:
    with _opened(hub, row_id) as row:
        if row.is_halted or row.task != "stir" or not {*keys} & {*map(key_of, row.due("stir"))}:
            return row_page(row, 409, notice=_STALE)
        if not countdown.stirring(row):
            countdown.start(row)
        return _back(row)


@router.post("/stirred", dependencies=_BY_OWNER)
def stop_stirring(
    hub: TheApp,
    row_id: str,
    number: Number,
    until: Annotated[Literal["now", "zero"] | None, Form()] = None,
) -> Response:
    """Long after the countdown's end, only she can say until when the row was stirred."""
    with _opened(hub, row_id) as row:
        clock = countdown.stirring(row)
        if clock and clock.number == number and (until or not clock.is_long_over):
            seconds = min(clock.gone_s, clock.seconds) if until == "zero" else clock.gone_s
            countdown.stop(row, seconds)
        return _back(row)


@router.post("/photograph", dependencies=_BY_OWNER)
def take_photograph(
    hub: TheApp, row_id: str, of: Annotated[str, Form()], image: UploadFile
) -> Response:
    with _opened(hub, row_id) as row:
        is_due = row.task == ("blank" if of == "blank" else "photograph")
        if row.is_halted or not is_due or (of != "blank" and countdown.settling(row)):
            return row_page(row, 409, notice=_STALE)
        try:
            photograph.take(row, image.file.read())
        except BadInput as error:
            return row_page(row, 422, error=str(error))
        return _back(row)


@router.post("/which", dependencies=_BY_OWNER)
def confirm_vials(hub: TheApp, row_id: str, number: Number, fields: Fields) -> Response:
    with _opened(hub, row_id) as row:
        entry = photograph.unconfirmed(row)
        if not entry or entry.number != number:
            is_repeat = (last := row.latest("confirmed")) and last.facts["photograph"] == number
            return _back(row) if is_repeat else row_page(row, 409, notice=_STALE)
        try:
            photograph.confirm(row, entry, _boxes_by_place(row, len(entry.facts["boxes"]), fields))
        except BadInput as error:
            return row_page(row, 422, error=str(error), typed=fields)
        return _back(row)


@router.post("/retake", dependencies=_BY_OWNER)
def retake_row(hub: TheApp, request: Request, row_id: str, number: Number) -> Response:
    with _opened(hub, row_id) as row:
        entry = photograph.retakable(row)
        if row.is_halted or not entry or entry.number != number:
            return row_page(row, 409, notice=_STALE)
        photograph.discard(row, entry, who(hub, request))
        return _back(row)


@router.post("/end", dependencies=_BY_OWNER)
def end_vials(
    hub: TheApp, row_id: str, places: Annotated[list[int] | None, Form(alias="place")] = None
) -> Response:
    with _opened(hub, row_id) as row:
        if not places:
            return row_page(row, 422, error="No vial was ticked, so none has ended.")
        row.end([vial for vial in row.vials if vial.is_open and vial.place in places])
        return _back(row)


@router.post("/resume", dependencies=_BY_OWNER)
def resume_row(hub: TheApp, row_id: str) -> Response:
    with _opened(hub, row_id) as row:
        for vial in row.vials:
            service.resume(hub.store, vial.run.id)
        return _back(row)


@router.get("/photographs/{number}.jpg")
def show_boxes(hub: TheApp, row_id: str, number: Annotated[int, Path(ge=1)]) -> Response:
    entries = row_entries.of_row(hub.store, hub.run(row_id).id)
    facts = entries[number - 1].facts if number <= len(entries) else {}
    if "boxes" not in facts or not (file := image_file(hub.store, facts["image"])):
        raise Refusal(404, "There is no such photograph.")
    headers = {"Cache-Control": "private, max-age=3600", "X-Content-Type-Options": "nosniff"}
    return Response(with_numbered_boxes(file, facts["boxes"]), 200, headers, "image/jpeg")


@contextmanager
def _opened(hub: AppState, row_id: str) -> Iterator[Row]:
    if (run := hub.run(row_id)).reported_by != "person":
        raise Refusal(404, f"Run {row_id} is not part of a row.")
    with open_row(hub.store, run) as row:
        yield row


def _named(row: Row, key: str) -> tuple[RowVial, Action]:
    for vial in row.vials:
        if key.startswith(f"{vial.place}-"):
            for action in actions.of_run(row.store, vial.run.id):
                if key == f"{vial.place}-{action.number}":
                    return vial, action
    raise Refusal(409, _STALE)


def _reported(row: Row, named: Sequence[tuple[RowVial, Action]], report: Report) -> Response:
    for error in row.report([(vial, action.number, report) for vial, action in named]).values():
        if isinstance(error, NotWaiting):
            return row_page(row, 409, notice=_STALE)
        return row_page(row, 422, error=f"Nothing was recorded. {_sentence(error)}")
    return _back(row)


def _slip(row: Row, vial: RowVial, action: Action, ml: float) -> str | None:
    if action.reported is not None:
        return None
    return likely_slip(row.store, vial.run.id, ml, in_doubt=action.kind == "ask")


def _boxes_by_place(row: Row, count: int, fields: Mapping[str, str]) -> dict[int, int]:
    known = {str(vial.place): vial.place for vial in row.vials}
    boxes: dict[int, int] = {}
    for index in range(count):
        if (chosen := fields.get(f"box-{index + 1}", "")) == "other":
            continue
        if (place := known.get(chosen)) is None:
            raise BadInput(f"Say what is in box {index + 1}.")
        if place in boxes:
            raise BadInput(f"Vial {place} cannot be in box {boxes[place] + 1} and box {index + 1}.")
        boxes[place] = index
    return boxes


def _sentence(error: BadInput) -> str:
    """Without the name that a program knows the field by."""
    fault = str(error).split(": ", 1)[-1]
    return fault[0].upper() + fault[1:]


def _back(row: Row) -> Response:
    return see_other(f"/rows/{row.id}")
