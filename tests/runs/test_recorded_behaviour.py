"""What the devices are told and what comes of it, as recorded. A change here is one that users see.

To record again after such a change, set SOLSCREEN_RECORD=1 and read the difference.
"""

import json
import os
from pathlib import Path

import pytest

from solscreen.bench.simulator.rig import SimulatedRig

RECORD = Path(__file__).with_name("recorded_behaviour.json")
CASES = {
    "adaptive": "--sim-solubility-mg-ml 28",
    "heated": "--sim-solubility-mg-ml 12 --temperature-c 40 --seed 3",
    "geometric": "--sim-solubility-mg-ml 28 --step-percent 40",
    "fixed": "--sim-solubility-mg-ml 30 --policy fixed",
    "insoluble": "--sim-solubility-mg-ml 0.05 --vial hplc --mass-mg 8",
    "at the first dose": "--sim-solubility-mg-ml 400",
    "threshold": "--sim-solubility-mg-ml 28 --threshold-mg-ml 10",
    "time budget": "--sim-solubility-mg-ml 6 --time-budget-min 8",
}
SHOWN = ("status", "message", "source", "bench", "temperature_basis", "meets_threshold")


@pytest.fixture
def told(monkeypatch):
    calls = []
    words = {
        "deliver": lambda stroke: f"dose {stroke.ml:g}",
        "heat_to": lambda celsius: f"heat {celsius:g}",
        "sleep": lambda seconds: f"{seconds:g} s",
        "start_stirring": lambda: "stir",
        "stop_stirring": lambda: "rest",
        "heater_off": lambda: "off",
        "capture": lambda: "photograph",
    }

    def noting(method, word):
        return lambda rig, *given: (calls.append(word(*given)), method(rig, *given))[1]

    for name, word in words.items():
        monkeypatch.setattr(SimulatedRig, name, noting(getattr(SimulatedRig, name), word))
    return calls


@pytest.mark.parametrize("case", CASES)
def test_the_devices_are_told_the_same_and_give_the_same_bracket(
    case, command, without_prefect, gauged, told
):
    sample = "--solute caffeine --solvent ethanol --backend gauge --json"
    run = json.loads(command("run-titration", *f"{sample} {CASES[case]}".split())[0])
    bounds = ("kind", "low_mg_ml", "high_mg_ml", "flags")
    seen = {name: run[name] for name in SHOWN} | {
        "result": run["result"] and {name: run["result"][name] for name in bounds},
        "steps": " ".join(f"{step['volume_ml']:g}:{step['state']}" for step in run["steps"]),
        "devices": ", ".join(told),
    }
    recorded = json.loads(RECORD.read_text(encoding="utf-8"))
    if os.environ.get("SOLSCREEN_RECORD"):
        recorded[case] = seen
        RECORD.write_text(json.dumps(recorded, indent=1) + "\n", encoding="utf-8")
    assert seen == recorded[case]
