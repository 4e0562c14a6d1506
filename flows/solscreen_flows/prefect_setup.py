"""Gets Prefect ready for a command: quiet, private, and with a server to talk to."""

import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import httpx

from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen_db.locks import Locks

_START_S = 180

_PRIVATE = {
    "DO_NOT_TRACK": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
}


def configure_prefect(home: Home) -> None:
    """Call before Prefect is imported, which is when it reads these."""
    os.environ.update(_PRIVATE)
    os.environ.setdefault("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")
    os.environ.setdefault("PREFECT_CLIENT_MAX_RETRIES", "2")
    if "PREFECT_HOME" not in os.environ:
        os.environ["PREFECT_HOME"] = str(home.prefect)
        # A server that was chosen with `prefect config set` still counts.
        if (profiles := Path.home() / ".prefect" / "profiles.toml").exists():
            os.environ.setdefault("PREFECT_PROFILES_PATH", str(profiles))
    home.prefect.mkdir(parents=True, exist_ok=True)


@contextmanager
def prefect_api(home: Home) -> Iterator[Callable[[], None]]:
    """Use the configured server, or else start one that lives as long as this block.

    It yields at once, so that other start-up can overlap. Call what it yields before a flow.
    """
    configure_prefect(home)
    from prefect.settings import get_current_settings, temporary_settings

    if configured := get_current_settings().api.url:
        yield partial(_check_configured, configured)
        return
    with ExitStack() as stack, ExitStack() as starting:
        # Two servers must not both set up Prefect's database.
        busy = "Another command is still starting Prefect."
        starting.enter_context(Locks(home.locks).hold("prefect", wait_s=_START_S, busy=busy))
        password = f"solscreen:{secrets.token_urlsafe()}"
        log = home.prefect / "server.log"
        server, url = stack.enter_context(_own_server(password, log))
        stack.enter_context(
            temporary_settings({"api.url": url, "api.auth_string": password})  # type: ignore[dict-item]
        )
        stack.callback(_send_last_events)

        def wait() -> None:
            _wait_for(server, url, log)
            starting.close()

        yield wait


@contextmanager
def _own_server(password: str, log: Path) -> Iterator[tuple["subprocess.Popen[bytes]", str]]:
    """Unlike Prefect's temporary server, it ends with us even after `kill -9`."""
    os.environ["NO_PROXY"] = os.environ["no_proxy"] = (
        f"127.0.0.1,{os.environ.get('no_proxy', os.environ.get('NO_PROXY', ''))}"
    )
    with log.open("wb") as errors:
        server = subprocess.Popen(
            [sys.executable, "-P", "-m", "solscreen_flows.prefect_server"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=errors,
            env=os.environ | {"PREFECT_SERVER_API_AUTH_STRING": password},
            # Ctrl-C is for us: the server must stay to hear how the flow ended.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        )
    with server:  # Leaving closes its input, which is its cue to stop, and waits for it.
        assert server.stdout
        yield server, f"http://127.0.0.1:{server.stdout.readline().decode().strip()}/api"


def _wait_for(server: "subprocess.Popen[bytes]", url: str, log: Path) -> None:
    deadline = time.monotonic() + _START_S
    with httpx.Client(trust_env=False, timeout=2) as client:
        while server.poll() is None and time.monotonic() < deadline:
            try:
                if client.get(f"{url}/health").is_success:
                    return
            except httpx.TransportError:
                pass
            time.sleep(0.1)
    raise SolscreenError(f"Prefect's server did not start. Its log is {log}.")


def _check_configured(url: str) -> None:
    from prefect import get_client

    with get_client(sync_client=True) as client:
        if error := client.api_healthcheck():
            shown = httpx.URL(url).copy_with(userinfo=b"")
            raise SolscreenError(
                f"The Prefect server at {shown} does not answer ({type(error).__name__}). Start "
                "it, or unset PREFECT_API_URL to run without it."
            )


def _send_last_events() -> None:
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    EventsWorker.drain_all(timeout=10)
    APILogWorker.drain_all(timeout=10)
