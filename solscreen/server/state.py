"""What every route shares."""

import re
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from solscreen.bench.config import PHONE, load_config
from solscreen.bench.last_good import keep_copy
from solscreen.bench.server_settings import ServerSettings, server_settings
from solscreen.runs.rigs.rig import BUILT_IN
from solscreen.runs.rigs.stopping import known_benches
from solscreen.server.credentials import Credentials, load_credentials
from solscreen.server.errors import Refusal
from solscreen.server.pairing import Pairings
from solscreen_db import runs
from solscreen_db.runs import UnknownRun
from solscreen_db.store import Store
from solscreen_db.tables import Run


@dataclass
class AppState:
    store: Store
    settings: ServerSettings
    credentials: Credentials
    queued_benches: Sequence[str]
    """Those that were there at the start, and need no person at a terminal."""
    browser_benches: Sequence[str]
    """Those of them that need a phone or a tablet, the built-in one first."""
    stopping: threading.Event
    ready: threading.Event = field(default_factory=threading.Event)
    prefect_ui: str | None = None
    """Its address, once it has started."""

    @property
    def benches(self) -> list[str]:
        """Read afresh, since a terminal can dose on a bench that was added after the start."""
        return known_benches(self.store.home)

    @property
    def pairings(self) -> Pairings:
        return Pairings(self.store, self.credentials)

    def run(self, run_id: str) -> Run:
        """By its whole id: a program never means the start of one."""
        try:
            if re.fullmatch(r"\w+", run_id) and (run := runs.find(self.store, run_id)).id == run_id:
                return run
        except UnknownRun:
            pass
        raise Refusal(404, f"No run has the id {run_id!r}.")

    def bench(self, name: str) -> str:
        if name not in self.benches:
            message = f"There is no bench {name!r}. This server has: {', '.join(self.benches)}."
            raise Refusal(404, message, ["bench"])
        return name


def open_app_state(store: Store, stopping: threading.Event) -> AppState:
    config = load_config(store.home.config_file)
    keep_copy(store.home)
    credentials = load_credentials(store.home)
    settings = server_settings(config)
    led = [name for name, bench in config.with_phone.items() if bench.needs_browser]
    led.sort(key=lambda name: name != PHONE)
    at_terminal = {name for name, bench in config.benches.items() if bench.needs_terminal}
    queued = [name for name in config.benches | BUILT_IN if name not in at_terminal]
    return AppState(store, settings, credentials, queued, led, stopping)


async def _hub(request: Request) -> AppState:
    return request.app.state.hub


TheApp = Annotated[AppState, Depends(_hub)]
