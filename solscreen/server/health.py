"""Whether work can be accepted."""

import threading

from solscreen.bench.config import load_config
from solscreen.errors import BadInput, SolscreenError
from solscreen.server.state import AppState
from solscreen_db.announcement import announced, check_image_folder
from solscreen_db.faults import DatabaseFault

_LOCK_WAIT_S = 2.0


class Health:
    """Anybody may ask, so no answer names a path, and callers at one time share one check."""

    def __init__(self, hub: AppState) -> None:
        self._hub = hub
        self._checking = threading.Lock()
        self._fault: str | None = "The server is starting."

    def fault(self) -> str | None:
        if self._hub.stopping.is_set() or not self._hub.ready.is_set():
            return "The server is starting or stopping."
        if self._checking.acquire(blocking=False):
            try:
                self._fault = self._check()
            finally:
                self._checking.release()
        return self._fault

    def _check(self) -> str | None:
        store = self._hub.store
        try:
            store.check_ready(wait_s=_LOCK_WAIT_S)
            if server := announced(store):
                check_image_folder(store, server)
            load_config(store.home.config_file)
        except DatabaseFault as error:
            return error.summary
        except OSError as error:
            return f"The server cannot use its files: {error.strerror}."
        except BadInput:
            return "The server's configuration is faulty."
        except SolscreenError:
            return "The folder of images has gone."
        return None
