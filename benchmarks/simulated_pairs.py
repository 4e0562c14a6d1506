"""The papers' six pairs on the simulator, judged from rendered photographs by the default backend.

python benchmarks/simulated_pairs.py [--policy geometric]
"""

import math
import random
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from solscreen.bench.simulator.samples import published
from solscreen.chemistry.compounds import identify
from solscreen.home import Home
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.units import span
from solscreen.vision.registry import load_backend
from solscreen_db import runs
from solscreen_db.records import read_run
from solscreen_db.store import Store

PAIRS = list(product(["caffeine", "benzimidazole"], ["water", "ethanol", "acetone"]))


def main(seeds: int = 5, policy: str = "adaptive") -> None:
    backend = load_backend("default")
    ratios, held = [], 0
    with TemporaryDirectory() as folder:
        store = Store(Home(home=Path(folder), database_url=None))
        for seed, (solute, solvent) in enumerate(PAIRS * seeds):
            truth = published(identify(solute), identify(solvent)).mg_ml
            clears_ml = math.exp(random.Random(seed).uniform(math.log(2), math.log(17)))
            request = TitrationRequest(
                solute=solute,
                solvent=solvent,
                mass_mg=round(truth * clears_ml, 1),
                seed=seed,
                policy=policy,
            )
            run = plan_run(store.home, request)
            runs.create(store, run)
            execute(store, run.id, RunContext(backend=backend))
            result = read_run(store, run.id).result
            low, high = (result.low_mg_ml, result.high_mg_ml) if result else (None, None)
            holds = bool(low and high and low <= truth <= high)
            held += holds
            ratios.append(high / low if low and high else math.inf)
            print(
                f"{solute} in {solvent}, seed {seed}, clears at {clears_ml:.1f} mL: "
                f"{span(low, high) if result else 'no result'} against {truth:.3g} mg/mL"
                f"{'' if holds else '  MISSED'}  {' '.join(result.flags) if result else ''}",
                flush=True,
            )
        store.engine.dispose()
    print(f"Two-sided and holding the true value: {held} of {len(ratios)}")
    print(f"Median high/low: {median(ratios):.3f}")


if __name__ == "__main__":
    typer.run(main)
