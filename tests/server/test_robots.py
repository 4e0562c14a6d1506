"""Robots and schedulers against the real `solscreen serve`."""

import re
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import httpx
import pytest

from tests.server.lab import until
from tests.server.robot import RUNS, Robot
from tests.support.command import ROOT
from tests.support.postgres import give_up, need

pytestmark = pytest.mark.slow


def run_beside(lab, package, *arguments):
    """These packages need an older NumPy and pydantic than ours, so they have their own folder."""
    if not ((folder := Path(sys.prefix) / "robots") / package).is_dir():
        give_up(f"needs {package} in {folder}, as .ci/run installs it")
    env = {"PYTHONPATH": str(folder), "SOLSCREEN_TOKEN": lab.credentials.token}
    env["HOME"] = str(home := lab.home.home)  # They keep logs and settings there.
    command = [sys.executable, *arguments]
    return subprocess.check_output(command, env=lab.env | env, cwd=home, text=True, timeout=240)


def test_24_vials_in_turn_with_each_report_sent_twice_and_the_server_killed(lab):
    robots = [Robot(lab.http, mg_ml=(34, 40, 70, 200)[n % 4]) for n in range(24)]
    due, doses = {robot: robot.next() for robot in robots}, 0
    while going := [robot for robot in robots if due[robot]["action"] != "finish"]:
        for robot in going:
            action = due[robot]
            if is_dose := action["action"] == "dose":
                action = action | {"ml": round(action["ml"] * 0.98, 4)}  # The pipette is short.
                doses += 1
            form = robot.do(action)
            if is_dose and doses == 12:
                threading.Timer(0.005, lab.server.kill).start()
                with suppress(httpx.TransportError):
                    robot.send(action, form)
                assert lab.server.wait() == -9
                lab.serve()
            first, second = (robot.send(action, form) for _ in range(2))
            assert (first.status_code, first.text) == (200, second.text)
            due[robot] = first.json()
    for robot in robots:
        run = due[robot]["run"]
        assert run["status"] == "completed" and robot.is_booked_truly(run)
        assert sum(step["dose_ml"] for step in run["steps"]) == pytest.approx(robot.vial.liquid_ml)

    last = robots[-1].id
    named = {"flow_runs": {"name": {"like_": last}, "state": {"name": {"any_": ["Completed"]}}}}
    [shown] = until(lambda: lab.prefect.post("/flow_runs/filter", json=named).json(), 120)
    assert "mg/mL" in shown["state"]["message"]
    steps = f"/artifacts/steps-{last}/latest"
    assert "Dose (mL)" in until(lambda: lab.prefect.get(steps).json().get("data"), 120)


@pytest.mark.parametrize("name", ["pylabrobot", "opentrons"])
def test_an_example_books_what_its_simulator_dispensed(lab, name):
    """With the default backend, on rendered vials."""
    script = ROOT / "examples" / f"{name}_titration.py"
    assert len(script.read_text(encoding="utf-8").splitlines()) < 80
    printed = run_beside(lab, name, script, lab.url)
    run_id, ul = re.search(r"Run (\w+) \(simulated\).*\n.* dispensed (\S+) uL", printed).groups()
    run = lab.run(run_id)
    assert (run["status"], run["source"], run["backend"]) == ("completed", "simulated", "default")
    assert run["steps"][-1]["volume_ml"] == pytest.approx(float(ul) / 1000)
    assert run["result"]["low_mg_ml"] <= 30 <= run["result"]["high_mg_ml"]


WORKCELL = """
import sys, time, httpx
from fastapi.testclient import TestClient
from madsci.client.location_client import LocationClient
from madsci.common.db_handlers import InMemoryCacheHandler, InMemoryDocumentStorageHandler
from madsci.common.types.workcell_types import WorkcellManagerSettings
from madsci.workcell_manager.workcell_server import WorkcellManager
from solscreen.client import Solscreen

LocationClient.get_locations = lambda *_: []  # This workcell has no location manager.
url, node = sys.argv[1:]
lab = Solscreen(url)
manager = WorkcellManager(
    WorkcellManagerSettings(
        nodes={"solubility": node},
        scheduler_update_interval=0.5,
        node_update_interval=0.5,
        rate_limit_enabled=False,
    ),
    cache_handler=InMemoryCacheHandler(),
    document_handler=InMemoryDocumentStorageHandler(),
)

def until(found):
    while not (value := found()):
        time.sleep(0.3)
    return value

with TestClient(manager.create_server()) as workcell:
    until(lambda: workcell.get("/nodes").json()["solubility"]["info"])
    sample = {"solute": "workcell", "solvent": "ethanol", "mass_mg": 50, "step_percent": 100}
    step = {"name": "measure", "node": "solubility", "action": "titrate", "args": sample}
    plan = workcell.post("/workflow_definition", json={"name": "one", "steps": [step]}).json()
    started = workcell.post("/workflow", data={"workflow_definition_id": plan}).json()
    path = f"/workflow/{started['workflow_id']}"

    def read():
        return workcell.get(path).json()

    def polled():
        return read()["steps"][0]["last_status_update"]

    run_id = until(lambda: httpx.get(f"{node}/state").json()["current"])
    until(lambda: lab.get(run_id)["question"])
    for _ in range(2):  # It goes on polling while the question is open.
        before = polled()
        until(lambda: read()["status"]["paused"] or polled() != before)
        assert not read()["status"]["paused"]

    workcell.post(f"{path}/pause").raise_for_status()
    until(lambda: read()["steps"][0]["end_time"])  # It has stopped polling.
    paused = read()["steps"][0]["result"]["action_id"]
    workcell.post(f"{path}/resume").raise_for_status()
    while (run := lab.wait(run_id))["question"]:
        lab.answer(run_id, run["question_number"], "yes")
    until(lambda: read()["steps"][0]["result"]["action_id"] != paused)  # It is sent anew.
    assert read()["steps"][0]["status"] == "succeeded", "it was given a second run"
    assert until(lambda: read()["status"]["completed"])
"""


def test_a_madsci_workflow_outlasts_a_question_and_a_pause_with_one_run(lab):
    """The real workcell manager, with MADSci's in-memory stand-ins for its databases."""
    need("madsci")
    node = f"{lab.url}/madsci/{lab.credentials.madsci_secret}/robot"
    run_beside(lab, "madsci", "-c", WORKCELL, lab.url, node)
    [run] = lab.http.get(RUNS, params={"solute": "workcell"}).json()["items"]
    assert run["status"] == "completed" and lab.rig.gave_exactly(lab.run(run["id"]))
