"""One start or resume of a run, in a process of its own that meets a fault at a chosen point."""

import os
import resource
import signal
import threading
from collections import Counter
from contextlib import suppress
from functools import partial, wraps
from pathlib import Path

import httpx
from sqlalchemy import event

from solscreen.bench import configured
from solscreen.bench.bench import Bench
from solscreen.bench.drivers import http_camera
from solscreen.bench.drivers.cavro import Cavro
from solscreen.bench.drivers.ika import IkaPlate
from solscreen.bench.drivers.ne1000 import NE1000
from solscreen.bench.drivers.pump_memory import PumpMemory
from solscreen.bench.drivers.serial_line import SerialLine
from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen_db import runs
from solscreen_db.journal import Journal
from solscreen_db.store import Store
from solscreen_flows.halt import Hold
from solscreen_flows.running.execute import Surroundings, execute
from solscreen_flows.running.loop import Loop
from tests.support.gauge import Gauge

BENCH = "rig"

# What the first photograph would load is loaded once, before the forks.
httpx.Client(verify=http_camera._certificates()).close()


class SharedClock:
    """Time that passes only in waits, and that the emulators in another process read too."""

    def __init__(self, seconds, speed=1, check=lambda: None):
        self._seconds, self._check = seconds, check

    def now(self):
        return self._seconds.value

    def sleep(self, seconds):
        self._seconds.value += max(seconds, 0.5)  # Fewer polls.
        self._check()


class Points:
    """Counts the points that the run passes, and strikes at the nth of one kind."""

    def __init__(self, strike, kind, nth):
        self.passed = Counter()
        self._strike, self._goal = strike, (kind, nth)
        self._phase = "idle"

    def reach(self, kind):
        if threading.current_thread() is threading.main_thread():
            self.passed[kind] += 1
            if (kind, self.passed[kind]) == self._goal:
                self._strike()

    def plant(self, engine):
        for owner, name, what in [
            (Journal, "intend_dose", "a dose's intent"),
            (PumpMemory, "mark_sent", "the pump's note"),
            (Journal, "settle_dose", "a dose's outcome"),
            (http_camera.HttpCamera, "capture", "a photograph"),
            (Path, "replace", "a file is in place"),
            (Journal, "add_verdict", "a verdict"),
            (runs, "end", "the result"),
        ]:
            self._around(owner, name, partial(str, what))
        self._around(SerialLine, "_write", lambda: f"a command while {self._phase}")
        self._around(SharedClock, "sleep", lambda: f"a wait while {self._phase}")
        for owner, name, phase in [
            (NE1000, "ready", "getting a dose ready"),
            (Cavro, "ready", "getting a dose ready"),
            (NE1000, "_follow", "dosing"),
            (Cavro, "_follow", "dosing"),
            (IkaPlate, "_switch_on", "switching the heater on"),
            (IkaPlate, "_settle", "heating"),
            (Loop, "_stir", "stirring"),
            (Bench, "make_safe", "stopping"),
        ]:
            self._during(owner, name, phase)
        event.listen(engine, "after_cursor_execute", self._on_statement)

    def _on_statement(self, connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE")):
            self.reach("inside a transaction")

    def _around(self, owner, name, what):
        plain = getattr(owner, name)

        @wraps(plain)
        def watched(*arguments, **options):
            self.reach(f"before {what()}")
            value = plain(*arguments, **options)
            self.reach(f"after {what()}")
            return value

        setattr(owner, name, watched)

    def _during(self, owner, name, phase):
        plain = getattr(owner, name)

        @wraps(plain)
        def watched(*arguments, **options):
            before, self._phase = self._phase, phase
            try:
                return plain(*arguments, **options)
            finally:
                self._phase = before

        setattr(owner, name, watched)


def attempt(folder, run_id, seconds, trap, report):
    """`trap` is (effect, kind of point, nth). `report` hears "struck", then the points passed."""
    home = Home(home=folder, database_url=None)
    effects = {
        "kill -9": partial(os.kill, os.getpid(), signal.SIGKILL),
        "Ctrl-C": partial(signal.raise_signal, signal.SIGINT),
        "emergency stop": Hold(home, BENCH).set,
        # From here on the kernel refuses every write to a file, SQLite's included.
        "full disk": partial(resource.setrlimit, resource.RLIMIT_FSIZE, (0, 0)),
    }
    effect, kind, nth = trap or (None, None, 0)

    def strike():
        report.send("struck")
        effects[effect]()

    signal.signal(signal.SIGINT, signal.default_int_handler)
    configured.RealClock = partial(SharedClock, seconds)
    store, points = Store(home), Points(strike, kind, nth)
    points.plant(store.engine)
    with suppress(KeyboardInterrupt, SolscreenError, OSError):  # As the command line does.
        execute(store, run_id, Surroundings(backend=Gauge()))
    report.send(points.passed)
