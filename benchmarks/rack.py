"""The bench time of a rack against that of the same samples one after another, and its forecast.

    python -m benchmarks.rack [--sets 3] [--samples 24] [--vial 4ml] [--dose-s 13]

The eye is the tests' scripted one, and the time is the simulator's. A dose takes as long on both
sides. Nobody changes vials, so the single bench loses no time between them.
"""

import math
import random
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from unittest.mock import patch

import typer

from benchmarks.scripted import scripted_photographs
from solscreen.bench.config import SIMULATED_STATIONS, SIMULATOR, SIMULATOR_RACK
from solscreen.bench.simulator import rack
from solscreen.bench.simulator.rig import SimulatedRig
from solscreen.campaigns.dry_run import estimates, needs_of
from solscreen.campaigns.entries import Entry
from solscreen.campaigns.planning import plan_campaign
from solscreen.campaigns.settings import Settings
from solscreen.home import Home
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.rigs.turns import Turns
from solscreen.titration.vials import VIALS
from solscreen_db import runs
from solscreen_db.records import RunRecord, read_run
from solscreen_db.store import Store
from solscreen_db.tables import Run

QUICKEST_S, SLOWEST_S = 8, 600
"""To dissolve in ample solvent."""


@dataclass
class Side:
    runs: list[RunRecord]
    hours: float
    forecast_h: tuple[float, float]
    """With each solubility expected to within a factor of 2."""
    blind_h: tuple[float, float]

    @property
    def true(self) -> int:
        return sum(
            (run.result.low_mg_ml or 0)
            <= run.setup["true_mg_ml"]
            <= (run.result.high_mg_ml or math.inf)
            for run in self.runs
            if run.result
        )

    @property
    def widths(self) -> list[float]:
        between = (run.result for run in self.runs if run.result and run.result.kind == "between")
        return sorted(result.high_mg_ml / result.low_mg_ml for result in between)


def draw(seed: int, vial: str) -> tuple[dict, float, float]:
    """A row, its pace, and a chemist's guess of its solubility."""
    chance, size = random.Random(f"rack {seed}"), VIALS[vial]

    def log_uniform(least: float, most: float) -> float:
        return math.exp(chance.uniform(math.log(least), math.log(most)))

    mass_mg = round(log_uniform(1, 10) * max(5, size.capacity_ml), 1)
    mg_ml = mass_mg / log_uniform(1.5 * size.first_ml, 0.85 * size.capacity_ml)
    row = {"solute": f"solute {seed}", "solvent": "water", "mass_mg": mass_mg, "seed": seed}
    row |= {"sim_solubility_mg_ml": mg_ml, "vial": vial, "backend": "gauge"}
    return row, 3 / log_uniform(QUICKEST_S, SLOWEST_S), mg_ml * log_uniform(0.5, 2)


def measure(bench: str, seeds: range, vial: str, dose_s: float, guessed: bool = False) -> Side:
    drawn = [draw(seed, vial) for seed in seeds]
    with tempfile.TemporaryDirectory() as folder, scripted_photographs():
        home, settings = Home(home=folder, database_url=None), Settings(benches=(bench,))
        blind, expected = (
            plan_campaign(home, "", [Entry("", row | more(mg)) for row, _, mg in drawn], settings)
            for more in (lambda _: {}, lambda mg_ml: {"expected_mg_ml": mg_ml})
        )
        with closing(Store(home)) as store:
            planned = [row.run for row in (expected if guessed else blind).rows]
            for number, (run, (_, rate_per_s, _), seed) in enumerate(zip(planned, drawn, seeds)):  # noqa: B905
                run.setup["sample"]["rate_per_s"], run.setup["seed"] = rate_per_s, seed
                run.vial.station = number + 1 if bench == SIMULATOR_RACK else None
                runs.create(store, run)
            seconds = (_at_once if bench == SIMULATOR_RACK else _in_turn)(store, planned, dose_s)
            done = [read_run(store, run.id) for run in planned]
        hours = [needs_of(estimates(plan)).hours for plan in (expected, blind)]
    return Side(done, seconds / 3600, *hours)


def _in_turn(store: Store, planned: list[Run], dose_s: float) -> float:
    waits, sleep, deliver = [], SimulatedRig.sleep, SimulatedRig.deliver
    with (
        patch.object(SimulatedRig, "sleep", lambda rig, s: waits.append(s) or sleep(rig, s)),
        patch.object(
            SimulatedRig, "deliver", lambda rig, it: rig.sleep(dose_s) or deliver(rig, it)
        ),
    ):
        for run in planned:
            execute(store, run.id, RunContext())
    return sum(waits)


def _at_once(store: Store, planned: list[Run], dose_s: float) -> float:
    """All are in the rack before the first has its turn, so that the order is repeatable."""
    hand_on, ends = Turns.hand_on, []

    def once_all_are_there(turns: Turns) -> None:
        if ends or len(turns.waiting) == len(planned):
            ends.append(0.0)
            hand_on(turns)

    with (
        patch.object(Turns, "hand_on", once_all_are_there),
        patch.object(rack, "DOSE_S", dose_s - rack.NEEDLE_S),
        patch.object(rack.SimulatedRack, "close", lambda it: ends.append(it.now())),
        ThreadPoolExecutor(len(planned)) as threads,
    ):
        list(threads.map(lambda run: execute(store, run.id, RunContext()), planned))
    return max(ends)


def main(
    sets: int = 3,
    first_set: int = 0,
    samples: int = typer.Option(SIMULATED_STATIONS, min=1, max=SIMULATED_STATIONS),
    vial: str = "20ml",
    dose_s: float = rack.DOSE_S + rack.NEEDLE_S,
    guessed: bool = typer.Option(False, help="Give each row an expected solubility."),
) -> None:
    sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))  # The eye's entry point.
    print("| Set | Bench | Hours | Forecast | True | Two-sided | Median width | Widest | Doses |")
    print("|---" * 9 + "|")
    for number in range(first_set, first_set + sets):
        seeds = range(100 * number, 100 * number + samples)
        sides = [measure(on, seeds, vial, dose_s, guessed) for on in (SIMULATOR, SIMULATOR_RACK)]
        for name, side in zip(("single", "rack"), sides, strict=True):
            likely, most = side.forecast_h if guessed else side.blind_h
            print(
                f"| {number} | {name} | {side.hours:.2f} | {likely:.1f} to {most:.1f} "
                f"| {side.true} of {samples} | {len(side.widths)} | {median(side.widths):.3f} "
                f"| {side.widths[-1]:.2f} | {sum(len(run.steps) for run in side.runs)} |"
            )
        print(f"| {number} | ratio | {sides[1].hours / sides[0].hours:.3f} |")
    print(f"{time.process_time():.0f} CPU s")


if __name__ == "__main__":
    typer.run(main)
