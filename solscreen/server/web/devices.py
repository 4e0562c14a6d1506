"""Pairing a browser, and seeing and unpairing those that are paired."""

import threading
import time
from collections import deque
from typing import Annotated

import segno
from fastapi import APIRouter, Form, Query, Request, Response

from solscreen.server.addresses import is_local, pairing_link
from solscreen.server.errors import Refusal
from solscreen.server.pairing import CODE_MINUTES, IDLE_DAYS, read_code
from solscreen.server.state import AppState, TheApp
from solscreen.server.web.responses import local_path, page, see_other
from solscreen_db.announcement import announced

router = APIRouter()

_WRONG = "That code is wrong, has expired or has been used."
_COOKIE_S = 400 * 86_400  # The most that browsers allow. The server ends an idle pairing sooner.
_KINDS = ("iPhone", "iPad", "Android", "Windows", "Macintosh", "CrOS", "Linux")


class Guesses:
    """Wrong codes of the last minute. Past the limit no code is looked at, right or wrong."""

    FROM_ONE, FROM_ALL = 10, 100

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self._made: deque[tuple[float, str]] = deque()

    def check(self, address: str) -> None:
        while self._made and self._made[0][0] < time.monotonic() - 60:
            self._made.popleft()
        own = sum(made_by == address for _, made_by in self._made)
        if own >= self.FROM_ONE or len(self._made) >= self.FROM_ALL:
            raise Refusal(429, "Too many wrong codes have been tried. Wait a minute.")

    def add(self, address: str) -> None:
        self._made.append((time.monotonic(), address))


@router.get("/pair")
@router.get("/pair/{typed}")
def offer_to_pair(
    hub: TheApp, request: Request, typed: str = "", then: Annotated[str, Query()] = "/"
) -> Response:
    """Opening the link uses nothing up, since scanners and chat programs open links unasked."""
    if request.state.browser:
        return see_other(then)
    form = {"then": local_path(then), "name": _kind_of(request)}
    if code := _open_code(hub, request, typed):
        return page("pair.html", 200, code=code, **form)
    return page("pair.html", 401, code=None, error=typed and _WRONG, **form)


@router.post("/pair")
def pair(
    hub: TheApp,
    request: Request,
    code: Annotated[str, Form()] = "",
    name: Annotated[str, Form()] = "",
    then: Annotated[str, Form()] = "/",
) -> Response:
    if request.state.browser:  # A double tap.
        return see_other(then)
    name = _as_name(name) or _kind_of(request)
    open_code = _open_code(hub, request, code)
    if not (secret := open_code and hub.pairings.pair(open_code, name)):
        return page("pair.html", 401, code=None, then=local_path(then), name=name, error=_WRONG)
    response = see_other(then)
    secure = request.headers.get("origin", str(request.url)).startswith("https:")
    response.set_cookie(
        hub.credentials.cookie_name, secret, _COOKIE_S, secure=secure, httponly=True, samesite="lax"
    )
    return response


@router.get("/devices")
def list_devices(hub: TheApp, request: Request) -> Response:
    browsers, own = hub.pairings.browsers(), request.state.browser
    return page("devices.html", section="Devices", browsers=browsers, own=own, idle_days=IDLE_DAYS)


@router.post("/devices/invite")
def invite(hub: TheApp, request: Request, then: Annotated[str, Form()] = "/") -> Response:
    url = hub.settings.url or str(request.base_url)
    if is_local(url) and (server := announced(hub.store)):
        url = server.url
    url, code, then = url.rstrip("/"), hub.pairings.new_code(), local_path(then)
    link = pairing_link(url, code) + (f"?then={then}" if then != "/" else "")
    return page(
        "invite.html",
        section="Devices",
        url=url,
        code=code,
        qr=None if is_local(url) else segno.make_qr(link).svg_data_uri(scale=8, light="#fff"),
        minutes=CODE_MINUTES,
        back=then.replace("/tablet", "/guide") if then != "/" else "/devices",
    )


@router.post("/devices/{browser_id}/name")
def rename(hub: TheApp, browser_id: str, name: Annotated[str, Form()] = "") -> Response:
    if not (name := _as_name(name)):
        raise Refusal(422, "The name was empty, so the device keeps its old one.")
    if browser_id.isalnum():
        hub.pairings.rename(browser_id, name)
    return see_other("/devices")


@router.post("/devices/{browser_id}/unpair")
def unpair(
    hub: TheApp, request: Request, browser_id: str, sure: Annotated[bool, Form()] = False
) -> Response:
    if browser_id == request.state.browser and not sure:
        others = len(hub.pairings.browsers()) > 1
        return page("unpair.html", section="Devices", own=browser_id, others=others)
    if browser_id.isalnum():
        hub.pairings.unpair(browser_id)
    return see_other("/devices")


def _open_code(hub: AppState, request: Request, typed: str) -> str | None:
    if (code := read_code(typed)) is None:
        return None
    guesses: Guesses = request.app.state.guesses
    address = request.client.host if request.client else ""
    with guesses.lock:
        guesses.check(address)
        if hub.pairings.is_open(code):
            return code
        guesses.add(address)
    return None


def _as_name(typed: str) -> str:
    return "".join(filter(str.isprintable, typed)).strip()[:60]


def _kind_of(request: Request) -> str:
    agent = request.headers.get("user-agent", "")
    return next((kind for kind in _KINDS if kind in agent), "Browser")
