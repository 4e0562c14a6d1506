"""Simulated titrations in a flask, and the least solid that assnet sees in one.

python benchmarks/assnet_titrations.py
"""

from collections import Counter
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from solscreen.bench.simulator.samples import make_sample
from solscreen.bench.simulator.vial import Vial
from solscreen.home import Home
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.units import span
from solscreen.vision.assnet.backend import AssNet, load
from solscreen.vision.judging import judge_image
from solscreen_db import runs
from solscreen_db.records import read_run
from solscreen_db.store import Store

SAMPLES = [
    ("caffeine", "ethanol", 50, "white"),
    ("caffeine", "water", 50, "white"),
    ("caffeine", "acetone", 40, "blue"),
    ("benzimidazole", "water", 15, "orange"),
    ("benzimidazole", "ethanol", 500, "white"),
]


def titrations(backend: AssNet) -> None:
    with TemporaryDirectory() as folder:
        store = Store(Home(home=Path(folder), database_url=None))
        for seed, (solute, solvent, mg, colour) in enumerate(SAMPLES):
            asked = {"solute": solute, "solvent": solvent, "mass_mg": mg, "sim_colour": colour}
            run = plan_run(store.home, TitrationRequest(**asked, backend="assnet", seed=seed))
            runs.create(store, run)
            execute(store, run.id, RunContext(backend=backend))
            result, truth = read_run(store, run.id).result, run.setup["true_mg_ml"]
            low, high = (result.low_mg_ml, result.high_mg_ml) if result else (None, None)
            print(
                f"{mg} mg of {colour} {solute} in {solvent}: "
                f"{span(low, high) if result else 'no result'} against {truth:.3g} mg/mL, "
                f"{'inside' if low and high and low <= truth <= high else 'MISSED'}",
                *(result.flags if result else ()),
                flush=True,
            )
        store.engine.dispose()


def least_solid(backend: AssNet) -> None:
    for left_mg in (0, 0.1, 0.3):
        states: Counter[str] = Counter()
        for seed, (ml, _) in enumerate(product((1, 3, 10, 24), range(5))):
            flask = Vial(make_sample(left_mg, 1, seed), seed, vessel="flask", liquid_ml=ml)
            flask.suspended = 0.15
            white = flask.photograph()
            flask.background = "checked"
            states[judge_image(backend, white, flask.photograph()).state.value] += 1
        print(f"{left_mg} mg of white solid in 1 to 24 mL: {dict(states)}", flush=True)


if __name__ == "__main__":
    least_solid(load())
    titrations(load())
