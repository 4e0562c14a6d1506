"""Keeps this computer's worker going, in a process of its own.

That process outlives a `kill -9` of this one for just long enough to leave each bench safe.
"""

import logging
import os
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

from solscreen.errors import SolscreenError
from solscreen.runs.rigs import remote_stop_listener
from solscreen_db.locks import Busy
from solscreen_db.store import Store

_AFTER_A_DEATH_S = 2.0

log = logging.getLogger(__name__)


@contextmanager
def claim(store: Store, benches: Sequence[str]) -> Iterator[None]:
    """Be the one worker of these benches, on any computer."""
    with ExitStack() as locks:
        for bench in benches:
            busy = f"The bench {bench} has a worker already."
            locks.enter_context(store.locks.acquire(f"worker-{bench}", busy=busy))
        yield


def work(
    store: Store,
    pool: str,
    benches: Sequence[str],
    stopping: threading.Event,
    on_ready: Callable[[], None],
) -> None:
    """Until `stopping` is set; each run is then interrupted with its bench safe. Needs `claim`."""
    for bench in benches if store.is_shared else ():
        arguments = (store, bench, stopping)
        threading.Thread(
            target=remote_stop_listener.keep_watch, args=arguments, daemon=True
        ).start()
    ready, announced = threading.Event(), False
    while not stopping.is_set():
        with _worker_process(pool, benches, ready) as process:
            while process.poll() is None and not stopping.wait(2 if announced else 0.1):
                if ready.is_set() and not announced:
                    on_ready()
                    announced = True
                _renew_claim(store, benches)
        if not (announced or stopping.is_set()):
            raise SolscreenError("The worker did not start. The lines above may say why.")
        if not stopping.wait(_AFTER_A_DEATH_S):
            log.warning("The worker had died, and is being started again.")


@contextmanager
def _worker_process(
    pool: str, benches: Sequence[str], ready: threading.Event
) -> Iterator["subprocess.Popen[bytes]"]:
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "solscreen_flows.worker_process", pool, *benches],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        # Or glibc lets each run's thread keep the memory of a whole photograph.
        env={"MALLOC_ARENA_MAX": "2"} | os.environ,
        # Ctrl-C and a closed terminal are for us, and we then stop it in order.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )
    assert process.stdin and process.stdout
    said = process.stdout

    def await_its_word() -> None:
        with said:
            if said.readline():
                ready.set()

    threading.Thread(target=await_its_word, daemon=True).start()
    try:
        yield process
    finally:
        process.stdin.close()  # Its cue to stop.
        process.wait()


def _renew_claim(store: Store, benches: Sequence[str]) -> None:
    """Raises Busy if another worker has taken a bench while we were cut off."""
    try:
        for bench in benches:
            store.locks.renew(f"worker-{bench}")
    except Busy:
        raise
    except SolscreenError:
        pass  # The database is down, which the worker reports.
