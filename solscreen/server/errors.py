"""One shape for every error."""

import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException
from starlette.requests import HTTPConnection

from solscreen.campaigns.settings import label_of
from solscreen.errors import BadInput, SolscreenError
from solscreen.runs.request import TitrationRequest
from solscreen.server.web.responses import local_path, page
from solscreen.validation import bad_input
from solscreen_db.locks import Busy
from solscreen_db.runs import NotWaiting

_KINDS = {
    401: ("unauthorized", "The token is missing or wrong."),
    403: ("forbidden", "A paired browser may not do this."),
    404: ("not_found", "There is no such run, bench or image."),
    405: ("wrong_method", "The address does not take this method."),
    409: ("conflict", "The run or bench is not in a state for this."),
    413: ("too_large", "The body is over the limit."),
    422: ("invalid", "The request is faulty, and nothing was done."),
    429: ("queue_full", "The bench's queue is full."),
    500: ("internal", "An unforeseen fault."),
    503: ("unavailable", "The database, a model or the server's configuration is at fault."),
}


class Error(BaseModel):
    error: str = Field(examples=["invalid"])
    message: str = Field(examples=["mass_mg: should be greater than 0."])
    fields: list[str] = Field(examples=[["mass_mg"]], description="The request's faulty fields.")


class Refusal(HTTPException):
    def __init__(self, status: int, message: str, fields: Sequence[str] = ()) -> None:
        super().__init__(status, message)
        self.fields = fields


def documented(*statuses: int) -> dict[int | str, dict[str, Any]]:
    return {status: {"model": Error, "description": _KINDS[status][1]} for status in statuses}


def error_response(
    status: int, message: str, fields: Sequence[str] = (), headers: Mapping[str, str] | None = None
) -> Response:
    extra = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}}.get(status, {})
    # Escaped to ASCII, since a message may quote text that is not valid Unicode.
    body = json.dumps({"error": _KINDS[status][0], "message": message, "fields": list(fields)})
    return Response(body, status, extra | dict(headers or {}), "application/json")


def is_page(path: str) -> bool:
    return not path.startswith(("/v1/", "/madsci/", "/healthz", "/openapi.json"))


def response_to(request: HTTPConnection, error: Exception) -> Response:
    """A page for a browser, and JSON for a program."""
    path = request.scope["path"]
    refusal = refusal_of(error, label_of if is_page(path) else str)
    status = refusal.status_code
    if not is_page(path) or "text/html" not in request.headers.get("accept", ""):
        headers = getattr(error, "headers", None)
        return error_response(status, refusal.detail, refusal.fields, headers)
    if status == 401:
        then = local_path(path) if request.scope["method"] == "GET" else "/"
        return page("pair.html", status, code=None, then=then)
    message = refusal.detail.encode(errors="replace").decode()
    came_from = request.headers.get("referer", "").partition("://")[2].partition("/")[2]
    return page(
        "error.html", status, code=status, message=message, back=local_path(f"/{came_from}")
    )


def refusal_of(error: Exception, name_of: Callable[[str], str] = str) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, HTTPException):  # A body that cannot be parsed comes as 400.
        return Refusal(error.status_code if error.status_code in _KINDS else 422, error.detail)
    if isinstance(error, RequestValidationError):
        error = _invalid(error.errors())
    if isinstance(error, Busy | NotWaiting):
        return Refusal(409, str(error))
    if isinstance(error, BadInput):
        return Refusal(422, error.worded(name_of), error.fields)
    if isinstance(error, SolscreenError):
        return Refusal(503, str(error))
    if isinstance(error, OSError):
        return Refusal(503, f"The server cannot use its files: {error.strerror}.")
    return Refusal(500, "An unforeseen fault occurred. The server's log has the details.")


def handle_errors(app: FastAPI) -> None:
    async def respond(request: Request, error: Exception) -> Response:
        return response_to(request, error)

    for kind in (HTTPException, RequestValidationError, SolscreenError, OSError, Exception):
        app.add_exception_handler(kind, respond)


def _invalid(faults: Sequence[Mapping[str, Any]]) -> BadInput:
    """Each location starts with where the field came from: body, query, header or path."""
    for fault in faults:
        if fault["type"] == "json_invalid":
            return BadInput(f"The body is not valid JSON, at character {fault['loc'][-1]}.")
        if len(fault["loc"]) < 2:
            return BadInput("Send a JSON object, with Content-Type: application/json.")
    inner = ({**fault, "loc": fault["loc"][1:]} for fault in faults)
    return bad_input(inner, TitrationRequest.model_fields, noun="field")
