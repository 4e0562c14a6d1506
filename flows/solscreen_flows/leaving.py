"""Ends a process whose Prefect server has been lost. Importing this loads no Prefect."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_left_unsent = threading.Event()


@contextmanager
def sending_last_events() -> Iterator[None]:
    from prefect import get_client
    from prefect.events.worker import EventsWorker
    from prefect.logging.handlers import APILogWorker

    try:
        yield
    finally:
        answers = get_client(sync_client=True).api_healthcheck() is None
        for sender in (EventsWorker, APILogWorker):
            drained = sender.drain_all(timeout=10 if answers else 1)
            if not answers and isinstance(drained, tuple) and drained[1]:
                _left_unsent.set()


def leave(code: int) -> None:
    """At an ordinary exit, Prefect would try the lost server for seconds with each unsent event."""
    if not _left_unsent.is_set():
        sys.exit(code)
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)
