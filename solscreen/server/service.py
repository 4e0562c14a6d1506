"""`serve`: the hook, Prefect's server and this computer's workers, started and stopped together."""

import ipaddress
import logging
import socket
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

import httpx
import uvicorn

from solscreen.compounds import identify_solvent
from solscreen.errors import BadInput, SolscreenError
from solscreen.home import Home
from solscreen.server import webhooks
from solscreen.server.app import create_app
from solscreen.server.hub import Hub, open_hub
from solscreen_db.announcement import announce
from solscreen_db.locks import Busy
from solscreen_db.store import Store
from solscreen_flows import prefect_setup
from solscreen_flows.prefect_server import listen
from solscreen_flows.prefect_setup import OwnServer

_STRONG_TOKEN = 16

log = logging.getLogger(__name__)


def serve(
    home: Home, host: str, port: int, prefect_ports: Sequence[int], stopping: threading.Event
) -> None:
    store = Store(home)
    hub = open_hub(store, stopping)
    remote = hub.settings.remote_benches
    if remote and not store.is_shared:
        raise BadInput("server.remote_benches needs PostgreSQL: set SOLSCREEN_DATABASE_URL.")
    here = [bench for bench in hub.queued_benches if bench not in remote]
    joined = prefect_setup.configured_url(home)
    joined = joined and str(httpx.URL(joined).copy_with(userinfo=b""))
    if joined and not hub.settings.allow_open_prefect:
        _refuse_open_prefect(joined)
    from solscreen_flows.serving import worker

    with ExitStack() as stack:
        stack.enter_context(store.locks.hold("serve", busy="This database has a server already."))
        stack.enter_context(worker.claim(store, here))
        port = stack.enter_context(_hook(hub, host, port))
        url = (hub.settings.url or _address(host, port)).rstrip("/")
        announce(store, url, hub.credentials.preview_key, hub.settings.work_pool)
        _warn_of_openings(hub, host)
        log.info("Starting Prefect...")
        _in_background(identify_solvent, "water", 25)  # The first look-up takes seconds.
        own = None
        if joined:
            prefect_setup.check_server()
            ui = joined.removesuffix("/api")
        else:
            password = hub.credentials.prefect_password
            own = stack.enter_context(
                prefect_setup.prefect_with_ui(home, host, prefect_ports, password)
            )
            ui = _address(host, own.port)
        stack.callback(_in_background(_keep_up, hub, own).join)
        stack.callback(stopping.set)
        _in_background(webhooks.keep_delivering, hub)

        def on_ready() -> None:
            hub.ready.set()
            benches = [*here, *(f"{bench} (remote)" for bench in remote)]
            print(f"Hook:     {url}\nPrefect:  {ui}\nBenches:  {', '.join(benches)}", flush=True)
            log.info("`solscreen credentials` prints the token and the password. Ctrl-C stops.")

        worker.work(store, hub.settings.work_pool, here, stopping, on_ready)


@contextmanager
def _hook(hub: Hub, host: str, port: int) -> Iterator[int]:
    """It answers from the start, since an emergency stop must not wait for Prefect."""
    try:
        listener = listen(host, [port])
    except OSError as error:
        raise SolscreenError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port or --host."
        ) from error
    config = uvicorn.Config(
        create_app(hub),
        lifespan="off",
        ws="none",
        log_level="error",
        access_log=False,  # Some paths hold secrets.
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    thread = _in_background(server.run, [listener])
    try:
        yield listener.getsockname()[1]
    finally:
        hub.stopping.set()
        server.should_exit = True
        thread.join()


def _keep_up(hub: Hub, prefect: OwnServer | None) -> None:
    while not hub.stopping.wait(2):
        try:
            if prefect and prefect.restart_if_dead():
                log.warning("Prefect's server had died, and has been started again.")
            hub.store.locks.renew("serve")
        except Busy as error:
            log.error("%s", error)
            hub.stopping.set()
        except SolscreenError:
            pass  # The workers report it, and the next turn tries again.


def _warn_of_openings(hub: Hub, host: str) -> None:
    if len(hub.credentials.token) < _STRONG_TOKEN:
        log.warning("Warning: a token of under %d characters can be guessed.", _STRONG_TOKEN)
    if not _is_loopback(host):
        log.warning("Warning: on plain HTTP, others on this network can read the token in transit.")


def _refuse_open_prefect(url: str) -> None:
    with suppress(httpx.HTTPError):  # Then `check_server` says what is wrong.
        if httpx.get(f"{url.rstrip('/')}/version", timeout=30).is_success:
            raise BadInput(
                f"The Prefect server at {url} has no password, so anyone who reaches it could "
                "control the benches. Start it with PREFECT_SERVER_API_AUTH_STRING and set "
                "PREFECT_API_AUTH_STRING here, or unset PREFECT_API_URL. If something else guards "
                "it, set allow_open_prefect = true under [server]."
            )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _address(host: str, port: int) -> str:
    name = socket.gethostname() if host in ("0.0.0.0", "::") else host
    return str(httpx.URL(scheme="http", host=name, port=port))


def _in_background(work: Callable[..., object], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
