"""At a bench, obeys stops and resets from other computers. It does not depend on Prefect."""

import logging
import threading
from contextlib import suppress
from dataclasses import asdict

from solscreen.errors import SolscreenError
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.rigs.rig import Rig
from solscreen_db import bench_links
from solscreen_db.bench_links import Request
from solscreen_db.locks import Busy
from solscreen_db.store import Store

_POLL_S = 0.2

log = logging.getLogger(__name__)


def keep_watch(store: Store, bench: str, stopping: threading.Event) -> None:
    while not stopping.wait(_POLL_S):
        try:
            attend(store, bench)
        except SolscreenError:
            pass  # The database is down, which the worker reports.
        except Exception:
            log.exception("A request to %s could not be carried out.", bench)
            stopping.wait(5)


def attend(store: Store, bench: str) -> None:
    link, hold = bench_links.read(store, bench), EmergencyStop(store.home, bench)
    if link.request in (stops := [Request.STOP, Request.REPORT]):
        # Whoever asked tells the other computers.
        report = [asdict(device) for device in Rig(store.home, bench).stop(only_here=True)]
        bench_links.reply(store, bench, stops, request=None, report=report, held=hold.is_set)
    elif link.request == Request.RESET:
        with suppress(Busy):
            Rig(store.home, bench).reset(store)
        bench_links.reply(store, bench, [Request.RESET], request=None, held=hold.is_set)
    elif link.held != hold.is_set:
        bench_links.reply(store, bench, None, held=hold.is_set)
