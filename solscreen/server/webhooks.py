"""Tells a scheduler that its run has ended, signed as standardwebhooks.com lays down."""

import base64
import hashlib
import hmac
import json
import logging
import time
from collections.abc import Sequence
from datetime import timedelta

import httpx
from sqlalchemy import select

from solscreen.errors import SolscreenError
from solscreen.server.errors import Refusal
from solscreen.server.state import AppState
from solscreen.titration.status import FINAL
from solscreen_db.records import read_run
from solscreen_db.serving_tables import Webhook
from solscreen_db.tables import Run, now

MOST_ATTEMPTS = 35

_FIRST_RETRY_S = 2
_LONGEST_RETRY_S = 3600

log = logging.getLogger(__name__)


def check_webhook_url(url: str, hosts: Sequence[str]) -> None:
    """A host that is listed without a port may be called on any."""
    try:
        target = httpx.URL(url)  # The same parser that will send to it.
        host = f"[{target.host}]" if ":" in target.host else target.host
        port = target.port or {"http": 80, "https": 443}.get(target.scheme, 0)
        is_web = target.scheme in ("http", "https") and 0 < port < 2**16
    except (httpx.InvalidURL, ValueError):
        is_web = False
    if not is_web:
        raise Refusal(422, "webhook_url: is not an http or https address.", ["webhook_url"])
    if not {host, f"{host}:{port}"} & {listed.lower() for listed in hosts}:
        message = f"webhook_url: {host}:{port} is not in the server's webhook_hosts."
        raise Refusal(422, message, ["webhook_url"])


def keep_delivering(hub: AppState) -> None:
    while not hub.stopping.wait(0.5):
        try:
            deliver_due(hub)
        except SolscreenError:
            pass  # The database is down, which the workers report.
        except Exception:
            log.exception("Webhooks could not be delivered.")
            hub.stopping.wait(60)


def deliver_due(hub: AppState) -> None:
    owed = select(Webhook).join(Run).where(Webhook.due_at.is_not(None), Run.status.in_(FINAL))
    with hub.store.session() as session:
        webhooks = session.scalars(owed.order_by(Webhook.attempts, Run.sequence)).all()
    for webhook in list(filter(_is_due, webhooks))[:10]:
        webhook.fault = _call(hub, webhook)
        webhook.attempts += 1
        webhook.due_at = now() + _wait_after(webhook.attempts)
        if webhook.fault is None:
            webhook.due_at, webhook.delivered_at = None, now()
        elif webhook.attempts >= MOST_ATTEMPTS:
            webhook.due_at = None
            log.warning("The webhook of run %s is given up: %s", webhook.run_id, webhook.fault)
        with hub.store.session() as session:
            session.add(webhook)


def _wait_after(attempts: int) -> timedelta:
    seconds = attempts and min(_FIRST_RETRY_S * 2 ** (attempts - 1), _LONGEST_RETRY_S)
    return timedelta(seconds=seconds)


def _is_due(webhook: Webhook) -> bool:
    """Also if it is further off than its whole wait, since then the clock was set back."""
    assert webhook.due_at
    return not timedelta(0) < webhook.due_at - now() <= _wait_after(webhook.attempts)


def _call(hub: AppState, webhook: Webhook) -> str | None:
    """What went wrong, if anything."""
    run = read_run(hub.store, webhook.run_id).model_dump(mode="json")
    event = {"type": f"titration.{run['status']}", "timestamp": run["finished_at"], "data": run}
    body, message_id, sent_at = json.dumps(event), f"run_{webhook.run_id}", str(int(time.time()))
    signed = f"{message_id}.{sent_at}.{body}".encode()
    signature = hmac.digest(hub.credentials.webhook_key, signed, hashlib.sha256)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": sent_at,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }
    try:
        check_webhook_url(webhook.url, hub.settings.webhook_hosts)  # The list may have changed.
        with httpx.stream(
            "POST", webhook.url, content=body, headers=headers, timeout=10, follow_redirects=False
        ) as response:
            return None if response.is_success else f"It answered {response.status_code}."
    except Refusal as refusal:
        return refusal.detail
    except httpx.HTTPError as error:
        return f"It could not be reached ({type(error).__name__})."
