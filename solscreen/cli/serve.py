"""`serve`, `worker`, `credentials`, `backup` and `restore`."""

import logging
import signal
import threading
from pathlib import Path
from typing import Annotated

import typer

from solscreen.cli.output import AsJson, print_json
from solscreen.errors import SolscreenError

_PREFECT_PORT = 4200


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    prefect_port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help=f"By default {_PREFECT_PORT}, or else a free one."),
    ] = None,
) -> None:
    """Run the HTTP hook, Prefect's UI, and a queue for each bench."""
    stopping = _until_told_to_stop()
    from solscreen.home import Home
    from solscreen.server import service

    prefect_ports = [_PREFECT_PORT, 0] if prefect_port is None else [prefect_port]
    service.serve(Home(), host, port, prefect_ports, stopping)


def worker(
    bench: Annotated[
        list[str] | None, typer.Option(help="By default, every bench in solscreen.toml.")
    ] = None,
) -> None:
    """Run this computer's benches for a server on another."""
    stopping = _until_told_to_stop()
    from solscreen.home import Home
    from solscreen.server import outpost

    outpost.work(Home(), bench or [], stopping)


def credentials(as_json: AsJson = False) -> None:
    """Print the server's token, and the other secrets that follow from it."""
    from solscreen.home import Home
    from solscreen_flows.serving.credentials import load_credentials

    secrets = load_credentials(Home())
    shown = {
        "token": secrets.token,
        "prefect_password": secrets.prefect_password,
        "madsci_prefix": f"/madsci/{secrets.madsci_secret}",
        "webhook_secret": secrets.webhook_secret,
    }
    if as_json:
        print_json(shown)
    else:
        print("\n".join(f"{name:<18}{secret}" for name, secret in shown.items()))


def backup(folder: Annotated[Path, typer.Argument(help="A new or empty folder.")]) -> None:
    """Copy the database, the images and solscreen.toml, as of one moment. Runs may go on."""
    from solscreen.home import Home
    from solscreen_db.backup import back_up

    copied = back_up(Home(), folder)
    print(f"Copied {copied.runs} runs and {copied.images} images to {folder}.")
    _report_lost(copied.lost)


def restore(folder: Annotated[Path, typer.Argument(help="Made by `solscreen backup`.")]) -> None:
    """Fill an empty database from a backup."""
    from solscreen.home import Home
    from solscreen_db.backup import restore_from

    copied = restore_from(folder, Home())
    print(f"Restored {copied.runs} runs and {copied.images} images.")
    if copied.unfinished:
        print(f"Ended as failed, since they may have gone further: {', '.join(copied.unfinished)}.")
    _report_lost(copied.lost)


def _report_lost(images: list[str]) -> None:
    if images:
        raise SolscreenError(
            f"All else was copied, but {len(images)} images are missing or damaged, such as "
            f"{images[0]}."
        )


def _until_told_to_stop() -> threading.Event:
    """Also puts our own log on the terminal."""
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    for package in ("solscreen", "solscreen_flows"):
        logging.getLogger(package).addHandler(handler)
        logging.getLogger(package).setLevel(logging.INFO)
    stopping = threading.Event()
    for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK"):
        number = getattr(signal, name, None)
        if number and not (name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN):
            signal.signal(number, lambda *_: stopping.set())
    return stopping


COMMANDS = (serve, worker, credentials, backup, restore)
