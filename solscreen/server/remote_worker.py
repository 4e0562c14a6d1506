"""`worker`: the benches of one computer, working for a server on another."""

import threading
from collections.abc import Sequence

from solscreen.bench.config import load_config
from solscreen.bench.server_settings import is_remote
from solscreen.errors import BadInput, SolscreenError
from solscreen.home import Home
from solscreen_db.announcement import announced, check_image_folder
from solscreen_db.store import Store
from solscreen_flows import prefect_setup, supervisor


def work(home: Home, asked: Sequence[str], stopping: threading.Event) -> None:
    benches = _benches(home, asked)
    if not home.database_url or not (store := Store(home)).is_shared:
        raise BadInput("Set SOLSCREEN_DATABASE_URL to the server's PostgreSQL database.")
    if not prefect_setup.configured_url(home):
        raise BadInput("Set PREFECT_API_URL to the server's Prefect address, ending in /api.")
    if (server := announced(store)) is None:
        raise SolscreenError("No server has used this database yet. Start `solscreen serve` first.")
    check_image_folder(store, server)
    prefect_setup.check_server()

    def on_ready() -> None:
        print(f"Working {', '.join(benches)} for {server.url}", flush=True)

    with supervisor.claim(store, benches):
        supervisor.work(store, server.work_pool, benches, stopping, on_ready)


def _benches(home: Home, asked: Sequence[str]) -> list[str]:
    config = load_config(home.config_file)
    automatic = [name for name, bench in config.benches.items() if not bench.needs_terminal]
    benches = [config.bench(name) for name in dict.fromkeys(asked or automatic)]
    if not benches:
        raise BadInput(f"{config.path} describes no bench that works without a person.")
    for bench in benches:
        if bench.needs_terminal:
            raise BadInput(f"The bench {bench.name} needs a person: use it from a terminal.")
        if bench is config.phone:
            raise BadInput(f"The bench {bench.name} is the server's own, and has no other worker.")
        if is_remote(home, bench.name):
            raise BadInput(
                f"{config.path} lists {bench.name} in server.remote_benches, which is only for "
                "benches on other computers."
            )
    return [bench.name for bench in benches]
