"""Stands before every route, so that a new one is closed and bounded without being told."""

import asyncio
import hmac
import re

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from solscreen.errors import SolscreenError
from solscreen.server.errors import Refusal, is_page, response_to
from solscreen.server.state import AppState
from solscreen_db.announcement import preview_signature

JSON_LIMIT = 64_000

_UPLOADS = (
    r"/v1/classify|/(v1/titrations|runs|rows)/\w+/(photograph|report)"
    r"|/v1/campaigns/sheet|/campaigns/new"
)
_READING = ("GET", "HEAD")


class Guard:
    def __init__(self, app: ASGIApp, hub: AppState) -> None:
        self._app = app
        self._hub = hub
        self._credentials = hub.credentials
        self._upload_limit = round(hub.settings.upload_limit_mb * 10**6)
        self._known: dict[str, str] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        limit = self._upload_limit if re.fullmatch(_UPLOADS, scope["path"]) else JSON_LIMIT
        too_large = Refusal(413, f"The body is over the limit of {limit:,} bytes.")
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise too_large
            return message

        try:
            await self._admit(request)
            if int(request.headers.get("content-length", 0)) > limit:
                raise too_large
        except Refusal as refusal:
            await response_to(request, refusal)(scope, receive, send)
        else:
            await self._app(scope, receive_within_limit, send)

    async def _admit(self, request: HTTPConnection) -> None:
        path, reads = request.scope["path"], request.scope.get("method") in _READING
        request.state.browser = None
        if self._has_secret(request) or path == "/healthz":
            return
        request.state.browser = await self._browser(request)
        if re.fullmatch(r"/pair(/[^/]+)?", path):  # There the code is the credential.
            if not reads and "origin" in request.headers:
                self._check_origin(request)
        elif request.state.browser is None:
            raise Refusal(401, "Send the header Authorization: Bearer TOKEN.")
        elif not is_page(path) and not (reads and _is_for_browsers(path)):
            raise Refusal(403, "A paired browser may not do this. It needs the token.")
        elif not reads:
            self._check_origin(request)

    def _has_secret(self, request: HTTPConnection) -> bool:
        path = request.scope["path"]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(token.strip(), self._credentials.token):
            return True
        if node := re.match(r"/madsci/([^/]+)/", path):
            return _same(node[1], self._credentials.madsci_secret)
        if image := re.fullmatch(r"/v1/images/([0-9a-f]{64})/preview", path):
            signature = preview_signature(self._credentials.preview_key, image[1])
            return _same(request.query_params.get("signature", ""), signature)
        return False

    async def _browser(self, request: HTTPConnection) -> str | None:
        """The stop button must work while the database is down or the routes' threads are taken."""
        if not (secret := request.cookies.get(self._credentials.cookie_name)):
            return None
        try:
            browser = await asyncio.to_thread(self._hub.pairings.browser_with, secret)
        except SolscreenError as error:
            if secret not in self._known:
                raise Refusal(503, "The database does not answer.") from error
            return self._known[secret]
        self._known.pop(secret, None)
        if browser:
            self._known[secret] = browser
        return browser

    def _check_origin(self, request: HTTPConnection) -> None:
        """SameSite alone would let in any other server on this computer, whatever its port."""
        ours = (request.headers.get("host"), _host_of(self._hub.settings.url or ""))
        if not (origin := _host_of(request.headers.get("origin", ""))) or origin not in ours:
            raise Refusal(403, "That form did not come from one of this server's pages.")


def _is_for_browsers(path: str) -> bool:
    """An original photograph may say where it was taken, and `next` may commit a dose."""
    closed = r"/v1/images/[^/]+/?|/v1/titrations/[^/]+/next/?"
    return path.startswith("/v1/") and not re.fullmatch(closed, path)


def _host_of(url: str) -> str:
    return url.partition("://")[2].partition("/")[0]


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
