import threading
from datetime import timedelta

import pytest

from solscreen.server import webhooks
from solscreen.server.errors import Refusal
from solscreen.server.state import open_app_state
from solscreen_db.tables import now
from tests.server.lab import REPLAYED, example

START = now()


@pytest.fixture
def run_id(hook, receiver):
    return hook.post("/v1/titrations", json=REPLAYED | {"webhook_url": receiver.url}).json()["id"]


def deliver(store, monkeypatch, hours_later):
    """By a server that has just started."""
    monkeypatch.setattr(webhooks, "now", lambda: START + timedelta(hours=hours_later))
    webhooks.deliver_due(open_app_state(store, threading.Event()))


def test_it_is_signed_retried_and_not_redirected(hook, hub, store, receiver, run_id, monkeypatch):
    deliver(store, monkeypatch, 0)
    assert receiver.calls == []
    hook.post(f"/v1/titrations/{run_id}/cancel")
    receiver.statuses = [500, 307]
    for hours, calls in [(0, 1), (0, 1), (1, 2), (2, 3), (3, 3)]:
        deliver(store, monkeypatch, hours)
        assert len(receiver.calls) == calls
    assert {(path, h["webhook-id"]) for path, h, _ in receiver.calls} == {
        ("/told", f"run_{run_id}")
    }
    assert receiver.events[-1]["type"] == "titration.cancelled"
    state = hook.get(f"/v1/titrations/{run_id}/webhook").json()
    assert (state["attempts"], state["fault"], state["due_at"]) == (3, None, None)

    exec(example("is_genuine"), page := {})
    _, headers, body = receiver.calls[-1]
    assert page["is_genuine"](headers, body, hub.credentials.webhook_secret)
    assert not page["is_genuine"](headers, body + b" ", hub.credentials.webhook_secret)


def test_a_clock_set_back_delays_no_call(hook, store, receiver, run_id, monkeypatch):
    hook.post(f"/v1/titrations/{run_id}/cancel")
    receiver.statuses = [500]
    for calls in (1, 2):
        deliver(store, monkeypatch, -calls)
        assert len(receiver.calls) == calls


def test_a_host_taken_off_the_list_is_given_up_uncalled(hook, store, receiver, run_id, monkeypatch):
    hook.post(f"/v1/titrations/{run_id}/cancel")
    store.home.config_file.write_text("")
    monkeypatch.setattr(webhooks, "MOST_ATTEMPTS", 2)
    for hours in range(3):
        deliver(store, monkeypatch, hours)
    state = hook.get(f"/v1/titrations/{run_id}/webhook").json()
    assert receiver.calls == [] and "webhook_hosts" in state["fault"]
    assert (state["attempts"], state["due_at"], state["delivered_at"]) == (2, None, None)


def test_the_list_is_of_whole_hosts_and_ports():
    listed = ["LIMS.invalid", "robot.invalid:8443"]
    for url in [
        "http://lims.invalid:9/x",
        "https://u:p@Lims.invalid",
        "https://robot.invalid:8443",
    ]:
        webhooks.check_webhook_url(url, listed)
    for url in [
        *("http://lims.invalid.other.invalid", "http://lims.invalid@other.invalid"),
        *("https://robot.invalid", "//lims.invalid", "http://lims.invalid:99999", "http://[", "\0"),
    ]:
        with pytest.raises(Refusal):
            webhooks.check_webhook_url(url, listed)
