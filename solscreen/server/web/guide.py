"""The guided run: one address, which always shows what is to be done now."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Response, UploadFile

from solscreen.errors import BadInput
from solscreen.runs.row.row import row_id
from solscreen.server import titrations
from solscreen.server.errors import Refusal
from solscreen.server.state import AppState, TheApp
from solscreen.server.web.responses import page, see_other
from solscreen.server.web.screens import Screen, likely_left_s, screen_of
from solscreen.server.web.starting import may_refine
from solscreen.server.web.volumes import likely_slip, typed_ml
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import STOP
from solscreen_db import guidance
from solscreen_db.campaigns import campaign_of_run
from solscreen_db.runs import NotWaiting

router = APIRouter(prefix="/runs/{run_id}")

Number = Annotated[int, Form(ge=0, lt=2**31)]

_STALE = "That screen was out of date, so nothing was recorded from it. This is where the run is."


@router.get("/guide")
def guide(hub: TheApp, run_id: str) -> Response:
    if (screen := _screen(hub, run_id)).kind == "row":
        return see_other(f"/rows/{row_id(run_id, screen.run.setup)}")
    return _guide(hub, screen)


@router.post("/answer")
def answer(
    hub: TheApp,
    run_id: str,
    number: Number,
    answer: Annotated[str, Form()] = "",
    sure: Annotated[bool, Form()] = False,
) -> Response:
    """The number ties it to one prompt, so a repeat can never answer the next."""
    screen = _answerable(hub, run_id)
    try:
        if screen.run.question and screen.run.question.number == number:
            _check_dose(screen, answer)
            if not sure and (doubt := _doubt(screen, answer)):
                return _guide(hub, screen, 422, answer, error=doubt, to_confirm=answer)
        titrations.pass_on_answer(hub, run_id, answer, number)
    except NotWaiting:
        if not _says_the_same(answer, guidance.answer_to(hub.store, run_id, number)):
            return _guide(hub, _screen(hub, run_id), 409, notice=_STALE)
    except BadInput as error:
        return _guide(hub, screen, 422, error=f"Nothing was recorded. {error}", typed=answer)
    return see_other(f"/runs/{run_id}/guide")


@router.post("/photograph")
def photograph(hub: TheApp, run_id: str, number: Number, image: UploadFile) -> Response:
    _answerable(hub, run_id)
    try:
        titrations.send_photograph(hub, run_id, number, image)
    except NotWaiting:
        return _guide(hub, _screen(hub, run_id), 409, notice=_STALE)
    except Refusal as refusal:
        return _guide(hub, _screen(hub, run_id), refusal.status_code, error=refusal.detail)
    return see_other(f"/runs/{run_id}/guide")


@router.post("/end")
def end(hub: TheApp, run_id: str) -> Response:
    """With the bounds so far: by the run's own question if it offers that, else by cancelling."""
    run = _screen(hub, run_id).run
    question = run.question
    try:
        if run.reported_by or not question or STOP not in question.choices:
            raise NotWaiting
        titrations.pass_on_answer(hub, run_id, STOP, question.number)
    except NotWaiting:
        titrations.cancel_titration(hub, run_id)
    return see_other(f"/runs/{run_id}/guide")


@router.post("/resume")
def resume(hub: TheApp, run_id: str) -> Response:
    if _answerable(hub, run_id, resuming=True).kind == "paused":
        titrations.resume_titration(hub, run_id)
    return see_other(f"/runs/{run_id}/guide")


@router.get("/tablet")
def tablet(hub: TheApp, run_id: str) -> Response:
    return page("tablet.html", screen=_screen(hub, run_id))


@router.post("/tablet")
def confirm_background(hub: TheApp, run_id: str, number: Number) -> Response:
    screen = _screen(hub, run_id)
    if screen.kind == "tablet" and screen.background:
        with suppress(NotWaiting):
            titrations.pass_on_answer(hub, run_id, screen.background, number)
    return see_other(f"/runs/{run_id}/tablet")


def _screen(hub: AppState, run_id: str) -> Screen:
    return screen_of(hub, hub.run(run_id).id)


def _answerable(hub: AppState, run_id: str, *, resuming: bool = False) -> Screen:
    """A terminal's chores are not shown twice, and some of them take a path on this computer."""
    if (screen := _screen(hub, run_id)).kind == "terminal":
        raise Refusal(409, "This run is led from a terminal. Answer it there.")
    if screen.run.reported_by == "person":
        raise Refusal(409, "This vial is part of a row. Answer on the row's page.")
    if screen.run.reported_by and not resuming:
        raise Refusal(409, "A program does this run's work, and answers its questions.")
    return screen


def _check_dose(screen: Screen, typed: str) -> None:
    """An empty field would otherwise mean Enter, and 0 would only ask again."""
    if not typed.strip():
        raise BadInput("The field was empty.")
    if screen.kind == "dose" and typed_ml(typed) == 0:
        raise BadInput("If nothing went in, add the dose now.")


def _doubt(screen: Screen, typed: str) -> str | None:
    ml, asked_ml, question = typed_ml(typed), screen.dose_ml, screen.run.question
    if not (ml and asked_ml and question and question.most and ml <= question.most):
        return None
    capacity_ml, in_doubt = screen.run.protocol["capacity_ml"], screen.kind != "dose"
    slip = likely_slip(ml, asked_ml, screen.volume_ml, capacity_ml, in_doubt=in_doubt)
    return slip and f"Nothing is recorded yet. {slip} Correct it, or confirm it below."


def _says_the_same(typed: str, stored: str | None) -> bool:
    return stored is not None and stored in (typed, repr(typed_ml(typed)))


def _guide(
    hub: AppState, screen: Screen, status: int = 200, typed: str | None = None, **said: str
) -> Response:
    protocol = TitrationSettings.model_validate(screen.run.protocol)
    ended = screen.kind == "ended"
    values = {
        "screen": screen,
        "protocol": protocol,
        "likely_left_s": likely_left_s(hub, screen.run) if screen.kind == "dose" else None,
        "typed": typed,
        "to_confirm": None,
        "may_refine": ended and may_refine(hub, screen.run),
        "campaign_id": ended and campaign_of_run(hub.store, screen.run.id),
    }
    return page("guide.html", status, **values | said)
