"""Submitting, reading and steering runs."""

from datetime import date, datetime
from typing import Annotated

from fastapi import APIRouter, Form, Header, Query, Response, UploadFile
from pydantic import BaseModel, Field

from solscreen.bench.drivers.phone import PHOTOGRAPH
from solscreen.errors import BadInput
from solscreen.runs import service
from solscreen.runs.request import Name
from solscreen.runs.rigs.rig import Rig
from solscreen.server.errors import Refusal, documented
from solscreen.server.photographs import keep_photograph
from solscreen.server.state import AppState, TheApp
from solscreen.server.submitting import Submission, check_has_queue, submit
from solscreen.titration.protocol import Frozen
from solscreen.titration.status import FINAL, Source, Status
from solscreen_db import runs
from solscreen_db.records import RunRecord, RunSummary, list_runs, read_run
from solscreen_db.serving_tables import Webhook
from solscreen_db.tables import Run

router = APIRouter(prefix="/v1/titrations", tags=["titrations"], responses=documented(404))


class Filters(Frozen):
    status: Status | None = None
    source: Source | None = None
    bench: Name | None = None
    solute: Name | None = None
    solvent: Name | None = None
    vial_id: Name | None = None
    search: Name | None = Field(None, description="Words, as on the page of results.")
    since: date | None = Field(None, description="The first day, in the server's time zone.")
    until: date | None = Field(None, description="The last day.")
    limit: int = Field(50, ge=1, le=500)
    after: Name | None = Field(None, description="The `next` of the page before.")


class Page(BaseModel):
    items: list[RunSummary]
    next: str | None


class AnswerBody(Frozen, coerce_numbers_to_str=True):
    answer: Name = Field(examples=["yes"])
    number: int = Field(examples=[1], description="The question's, so that no other is answered.")


class WebhookState(BaseModel, from_attributes=True):
    attempts: int
    delivered_at: datetime | None
    due_at: datetime | None
    fault: str | None


@router.post("", status_code=202, responses=documented(409, 429))
def submit_titration(
    hub: TheApp,
    submission: Submission,
    response: Response,
    idempotency_key: Annotated[str | None, Header(pattern=r"^[ -~]{1,255}$")] = None,
) -> RunRecord:
    """Queue a sample. The same key and body give the same run; another body gives 409."""
    run_id = submit(hub, submission, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{run_id}"
    return read_run(hub.store, run_id)


@router.get("")
def list_titrations(hub: TheApp, filters: Annotated[Filters, Query()]) -> Page:
    """Newest first. Runs that arrive meanwhile do not shift the pages."""
    equal = filters.model_dump(exclude={"limit", "after"})
    after = hub.run(filters.after) if filters.after else None
    found = list(list_runs(hub.store, limit=filters.limit + 1, after=after, **equal))
    items = found[: filters.limit]
    return Page(items=items, next=items[-1].id if len(found) > len(items) else None)


@router.get("/{run_id}")
def get_titration(hub: TheApp, run_id: str) -> RunRecord:
    return read_run(hub.store, hub.run(run_id).id)


@router.post("/{run_id}/cancel")
def cancel_titration(hub: TheApp, run_id: str) -> RunRecord:
    """End a run for good, with its bench safe and the bounds so far. An ended run stays as is."""
    service.cancel(hub.store, hub.run(run_id).id)
    return read_run(hub.store, run_id)


@router.post("/{run_id}/resume", responses=documented(409))
def resume_titration(hub: TheApp, run_id: str) -> RunRecord:
    """Queue an interrupted run again. No dose is repeated."""
    run = hub.run(run_id)
    if run.status in (Status.FAILED, Status.CANCELLED):
        raise Refusal(409, f"Run {run_id} has ended as {run.status}, and cannot be resumed.")
    if run.status not in FINAL:
        _resume(hub, run)
    return read_run(hub.store, run_id)


@router.post("/{run_id}/answer", responses=documented(409))
def answer_question(hub: TheApp, run_id: str, answer: AnswerBody) -> RunRecord:
    """Answer the run's `question`; the run then goes on."""
    try:
        pass_on_answer(hub, run_id, answer.answer, answer.number)
    except runs.NotWaiting:
        raise
    except BadInput as error:
        raise Refusal(422, f"answer: {error}", ["answer"]) from error
    return read_run(hub.store, run_id)


@router.post("/{run_id}/photograph", responses=documented(409))
def send_photograph(
    hub: TheApp, run_id: str, number: Annotated[int, Form()], image: UploadFile
) -> RunRecord:
    """Answer a `question` whose first choice is `photograph`, as a paired phone does."""
    keep_photograph(hub.store, hub.run(run_id).id, number, image.file)
    pass_on_answer(hub, run_id, PHOTOGRAPH, number)
    return read_run(hub.store, run_id)


@router.get("/{run_id}/webhook")
def get_webhook(hub: TheApp, run_id: str) -> WebhookState:
    """How the calls to the run's `webhook_url` have gone."""
    hub.run(run_id)
    with hub.store.session() as session:
        if webhook := session.get(Webhook, run_id):
            return WebhookState.model_validate(webhook)
    raise Refusal(404, f"Run {run_id} has no webhook.")


def pass_on_answer(hub: AppState, run_id: str, typed: str, number: int) -> None:
    service.answer(hub.store, hub.run(run_id), typed, number)


def _resume(hub: AppState, run: Run) -> None:
    check_has_queue(hub, run.bench)
    Rig(hub.store.home, run.bench).refuse_if_stopped(hub.store)
    service.resume(hub.store, run.id)
