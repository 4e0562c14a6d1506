"""Finished runs in the store, judged by the gauge backend."""

from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen_db import runs
from tests.support.recordings import write_recording


def stored_run(store, **request):
    asked = {"solute": "caffeine", "solvent": "water", "mass_mg": 50, "backend": "gauge"}
    run = plan_run(store.home, TitrationRequest(**asked | request))
    runs.create(store, run)
    execute(store, run.id, RunContext())
    return run.id


def replayed_run(store, folder, solids_mg):
    return stored_run(store, replay=write_recording(folder, solids_mg))


BENCH = """
[benches.lab]
pump = { driver = "person" }
hotplate = { driver = "person" }
camera = { driver = "person" }
region = [4, 2, 36, 38]
"""
