"""The clients against the hook in this process. `test_serve.py` runs them against the real one."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from solscreen import client
from solscreen.client import Refused, Solscreen, Unreachable
from solscreen.errors import SolscreenError
from solscreen.runs.dispatch import carry_out
from solscreen.runs.execution.execute import RunContext
from solscreen.server import madsci
from solscreen_db.records import list_runs
from tests.bench.lab import make_lab  # noqa: F401
from tests.server.lab import REPLAYED, example
from tests.server.robot import SAMPLE
from tests.support.gauge import gauge_photo
from tests.support.postgres import give_up


@pytest.fixture
def python(hook, hub, monkeypatch):
    """Each answer is lost on its way back, for as many as `python.losses`."""
    python = Solscreen("http://hook", hub.credentials.token)
    python.losses = 0

    def send(_, request):
        answer = hook.request(
            request.method, request.url.path, content=request.read(), headers=dict(request.headers)
        )
        if python.losses:
            python.losses -= 1
            raise httpx.ReadError("lost")
        return httpx.Response(answer.status_code, content=answer.content)

    monkeypatch.setattr(httpx.Client, "send", lambda self, request, **_: send(self, request))
    monkeypatch.setattr(client, "_POLL_S", 0)
    return python


def test_a_lost_answer_makes_no_second_run(python, store):
    python.losses = 2
    run = python.submit(**REPLAYED)
    assert [stored.id for stored in list_runs(store)] == [run["id"]]
    with pytest.raises(TimeoutError):
        python.wait(run["id"], timeout_s=0)
    carry_out(store, run["id"], RunContext())
    run = python.wait(run["id"])
    assert (run["kind"], run["source"]) == ("between", "replayed")
    assert run["low_mg_ml"] < 50 < run["high_mg_ml"]
    assert all(isinstance(value, str | float | bool | None) for value in run.values())


def test_faults_are_raised_with_their_cause(python, tmp_path):
    with pytest.raises(Refused, match="greater than 0") as refusal:
        python.titrate("caffeine", "water", mass_mg=-1)
    assert (refusal.value.status, refusal.value.fields) == (422, ["mass_mg"])
    (tmp_path / "a.png").write_bytes(gauge_photo(0))
    assert python.classify(tmp_path / "a.png", "gauge")["state"] == "dissolved"
    assert python.stop_bench("simulator")["confirmed"]
    assert not python.reset_bench("simulator")["held"]
    python.losses = 1
    with pytest.raises(Unreachable):
        python.stop_bench("simulator")
    with pytest.raises(SolscreenError, match="credentials"):
        Solscreen()


def test_a_report_whose_answer_is_lost_is_booked_once(python, tmp_path):
    run_id = python.submit(**SAMPLE, backend="gauge")["id"]
    (photograph := tmp_path / "dry.png").write_bytes(gauge_photo(50, liquid_ml=0))
    python.losses = 2
    dose = python.report(run_id, python.next(run_id)["number"], image=photograph)
    python.losses = 2
    assert python.report(run_id, dose["number"], ml=0.98) == python.next(run_id)
    assert [step["volume_ml"] for step in python.details(run_id)["steps"]] == [0.98]
    with pytest.raises(Refused, match="reported before"):
        python.report(run_id, dose["number"], ml=0)


def test_a_supply_is_refilled_and_its_line_flushed(python, make_lab):  # noqa: F811
    pump = make_lab("cavro").fill().bench.pump
    assert python.refill("lab", "water", ml=400)["left_ml"] == 400
    with pytest.raises(Refused, match="beaker"):
        python.flush("lab", "water", beaker_in_place=False)
    assert python.flush("lab", "water", beaker_in_place=True)["solvent"] == "water"
    assert pump.received_ml["water"] > 0


IVORYOS_FORMS = """
from flask import Flask
from ivoryos.forms.dynamic_forms import create_form_for_method
from ivoryos.parsers.introspection import _inspect_class

