"""Campaigns conducted in this process, with no Prefect."""

import time
from types import SimpleNamespace

import tomlkit

from solscreen.bench import configured
from solscreen.bench.clock import VirtualClock
from solscreen.bench.config import load_config
from solscreen.bench.emulators.bench import EmulatedBench
from solscreen.bench.simulator.vial import Sample
from solscreen.campaigns import steering
from solscreen.campaigns.conductor import Conductor, Onlooker
from solscreen.campaigns.entries import Entry
from solscreen.campaigns.planning import plan_campaign
from solscreen.campaigns.records import read_campaign
from solscreen.campaigns.settings import Settings
from solscreen.runs.execution.execute import execute
from solscreen_db import campaigns
from tests.support.gauge import GaugedVial

TRUE_MG_ML = 28


def plan(home, *rows, **settings):
    usual = {"solute": "caffeine", "solvent": "ethanol", "mass_mg": 50}
    entries = [Entry(f"Row {number}", usual | row) for number, row in enumerate(rows, 1)]
    return plan_campaign(home, "screen", entries, Settings(backend="gauge", **settings))


def create(store, *rows, **settings):
    return steering.create(store, plan(store.home, *rows, **settings))


def titrate(store, run, context):
    execute(store, run.id, context)


def conduct(store, campaign_id, onlooker=None, titrate=titrate):
    deadline = time.monotonic() + 300
    with campaigns.conducting(store, campaign_id):
        steering.resume(store, campaign_id)
        conductor = Conductor(store, campaign_id, onlooker or Onlooker(), titrate)
        conductor.go(stop=lambda: time.monotonic() > deadline)
    assert time.monotonic() < deadline, "the campaign never came to rest"
    return read_campaign(store, campaign_id)


def statuses(campaign):
    return [row.status for row in campaign.rows]


class Benches(dict):
    def __init__(self, store, stack):
        self.store, self._stack = store, stack
        self.tables, self.clocks = {}, {}
        self.during_waits = lambda name: None

    def add(self, name, solvent="ethanol", pump="ne1000", others=(), **rack):
        speed = 2 + len(self)  # It tells the clocks apart.
        self.clocks[speed] = VirtualClock()
        vial = GaugedVial(Sample(50, TRUE_MG_ML))
        clock = self.clocks[speed]
        bench = EmulatedBench(vial, clock, pump, solvent, other_solvents=others, **rack)
        self[name] = self._stack.enter_context(bench)
        if pump == "ne1000":
            bench.pump.bore_mm, bench.pump.syringe_ml = 26.59, 60  # It lasts for many rows.
        devices = bench.devices()
        devices["hotplate"]["soak_s"] = 10
        self.describe(name, {"emulated": True, "clock_speed": speed, **devices})
        bench.fill(driver := self.pump(name))
        if pump == "cavro":
            driver.line_holds(solvent)
        return bench

    def describe(self, name, table):
        self.tables[name] = table
        file = {"protocols": {"default": {"step_percent": 50}}, "benches": self.tables}
        self.store.home.config_file.write_text(tomlkit.dumps(file))

    def pump(self, name):
        home = self.store.home
        config = load_config(home.config_file).bench(name)
        return configured.configured_bench(config, home.bench_dir(name)).pump

    def clock(self, speed, check):
        clock = self.clocks.get(speed, VirtualClock())

        def sleep(seconds):
            clock.sleep(seconds and max(seconds, 1))
            self.during_waits([*self][int(speed) - 2])
            check()

        return SimpleNamespace(now=clock.now, sleep=sleep)

    def put(self, name, mass_mg):
        self[name].swap_vial(GaugedVial(Sample(mass_mg, TRUE_MG_ML)))

    @property
    def safe(self):
        return not any(
            bench.pump.moving or bench.hotplate.heating or bench.hotplate.stirring
            for bench in self.values()
        )


class Loader(Onlooker):
    """An operator who weighs a little over each target."""

    at_hand = True

    def __init__(self, benches, campaign_id):
        self.benches, self.campaign_id = benches, campaign_id
        self.loaded = []

    def attend(self, situation, wait_s):
        assert not situation.questions
        for vial in situation.vials:
            self.benches.put(vial.bench, mass_mg := vial.target_mg + 1.5)
            steering.load_vial(self.benches.store, self.campaign_id, vial.label, mass_mg)
            self.loaded.append(vial.label)
        time.sleep(wait_s)
