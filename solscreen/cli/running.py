"""Runs a flow in this process, or follows it in a server's queue, with the terminal attending."""

from contextlib import ExitStack, suppress

import typer

from solscreen.bench.config import load_config
from solscreen.bench.server_settings import is_remote
from solscreen.cli.describe import heading
from solscreen.cli.terminal import Terminal, interrupt_on_signals
from solscreen.cli.weighing import with_weighed_mass
from solscreen.errors import BadInput, SolscreenError
from solscreen.home import Home
from solscreen.loading import loading
from solscreen.runs import queueing
from solscreen.runs.benches import backend_of, bench_config, is_configured
from solscreen.runs.direct import kept_if_started
from solscreen.runs.execution.execute import RunContext
from solscreen.runs.execution.preflight import check_ready
from solscreen.runs.following import follow
from solscreen.runs.halt import EmergencyStop
from solscreen.runs.planning.plan import choose_bench, plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs import holding
from solscreen.titration.status import FINAL, Status
from solscreen_db import jobs, runs
from solscreen_db.locks import Busy, Locks
from solscreen_db.records import read_run
from solscreen_db.serving_tables import Job
from solscreen_db.store import Store
from solscreen_db.tables import Run
from solscreen_flows.prefect_setup import prefect_api


def start(request: TitrationRequest) -> tuple[Store, str]:
    home = Home()
    interrupt_on_signals()
    with Terminal() as terminal:
        bench = choose_bench(load_config(home.config_file), request)
        if bench and not is_remote(home, bench.name):
            request = with_weighed_mass(home, request, terminal)
        with loading():
            run = plan_run(home, request)
        go = _join_queue if queueing.goes_by_queue(home, run.bench) else _run_here
        return go(home, run, terminal, new=True), run.id


def carry_on(run_id: str, answer: str | None) -> tuple[Store, str]:
    store = Store(Home())
    run = runs.find(store, run_id)
    if run.status in FINAL:
        if run.status != Status.COMPLETED:
            raise BadInput(f"Run {run.id} has ended as {run.status}, and cannot be resumed.")
        return store, run.id
    if answer is not None:
        runs.answer(store, run.id, answer)
    by_queue = queueing.goes_by_queue(store.home, run.bench)
    try:
        if not (by_queue and jobs.of(store, run.id)):
            with store.locks.run(run.id):
                pass
    except Busy:
        if answer is None:
            raise
        typer.echo(f"Run {run.id} has its answer, and goes on in its own process.", err=True)
        raise typer.Exit from None
    interrupt_on_signals()
    with Terminal() as terminal:
        go = _join_queue if by_queue else _run_here
        return go(store.home, run, terminal, new=False), run.id


def _run_here(home: Home, run: Run, terminal: Terminal, *, new: bool) -> Store:
    EmergencyStop(home, run.bench).refuse_if_set()
    if is_configured(run):
        _check_bench_is_free(home, run, terminal)
    store = Store(home)
    store.check_ready()
    terminal.tell("Loading the model and starting Prefect...")
    with ExitStack() as stack:
        with loading():  # Prefect's server starts meanwhile, in a process of its own.
            wait_for_prefect = stack.enter_context(prefect_api(home))
            backend = backend_of(run)
            from solscreen_flows.flow import run_flow
        if new:
            check_ready(home, run, backend)
        wait_for_prefect()
        if new:
            stack.enter_context(kept_if_started(store, run))
        terminal.tell(heading(read_run(store, run.id)))
        try:
            run_flow(store, run, RunContext(terminal, backend))
        except KeyboardInterrupt:
            if runs.find(store, run.id).status == Status.QUEUED:
                raise  # Any other run has recorded it.
    return store


def _join_queue(home: Home, run: Run, terminal: Terminal, *, new: bool) -> Store:
    store = Store(home)
    store.check_ready()
    holding.refuse_if_held(store, run.bench)
    if new:
        # Behind other runs, the devices are checked when its turn comes.
        if not is_remote(home, run.bench) and not jobs.open_on(store, run.bench):
            with suppress(Busy):
                check_ready(home, run)
        runs.create(store, run, Job(run_id=run.id))
    else:
        queueing.resume(store, run.id)
    terminal.tell(f"{heading(read_run(store, run.id))}\nThe server runs it; Ctrl-C stops it.")
    with suppress(KeyboardInterrupt):
        follow(store, run.id, terminal)
    return store


def _check_bench_is_free(home: Home, run: Run, terminal: Terminal) -> None:
    with Locks(home.locks).bench(run.bench):
        pass
    config = bench_config(home, run)
    terminal.countdown = config.settings.clock_speed == 1
    if config.needs_terminal and not terminal.at_hand:
        raise SolscreenError(f"The bench {run.bench} needs a person: run this in a terminal.")
