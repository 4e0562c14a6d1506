"""Stands before every route, so that a new one is closed and bounded without being told."""

import hmac
import re

from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from solscreen.server.errors import Refusal, error_response
from solscreen.server.hub import Hub
from solscreen_db.announcement import preview_signature

JSON_LIMIT = 64_000

_UPLOADS = ("/v1/classify",)


class Guard:
    def __init__(self, app: ASGIApp, hub: Hub) -> None:
        self._app = app
        self._credentials = hub.credentials
        self._upload_limit = round(hub.settings.upload_limit_mb * 10**6)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = HTTPConnection(scope)
        limit = self._upload_limit if scope["path"] in _UPLOADS else JSON_LIMIT
        too_large = f"The body is over the limit of {limit:,} bytes."
        received = 0

        async def receive_within_limit() -> Message:
            nonlocal received
            message = await receive()
            received += len(message.get("body", b""))
            if received > limit:
                raise Refusal(413, too_large)
            return message

        if not self._admits(request):
            refusal = error_response(401, "Send the header Authorization: Bearer TOKEN.")
            await refusal(scope, receive, send)
        elif int(request.headers.get("content-length", 0)) > limit:
            await error_response(413, too_large)(scope, receive, send)
        else:
            await self._app(scope, receive_within_limit, send)

    def _admits(self, request: HTTPConnection) -> bool:
        path = request.scope["path"]
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer" and _same(token.strip(), self._credentials.token):
            return True
        if node := re.match(r"/madsci/([^/]+)/", path):
            return _same(node[1], self._credentials.madsci_secret)
        if image := re.fullmatch(r"/v1/images/([0-9a-f]{64})/preview", path):
            signature = preview_signature(self._credentials.preview_key, image[1])
            return _same(request.query_params.get("signature", ""), signature)
        return path == "/healthz"


def _same(given: str, secret: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), secret.encode())
