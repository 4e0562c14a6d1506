import csv
import io
import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

from solscreen.cli.app import app
from solscreen.errors import BadInput
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen_db import runs
from tests.support.recordings import write_recording


def printed(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.fixture
def replay(store, tmp_path):
    def run(solute="salt", start=True, **options):
        folder = write_recording(tmp_path / "recording", [30, 9, 0])
        request = TitrationRequest(
            solute=solute, solvent="EtOH", mass_mg=400, replay=folder, backend="gauge", **options
        )
        run = plan_run(store.home, request)
        runs.create(store, run)
        if start:
            execute(store, run.id, RunContext())
        return run.id

    return run


def test_show_says_what_was_found_and_how(replay):
    shown = printed("show", replay()[:6])
    for words in [
        "REPLAYED",
        "salt, taken to be sodium chloride",
        "at 25 °C (assumed)",
        "393 to 463 mg per mL of solvent (USP: freely soluble)",
        "mole fraction",
        "Solid was left at 0.9 mL after 3 min of stirring",
        "No later photograph confirms",
    ]:
        assert words in shown


def test_the_json_has_the_promised_fields(replay):
    run_id = replay()
    run = json.loads(printed("show", run_id, "--json"))
    promised = {"id": run_id, "status": "completed", "source": "replayed", "solute": "salt"}
    promised |= {"solvent": "EtOH", "mass_mg": 400, "temperature_c": 25, "backend": "gauge"}
    assert promised.items() <= run.items()
    bounds = {"kind": "between", "low_mg_ml": 393, "high_mg_ml": 463}
    assert (bounds | {"last_undissolved_ml": 0.9, "first_clear_ml": 1}).items() <= run[
        "result"
    ].items()
    assert {"dose_ml": 0.1, "volume_ml": 1, "state": "dissolved"}.items() <= run["steps"][2].items()
    [listed] = json.loads(printed("results", "--json"))
    assert listed.items() <= run.items()


def test_a_lab_code_has_molar_units_only_with_a_molar_mass(replay):
    assert "mol per L" not in printed("show", replay("AB-1234"))
    assert "1.96 to 2.32 mol per L" in printed("show", replay("AB-1234", molar_mass_g_mol=200))


def test_names_stay_text(replay):
    name = '=HYPERLINK("x"), [red]{0}'
    run_id = replay(name)
    assert name in printed("show", run_id)
    assert name in printed("results")
    [row] = csv.DictReader(io.StringIO(printed("results", "--csv")))
    assert (row["solute"], row["source"], row["low_mg_ml"]) == (f"'{name}", "replayed", "393.0")


def test_a_completed_run_cannot_be_cancelled(replay):
    with pytest.raises(BadInput, match="already ended as completed"):
        printed("cancel", replay())


def test_an_empty_store(store):
    assert json.loads(printed("results", "--json")) == []
    with pytest.raises(BadInput, match="No run has the id '%'"):
        printed("show", "%")


def test_a_run_whose_process_died_shows_as_interrupted_and_can_be_cancelled(replay, store):
    run_id = replay(start=False)
    runs.change(store, run_id, status="running")
    with store.locks.run(run_id):
        assert json.loads(printed("show", run_id, "--json"))["status"] == "running"
    assert f"solscreen resume {run_id}" in printed("show", run_id)
    assert json.loads(printed("cancel", run_id, "--json"))["status"] == "cancelled"
    with pytest.raises(BadInput, match="cannot be resumed"):
        printed("resume", run_id)


@pytest.mark.parametrize("argument", ["--help", "results"])
def test_light_commands_import_nothing_heavy(argument):
    command = [sys.executable, "-X", "importtime", "-m", "solscreen", argument]
    report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip() for line in report.splitlines()}
    assert "typer" in imported
    assert not imported & {"torch", "prefect", "cv2", "fastapi"}
