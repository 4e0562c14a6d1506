"""A Prefect API on a free loopback port, which it prints. It stops when its input closes."""

import os
import socket
import sys
import threading
import time

_FLUSH_S = 1
_LAST_CHANCE_S = 10


def main() -> None:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    stop = threading.Event()
    threading.Thread(target=_stop_with_parent, args=(stop,), daemon=True).start()

    # In batches, the record of task runs keeps up with a simulated titration.
    os.environ.setdefault("PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_BATCH_SIZE", "200")
    os.environ.setdefault("PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL", str(_FLUSH_S))
    import uvicorn
    from prefect.server.api.server import create_app

    server = uvicorn.Server(
        uvicorn.Config(create_app(ephemeral=True, final=True), log_level="error")
    )
    serving = threading.Thread(target=server.run, args=([listener],))
    serving.start()
    while serving.is_alive() and not stop.wait(0.2):
        pass
    time.sleep(_FLUSH_S / 2)
    server.should_exit = True
    serving.join()
    os._exit(0)


def _stop_with_parent(stop: threading.Event) -> None:
    os.read(sys.stdin.fileno(), 1)
    stop.set()
    time.sleep(_LAST_CHANCE_S)
    os._exit(1)


if __name__ == "__main__":
    main()
