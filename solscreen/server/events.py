"""A run as server-sent events."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from solscreen.errors import SolscreenError
from solscreen.server.errors import documented
from solscreen.server.state import AppState, TheApp
from solscreen.titration.status import FINAL
from solscreen_db.records import read_run

router = APIRouter(tags=["titrations"])

_POLL_S = 0.3
_KEEP_ALIVE_S = 15
_STATUS = {"id", "status", "message", "warning", "question", "will_resume"}


@router.get(
    "/v1/titrations/{run_id}/events",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}} | documented(404),
)
def follow_titration(
    hub: TheApp, request: Request, run_id: str, last_event_id: Annotated[int, Header(ge=0)] = 0
) -> StreamingResponse:
    """`step` for each finished step, `status` at each change, and `end` with the whole run."""
    return StreamingResponse(
        _events(hub, hub.run(run_id).id, last_event_id, request.state.browser),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-cache", "X-Accel-Buffering": "no"},
    )


async def _events(
    hub: AppState, run_id: str, steps_sent: int, browser: str | None
) -> AsyncIterator[str]:
    status_sent, spoke_at = None, time.monotonic()
    while True:
        try:
            run = (await run_in_threadpool(read_run, hub.store, run_id)).model_dump(mode="json")
            if browser and not await run_in_threadpool(hub.pairings.is_paired, browser):
                return
        except SolscreenError:
            return  # The client comes back with Last-Event-ID.
        ended = run["status"] in FINAL
        for number, step in enumerate(run["steps"], 1):
            if number > steps_sent and (step["state"] or ended):
                steps_sent = number
                yield f"id: {number}\n" + _event("step", {"number": number, **step})
        if (status := {key: run[key] for key in run if key in _STATUS}) != status_sent:
            status_sent = status
            yield _event("status", status)
        if ended:
            yield _event("end", run)
        if ended or hub.stopping.is_set():
            return
        if time.monotonic() - spoke_at > _KEEP_ALIVE_S:
            spoke_at = time.monotonic()
            yield ": still here\n\n"
        await asyncio.sleep(_POLL_S)


def _event(name: str, data: object) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"
