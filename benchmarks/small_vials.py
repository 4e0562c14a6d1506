"""A few mg in a small vial, on the simulator, judged by the default backend."""

import os
import random
import tempfile
from contextlib import closing
from statistics import median

from solscreen.home import Home
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.vials import VIALS, VialName
from solscreen_db import runs
from solscreen_db.records import RunRecord, read_run
from solscreen_db.store import Store

SIZES: tuple[VialName, ...] = ("hplc", "4ml")
RUNS_EACH = 6


def titrate(store: Store, vial: VialName, seed: int) -> RunRecord:
    chance, size = random.Random(f"{vial} {seed}"), VIALS[vial]
    mass_mg = round(chance.uniform(5, 10), 1)
    request = TitrationRequest(
        solute="solute",
        solvent="water",
        vial=vial,
        mass_mg=mass_mg,
        sim_solubility_mg_ml=mass_mg / chance.uniform(1.5 * size.first_ml, 0.8 * size.capacity_ml),
        seed=seed,
    )
    runs.create(store, run := plan_run(store.home, request))
    execute(store, run.id, RunContext())
    return read_run(store, run.id)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["SOLSCREEN_HOME"] = folder
        with closing(Store(Home())) as store:
            done = [titrate(store, vial, seed) for vial in SIZES for seed in range(RUNS_EACH)]
    held, widths = 0, []
    for run in done:
        low, high = (run.result.low_mg_ml, run.result.high_mg_ml) if run.result else (None, None)
        true = run.setup["true_mg_ml"]
        held += bool(run.result) and (low or 0) <= true <= (high or true)
        widths += [high / low] if low and high else []
        print(f"{run.protocol['vial']:5}{run.mass_mg:5} mg  true {true:5.3g}  {low} to {high}")
    print(f"{held} of {len(done)} hold the truth, and {len(widths)} are two-sided.")
    print(f"Median high/low {median(widths):.2f}, in {median(len(r.steps) for r in done)} doses.")


if __name__ == "__main__":
    main()
