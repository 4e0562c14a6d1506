"""Somebody else's robot: it asks what is next, and reports what it did."""

from typing import Annotated, Literal

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, Field

from solscreen.runs.reporting import exchange
from solscreen.runs.reporting.report import Report
from solscreen.server.errors import documented
from solscreen.server.state import AppState, TheApp
from solscreen.titration.protocol import Frozen
from solscreen_db.records import RunRecord, read_run
from solscreen_db.tables import Action

router = APIRouter(prefix="/v1/titrations/{run_id}", tags=["external"])


class _Numbered(BaseModel, use_attribute_docstrings=True):
    number: int


class Dose(_Numbered):
    action: Literal["dose"]
    liquid: str
    ml: float


class Stir(_Numbered):
    action: Literal["stir"]
    seconds: float
    settle_s: float
    """Then stop the stirrer, and wait this long."""


class SetTemperature(_Numbered):
    action: Literal["set_temperature"]
    celsius: float


class Photograph(_Numbered):
    action: Literal["photograph"]
    of: Literal["sample", "blank", "solid"]
    frames: int
    stirring: bool
    """If so, with the stirrer on, and half a second apart."""


class Ask(_Numbered):
    action: Literal["ask"]
    topic: str
    text: str
    choices: list[str]
    unit: str | None
    """Where a number in this unit is an answer too."""
    most: float | None


class Finish(_Numbered):
    action: Literal["finish"]
    run: RunRecord


NextAction = Annotated[
    Dose | Stir | SetTemperature | Photograph | Ask | Finish, Field(discriminator="action")
]


class ReportForm(Frozen, use_attribute_docstrings=True):
    number: int = Field(ge=0, lt=2**31)
    ml: float | None = None
    seconds: float | None = None
    celsius: float | None = None
    answer: str | None = Field(None, max_length=200)
    image: list[UploadFile] | None = None
    region: str | None = Field(None, pattern=r"^\d{1,6}(, ?\d{1,6}){3}$")
    """`x0,y0,x1,y1` in pixels, if the photograph shows several vials."""


@router.get("/next", response_model=NextAction, responses=documented(404, 409))
def next_action(hub: TheApp, run_id: str) -> dict[str, object]:
    """The action that is due. Asking again gives the same one."""
    return _shown(hub, exchange.next_action(hub.store, hub.run(run_id)))


@router.post("/report", response_model=NextAction, responses=documented(404, 409))
def report_action(
    hub: TheApp, run_id: str, form: Annotated[ReportForm, Form(media_type="multipart/form-data")]
) -> dict[str, object]:
    """The answer is the next action. The same report again changes nothing."""
    region = None
    if form.region:
        x0, y0, x1, y1 = map(int, form.region.split(","))
        region = x0, y0, x1, y1
    images = [upload.file.read() for upload in form.image] if form.image else None
    done = Report(form.ml, form.seconds, form.celsius, form.answer, images, region)
    return _shown(hub, exchange.report(hub.store, hub.run(run_id), form.number, done))


def _shown(hub: AppState, action: Action) -> dict[str, object]:
    ended = {"run": read_run(hub.store, action.run_id)} if action.kind == "finish" else {}
    return {"number": action.number, "action": action.kind} | action.asked | ended
