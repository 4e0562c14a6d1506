"""The process that a worker starts for one flow run. It does not outlive the worker."""

import os
import runpy
import signal
import sys
import threading
import time
import warnings

from solscreen.home import Home
from solscreen.loading import loading
from solscreen.runs.halt import worker_gone
from solscreen.runs.turn import at_work
from solscreen_db.locks import Locks
from solscreen_flows.prefect_setup import configure_prefect, sending_last_events

ENTRYPOINT = "solscreen_flows.flow.titration"

_TO_MAKE_SAFE_S = 60
_TO_TELL_PREFECT_S = 5


def main() -> None:
    # Ctrl-C and a closed terminal are for the worker, which then stops this process in order.
    for name in ("SIGINT", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), signal.SIG_IGN)
    threading.Thread(target=_end_with_worker, args=(sys.argv.pop(),), daemon=True).start()
    # With this, the engine imports our flow and fetches nothing.
    os.environ["PREFECT__FLOW_ENTRYPOINT"] = ENTRYPOINT
    configure_prefect(Home())
    with loading():
        import prefect.flow_engine  # noqa: F401

        import solscreen_flows.flow  # noqa: F401
    # The flow has imported the engine's module, which is harmless to run once more.
    warnings.filterwarnings("ignore", "'prefect.engine' found in sys.modules", RuntimeWarning)
    with sending_last_events():
        runpy.run_module("prefect.engine", run_name="__main__")


def _end_with_worker(lifeline: str) -> None:
    locks = Locks(Home().locks)
    while locks.is_held(lifeline):
        time.sleep(0.1)
    worker_gone.set()
    deadline = time.monotonic() + _TO_MAKE_SAFE_S
    while at_work.is_set() and time.monotonic() < deadline:
        time.sleep(0.1)
    time.sleep(_TO_TELL_PREFECT_S)
    os._exit(1)


if __name__ == "__main__":
    main()
