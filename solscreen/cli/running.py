"""Runs a flow in this process, with the terminal in attendance."""

import signal
from contextlib import suppress

import typer

from solscreen.cli.describe import heading
from solscreen.cli.terminal import Terminal
from solscreen.errors import BadInput, SolscreenError
from solscreen.home import Home
from solscreen.titration.status import FINAL, Status
from solscreen_db import runs
from solscreen_db.locks import Busy, Locks
from solscreen_db.records import read_run
from solscreen_db.store import Store
from solscreen_db.tables import Run
from solscreen_flows.benches import bench_config, is_configured
from solscreen_flows.execute import Surroundings, backend_of
from solscreen_flows.halt import Hold
from solscreen_flows.plan import plan_run
from solscreen_flows.prefect_setup import prefect_api
from solscreen_flows.request import TitrationRequest


def start(request: TitrationRequest) -> tuple[Store, str]:
    home = Home()
    run = plan_run(home, request)
    return _run(home, run, new=True), run.id


def carry_on(run_id: str, answer: str | None) -> tuple[Store, str]:
    store = Store(Home())
    run = runs.find(store, run_id)
    if run.status in FINAL:
        if run.status != Status.COMPLETED:
            raise BadInput(f"Run {run.id} has ended as {run.status}, and cannot be resumed.")
        return store, run.id
    if answer is not None:
        runs.answer(store, run.id, answer)
    try:
        with store.locks.run(run.id):
            pass
    except Busy:
        if answer is None:
            raise
        typer.echo(f"Run {run.id} has its answer, and goes on in its own process.", err=True)
        raise typer.Exit from None
    return _run(store.home, run, new=False), run.id


def _run(home: Home, run: Run, *, new: bool) -> Store:
    for name in ("SIGTERM", "SIGHUP", "SIGBREAK"):
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) == signal.SIG_DFL:
            signal.signal(getattr(signal, name), signal.default_int_handler)
    with Terminal() as terminal:
        if is_configured(run):
            _check_bench_is_free(home, run, terminal)
        terminal.tell("Loading the model and starting Prefect...")
        with prefect_api(home) as wait_for_prefect:
            backend = backend_of(run)
            store = Store(home)
            from solscreen_flows.flow import run_flow

            wait_for_prefect()
            if new:
                runs.create(store, run)
            terminal.tell(heading(read_run(store, run.id)))
            with suppress(KeyboardInterrupt):  # The run has recorded it.
                run_flow(store, run, Surroundings(terminal, backend))
    return store


def _check_bench_is_free(home: Home, run: Run, terminal: Terminal) -> None:
    Hold(home, run.bench).refuse_if_set()
    with Locks(home.locks).bench(run.bench):
        pass
    config = bench_config(home, run)
    terminal.countdown = config.settings.clock_speed == 1
    if config.by_person("pump", "hotplate", "camera", "arm") and not terminal.at_hand:
        raise SolscreenError(f"The bench {run.bench} needs a person: run this in a terminal.")
