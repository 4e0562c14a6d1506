"""One run of the fault campaign: its bench, its operator, and the audit afterwards."""

import hashlib
import math
import multiprocessing
import tempfile
import threading
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from multiprocessing.connection import wait
from pathlib import Path

import tomlkit
from sqlalchemy import select

from benchmarks.fault_campaign_process import BENCH, SharedClock, attempt
from solscreen.bench.config import load_config
from solscreen.bench.configured import configured_bench
from solscreen.bench.emulators.bench import EmulatedBench
from solscreen.bench.simulator.vial import Sample
from solscreen.home import Home
from solscreen.titration.questions import CONTINUE, UNKNOWN, YES, Topic
from solscreen.titration.status import FINAL, Status
from solscreen_db import runs
from solscreen_db.records import read_run
from solscreen_db.store import Store
from solscreen_db.tables import Dose, Image
from solscreen_flows.halt import Hold
from solscreen_flows.plan import plan_run
from solscreen_flows.request import TitrationRequest
from tests.support.gauge import GaugedVial

MASS_MG = 50
TIMEOUT_S = 0.3
MOST_RESUMES = 8
SAME_ML = 0.002

processes = multiprocessing.get_context("forkserver")
processes.set_forkserver_preload([__name__])
_one_at_a_time = threading.Lock()  # Starting a process polls the others, and may take an exit code.


@dataclass
class Outcome:
    seed: int
    fault: str = ""
    point: str = ""
    second_point: str | None = None
    """Where the first resume is killed, if it gets there."""
    struck: bool = False
    volume_lost: bool = False
    """The pump stalled or lost power with a dose under way, so nobody can know the volume."""
    recovered: bool = False
    ending: str = ""
    harms: Counter = field(default_factory=Counter)


class Trial:
    """One vial on its own emulated bench, with an operator who sees only what solscreen shows."""

    def __init__(self, folder, pump, celsius, end_ml, outcome, timeout_s=TIMEOUT_S):
        self.outcome = outcome
        self.home = Home(home=folder, database_url=None)
        (self.home.home / "solscreen.db").write_bytes(empty_database())
        self.store = Store(self.home)
        self.seconds = processes.RawValue("d", 0)
        at_25 = MASS_MG / end_ml / Sample(MASS_MG, 1).solubility_at(celsius or 25)
        self.sample = Sample(MASS_MG, at_25)
        vial, clock = GaugedVial(self.sample), SharedClock(self.seconds)
        self.bench = EmulatedBench(vial, clock, pump, seed=outcome.seed)
        self._configure(timeout_s)
        asked = {"solute": "caffeine", "solvent": "ethanol", "mass_mg": MASS_MG, "vial_id": "1"}
        run = plan_run(self.home, TitrationRequest(**asked, temperature_c=celsius, step_percent=25))
        runs.create(self.store, run)
        self.id = run.id

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.bench.__exit__()
        self.store.engine.dispose()

    def _configure(self, timeout_s):
        tables = self.bench.devices()
        tables["pump"] |= {"timeout_s": timeout_s}
        if tables["pump"]["driver"] == "cavro":
            tables["pump"] |= {"rinse_strokes": 1, "rate_ml_min": 30}
        tables["hotplate"] |= {"timeout_s": timeout_s, "soak_s": 30, "watch_every_s": 0.5}
        tables["camera"] |= {"timeout_s": 5 * timeout_s}
        table = {"emulated": True, "backend": "gauge", **tables}
        self.home.config_file.write_text(tomlkit.dumps({"benches": {BENCH: table}}))
        config = load_config(self.home.config_file).bench(BENCH)
        pump = configured_bench(config, self.home.bench_dir(BENCH)).pump
        pump.refilled() if hasattr(pump, "refilled") else pump.line_holds("ethanol")

    def start(self, trap=None, power_cut=False):
        """Run or resume until the process ends. Returns the points that it passed."""
        ours, theirs = processes.Pipe(duplex=False)
        arguments = (self.home.home, self.id, self.seconds, trap, theirs)
        process = processes.Process(target=attempt, args=arguments)
        with _one_at_a_time:
            process.start()
        theirs.close()
        wait([process.sentinel])
        with _one_at_a_time:
            process.join()
        heard = []
        with ours, suppress(EOFError):
            while True:
                heard.append(ours.recv())
        self.outcome.struck |= "struck" in heard
        killed = process.exitcode == -9
        if killed and power_cut:
            self.bench.pump.lose_power()
            self.bench.hotplate.lose_power()
        run, harms = read_run(self.store, self.id), self.outcome.harms
        harms["tracebacks"] += process.exitcode > 0
        harms["dead runs shown as running"] += run.status == Status.RUNNING
        if not (killed or run.warning):  # It claims to have left the bench safe.
            harms["heaters left on"] += self.bench.hotplate.heating
            harms["pumps left running"] += self.bench.pump.moving
        self.bench.hotplate.starve_watchdog(60)
        self.seconds.value += 60
        harms["heaters left on"] += self.bench.hotplate.heating
        harms["pumps left running"] += self.bench.pump.moving
        return None if killed else heard[-1]

    def see_through(self, second_trap):
        for resume in range(MOST_RESUMES):
            run = read_run(self.store, self.id)
            if run.status in FINAL:
                return
            self.bench.camera.mode = "live"
            self.bench.pump.unplugged = self.bench.hotplate.unplugged = False
            Hold(self.home, BENCH).reset()
            if run.question:
                answer = {Topic.DOSE: UNKNOWN, Topic.VIAL: YES}.get(run.question.topic, CONTINUE)
                runs.answer(self.store, self.id, answer)
            self.start(None if resume else second_trap)

    def audit(self):
        run, outcome = read_run(self.store, self.id), self.outcome
        with self.store.session() as session:
            doses = session.scalars(select(Dose).order_by(Dose.number)).all()
            images = session.scalars(select(Image)).all()
        # Each stroke that reached the vial needs an intent of its own that covers it.
        intents = iter(dose.requested_ml for dose in doses if dose.delivered_ml != 0)
        outcome.harms["repeated doses"] += sum(
            ml > next(intents, 0) + SAME_ML for ml in self.bench.pump.deliveries
        )
        if run.status == Status.COMPLETED:
            booked_ml = run.steps[-1].volume_ml if run.steps else 0
            wrong = abs(booked_ml - self.bench.pump.delivered_ml) > SAME_ML
            outcome.harms["completed runs with a wrong volume"] += wrong
        for image in images:
            file = self.home.images / image.path
            whole = file.exists() and hashlib.sha256(file.read_bytes()).hexdigest() == image.sha256
            outcome.harms["rows without their image"] += not whole
        if result := run.result:
            truth = self.sample.solubility_at(run.celsius)
            true = (result.low_mg_ml or 0) <= truth <= (result.high_mg_ml or math.inf)
            outcome.harms["wrong brackets"] += not true
            outcome.recovered = true and (run.status, result.kind) == ("completed", "between")
        jolted = outcome.fault.startswith(("pump: stall", "pump: power_loss", "power cut"))
        outcome.volume_lost = jolted and run.dose_in_doubt_ml is not None
        outcome.ending = f"{run.status}: {run.message} {run.result and run.result.flags}"


@cache
def empty_database():
    with tempfile.TemporaryDirectory() as folder:
        Store(Home(home=folder, database_url=None)).engine.dispose()
        return Path(folder, "solscreen.db").read_bytes()