steps = _inspect_class(solubility)
assert {"titrate", "submit", "wait", "next", "report", "flush", "stop_bench"} <= steps.keys()
(app := Flask("forms")).config["WTF_CSRF_ENABLED"] = False
filled = {"solute": "caffeine", "solvent": "water", "mass_mg": "50"}
with app.test_request_context(method="POST", data=filled):
    forms = {
        name: create_form_for_method(step["signature"], autofill=False, design=False)()
        for name, step in steps.items()
    }
    assert forms["titrate"].validate() and forms["titrate"].data["mass_mg"] == 50.0
"""


@pytest.mark.slow
def test_ivoryos_makes_a_form_of_each_method(tmp_path):
    # It installs a package named `tests`, which would hide ours, so it has a folder of its own.
    if not (folder := Path(sys.prefix) / "ivoryos").is_dir():
        give_up(f"needs pip install --target {folder} ivoryos")
    (tmp_path / "deck.py").write_text(example("ivoryos.run") + IVORYOS_FORMS)
    env = os.environ | {"PYTHONPATH": str(folder), "SOLSCREEN_TOKEN": "any"}
    subprocess.run([sys.executable, "-c", "import deck"], env=env, cwd=tmp_path, check=True)


def test_a_madsci_action_starts_once_and_a_refusal_is_a_failed_action(hook, hub, store):
    node = f"/madsci/{hub.credentials.madsci_secret}/replay"

    def create(**args):
        return hook.post(f"{node}/action/titrate", json={"args": args}).json()["action_id"]

    good, bad = create(**REPLAYED), create(**REPLAYED | {"mass_mg": -1})
    assert hook.get(f"{node}/action/{good}/status").json() == "not_started"
    assert not list(list_runs(store))
    for _ in range(2):
        assert hook.post(f"{node}/action/titrate/{good}/start").json()["status"] == "running"
    refused = hook.post(f"{node}/action/titrate/{bad}/start").json()
    assert refused["status"] == "failed" and "mass_mg" in refused["errors"][0]["message"]
    assert len(list(list_runs(store))) == 1

    other = hook.post("/v1/titrations", json=REPLAYED).json()["id"]
    for command, status in [("pause", "paused"), ("resume", "running"), ("cancel", "cancelled")]:
        assert hook.post(f"{node}/admin/{command}").json()["success"]
        assert hook.get(f"{node}/action/titrate/{good}/status").json() == status
    assert hook.get(f"/v1/titrations/{other}").json()["status"] == "queued"
    assert hook.post(f"{node}/admin/AdminCommands.SAFETY_STOP").json()["success"]
    assert hook.get(f"{node}/status").json()["stopped"]
    assert not hook.post(f"{node}/admin/shutdown").json()["success"]
    assert hook.get(f"{node}/action/nope/result").status_code == 404


@pytest.mark.parametrize("then", ["it is sent anew", "it is still polled", "it is cancelled"])
def test_a_madsci_action_that_was_paused_has_one_run(hook, hub, store, monkeypatch, then):
    node = f"/madsci/{hub.credentials.madsci_secret}/replay"

    def send():
        created = hook.post(f"{node}/action/titrate", json={"args": REPLAYED}).json()
        return hook.post(f"{node}/action/titrate/{created['action_id']}/start").json()

    first = send()
    run_id = first["json_result"]["id"]
    for command in ("pause", "resume"):
        hook.post(f"{node}/admin/{command}")
    carry_out(store, run_id, RunContext())
    monkeypatch.setattr(madsci, "_POLLED_WITHIN_S", 600)
    assert hook.get(f"{node}/status").json()["busy"]
    if then == "it is sent anew":
        monkeypatch.setattr(madsci, "_POLLED_WITHIN_S", 0)
        again = send()
        assert (again["status"], again["json_result"]["id"]) == ("succeeded", run_id)
    elif then == "it is still polled":
        assert hook.get(f"{node}/action/{first['action_id']}/status").json() == "succeeded"
    else:
        hook.post(f"{node}/admin/cancel")
    assert not hook.get(f"{node}/status").json()["busy"]
    assert send()["json_result"]["id"] != run_id  # The next vial.
