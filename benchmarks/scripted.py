"""A simulated titration that costs next to nothing to photograph and to judge."""

import random
from dataclasses import replace
from unittest.mock import patch

from solscreen.bench.simulator.vial import Vial
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.verdict import Verdict
from solscreen_db import runs
from solscreen_db.store import Store
from solscreen_db.tables import Run
from tests.support.gauge import Gauge, GaugedVial

_FEATURES = ("likeness", "liquid_share", "solid_share", "p_cloudy", "p_too_little_liquid")


class ScriptedEye(Gauge):
    """The tests' eye, with verdicts as large as the default backend's."""

    _vector = tuple(random.Random(index).random() for index in range(768))

    def judge(self, pixels) -> Verdict:
        features = {name: random.random() for name in _FEATURES}
        return replace(super().judge(pixels), vector=self._vector, features=features)


def scripted_photographs():
    return patch.object(Vial, "photograph", GaugedVial.photograph)


def new_run(store: Store, steps: int, step_percent: float = 1.2) -> Run:
    """It clears after about this many steps."""
    mass_mg, clear_ml = 200, (1 + step_percent / 100) ** (steps - 1.5)
    request = TitrationRequest(
        solute="caffeine",
        solvent="water",
        bench="simulator",
        mass_mg=mass_mg,
        sim_solubility_mg_ml=mass_mg / clear_ml,
        policy="geometric",
        step_percent=step_percent,
    )
    runs.create(store, run := plan_run(store.home, request))
    return run
