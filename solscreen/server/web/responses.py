"""What a page route answers with."""

import re

from fastapi import Response
from fastapi.responses import HTMLResponse, RedirectResponse

from solscreen.pages.rendering import PAGE_POLICY, render

_HEADERS = {
    "Content-Security-Policy": PAGE_POLICY,
    "Cache-Control": "no-store",  # The back button must not show a dose that is already in.
    "Referrer-Policy": "same-origin",  # With none at all, forms would send no Origin either.
    "X-Content-Type-Options": "nosniff",
}


def page(template: str, status: int = 200, **values: object) -> Response:
    return HTMLResponse(render(template, standalone=False, **values), status, _HEADERS)


def see_other(path: str) -> Response:
    return RedirectResponse(local_path(path), 303)


def download(html: str, name: str) -> Response:
    attachment = {"Content-Disposition": f'attachment; filename="{name}"'}
    return HTMLResponse(html, headers=_HEADERS | attachment)


def local_path(path: str) -> str:
    """A form or a link may say where to go next, but never to another site."""
    return path if re.fullmatch(r"/(\w[\w/?&=%.#+-]*)?", path, re.ASCII) else "/"
