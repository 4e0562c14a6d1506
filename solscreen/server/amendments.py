"""Putting a run right. Each call is safe to repeat, and answers with the run as it now is."""

from fastapi import APIRouter
from pydantic import Field

from solscreen.runs import amending
from solscreen.runs.amending import Changes, Label, Why
from solscreen.runs.request import Asked, Name
from solscreen.server.errors import documented
from solscreen.server.state import TheApp
from solscreen_db.corrections import chosen_frames
from solscreen_db.records import RunRecord, read_run

router = APIRouter(prefix="/v1/titrations", tags=["corrections"], responses=documented(404, 409))


class _Signed(Asked):
    by: Name | None = Field(None, description="Who did it, for the record.")

    @property
    def who(self) -> str:
        return f"{self.by} (API)" if self.by else "the API"


class AmendBody(_Signed, Changes):
    pass


class VoidBody(_Signed, Why):
    pass


class _Photographs(_Signed, Why):
    step: int = Field(ge=1)
    frame: int | None = Field(None, ge=1, description="One photograph of the step, from 1.")


class DiscardBody(_Photographs):
    undo: bool = False


class LabelBody(_Photographs):
    label: Label


@router.post("/{run_id}/amend")
def amend_titration(hub: TheApp, run_id: str, body: AmendBody) -> RunRecord:
    """Correct the mass, one step's dose or the details, of a run that is live or has ended."""
    amending.amend(hub.store, hub.run(run_id).id, body, body.who)
    return read_run(hub.store, run_id)


@router.post("/{run_id}/discard")
def discard_photographs(hub: TheApp, run_id: str, body: DiscardBody) -> RunRecord:
    """A step's photographs, or one of them, no longer count."""
    frames = chosen_frames(hub.store, hub.run(run_id).id, body.step, body.frame)
    (amending.restore if body.undo else amending.discard)(hub.store, frames, body.reason, body.who)
    return read_run(hub.store, run_id)


@router.post("/{run_id}/label")
def label_photographs(hub: TheApp, run_id: str, body: LabelBody) -> RunRecord:
    """Say what a step's photographs, or one of them, really show. `none` takes that back."""
    frames = chosen_frames(hub.store, hub.run(run_id).id, body.step, body.frame, body.label)
    amending.label(hub.store, frames, body.label, body.who, body.reason)
    return read_run(hub.store, run_id)


@router.post("/{run_id}/void")
def void_titration(hub: TheApp, run_id: str, body: VoidBody) -> RunRecord:
    """For good: the run gives no result. A live one is cancelled, with its bench safe."""
    amending.void(hub.store, hub.run(run_id).id, body.reason, body.who)
    return read_run(hub.store, run_id)
