"""In `serve`: a flow for each campaign that was handed to the server, for as long as that runs."""

import logging
import threading
from contextlib import suppress

from solscreen.campaigns.conductor import Conductor, Onlooker
from solscreen.errors import SolscreenError
from solscreen_db import campaigns
from solscreen_db.locks import Busy
from solscreen_db.store import Store
from solscreen_flows.campaign_flow import run_campaign_flow

_POLL_S = 1.0
_AFTER_A_FAULT_S = 15.0
_TO_TELL_PREFECT_S = 10.0

log = logging.getLogger(__name__)


def keep_conducting(store: Store, stopping: threading.Event) -> None:
    threads: dict[str, threading.Thread] = {}
    while not stopping.wait(_POLL_S):
        threads = {name: thread for name, thread in threads.items() if thread.is_alive()}
        with suppress(SolscreenError):  # The database is down, which the workers report.
            for due in campaigns.left_to_the_server(store):
                if due.id not in threads:
                    arguments = (store, due.id, stopping)
                    threads[due.id] = threading.Thread(target=_conduct, args=arguments, daemon=True)
                    threads[due.id].start()
    for thread in threads.values():
        thread.join(_TO_TELL_PREFECT_S)


def _conduct(store: Store, campaign_id: str, stopping: threading.Event) -> None:
    conductor = Conductor(store, campaign_id, Onlooker(), titrate=None)
    try:
        with campaigns.conducting(store, campaign_id):
            run_campaign_flow(store, campaign_id, lambda: conductor.go(stopping.is_set))
    except Busy:
        stopping.wait(_AFTER_A_FAULT_S)
    except Exception as error:
        log.warning("Campaign %s has stalled, and keeps trying: %r", campaign_id, error)
        stopping.wait(_AFTER_A_FAULT_S)
