"""A configured bench on emulators, and the command line run in this process."""

import io
import json
import sys
from contextlib import suppress
from dataclasses import dataclass
from types import SimpleNamespace

import pytest
import tomlkit
from PIL import Image
from serial.urlhandler import protocol_socket

from solscreen.bench import configured
from solscreen.bench.clock import VirtualClock
from solscreen.bench.config import load_config
from solscreen.bench.emulators.bench import EmulatedBench
from solscreen.bench.simulator.vial import Sample
from solscreen.cli.app import main
from solscreen.cli.terminal import Terminal
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.upkeep import rehearsal
from solscreen_db import runs
from solscreen_db.records import read_run
from tests.support.gauge import GaugedVial

TRUE_MG_ML = 28
PERSON = {"driver": "person"}
SAMPLE = {"solute": "caffeine", "solvent": "ethanol", "mass_mg": 50}


@dataclass
class LitVial(GaugedVial):
    light: int = 128

    def photograph(self):
        image = Image.open(io.BytesIO(super().photograph()))
        image.paste(self.light, (0, 1, 32, 32))
        image.save(file := io.BytesIO(), "PNG")
        return file.getvalue()


class Lab:
    """50 mg at 28 mg/mL, in steps of 50%: it clears at the third."""

    def __init__(self, store, clock, pump="ne1000", rack=None, **settings):
        self.store, self.home, self.clock = store, store.home, clock
        vial = LitVial(Sample(50, TRUE_MG_ML))
        self.bench = EmulatedBench(vial, clock, pump, other_solvents=["water"], **rack or {})
        self.table = {"backend": "gauge", "emulated": True, **self.bench.devices()} | settings
        self.protocol = {"step_percent": 50}
        self.change("hotplate", **({} if self.table["hotplate"] == PERSON else {"soak_s": 10}))

    def change(self, role, **keys):
        self.table[role] = self.table[role] | keys
        file = {"protocols": {"default": self.protocol}, "benches": {"lab": self.table}}
        self.home.config_file.write_text(tomlkit.dumps(file))

    def fill(self, ml=None):
        config = load_config(self.home.config_file).bench("lab")
        pump = configured.configured_bench(config, self.home.bench_dir("lab")).pump
        self.bench.fill(pump, ml)
        if hasattr(pump, "line_holds"):
            pump.line_holds("ethanol")
        return self

    def put(self, mass_mg, **more):
        photographs = self.bench.vial.photographs
        self.bench.swap_vial(LitVial(Sample(mass_mg, TRUE_MG_ML), photographs=photographs, **more))

    def put_reference(self, insoluble_mg):
        self.put(insoluble_mg, liquid_ml=3)
        self.bench.vial.sample = Sample(insoluble_mg, 1e-9)

    def plan(self, **request):
        return plan_run(self.home, TitrationRequest(**SAMPLE | {"vial_id": "v1"} | request))

    def create(self, **request):
        runs.create(self.store, run := self.plan(**request))
        return run.id

    def go(self, run_id, answer=None, **context):
        if answer:
            runs.answer(self.store, run_id, answer)
        with suppress(KeyboardInterrupt):
            execute(self.store, run_id, RunContext(**context))
        return read_run(self.store, run_id)

    @property
    def safe(self):
        plate = self.bench.hotplate
        return not (self.bench.pump.moving or plate.heating or plate.stirring)


def rehearsing(lab, monkeypatch, instruments, tell=lambda text: None):
    """`bench emulate`, on the lab's clock and with the scripted eye."""
    monkeypatch.setattr(rehearsal, "RealClock", lambda speed: lab.clock)
    monkeypatch.setattr(rehearsal, "Vial", LitVial)
    chemist = rehearsal.Rehearsal(lab.store, "emulated", TRUE_MG_ML, 0, tell)
    return chemist.serving(instruments, 1, "gauge")


@pytest.fixture
def make_lab(store, monkeypatch):
    """Time passes only in waits, so hours take none."""
    clock, labs = VirtualClock(), []

    def watched_clock(speed, check):
        return SimpleNamespace(
            now=clock.now, sleep=lambda s: (clock.sleep(s and max(s, 1)), check())
        )

    monkeypatch.setattr(configured, "RealClock", watched_clock)
    # pyserial rests 0.3 s after closing a socket.
    monkeypatch.setattr(protocol_socket, "time", SimpleNamespace(sleep=lambda seconds: None))

    def make(*arguments, **settings):
        labs.append(Lab(store, clock, *arguments, **settings))
        return labs[-1]

    yield make
    for lab in labs:
        lab.bench.__exit__()


@pytest.fixture
def bench(monkeypatch, capsys):
    """Runs `solscreen bench ...`. Returns all that it said, or its JSON."""

    def run(*arguments, exit_code=0):
        monkeypatch.setattr(sys, "argv", ["solscreen", "bench", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == exit_code, out + err
        return json.loads(out) if "--json" in arguments else out + err

    return run


@pytest.fixture
def at_keyboard(monkeypatch):
    """Seats a person, who answers each question with `answer(question)`."""

    def seat(answer):
        monkeypatch.setattr(sys, "stdin", SimpleNamespace(isatty=lambda: True))
        monkeypatch.setattr(Terminal, "ask", lambda _, question: question.read(answer(question)))

    return seat
