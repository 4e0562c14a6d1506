"""Refilling and flushing over HTTP."""

import pytest

from solscreen.campaigns.schedule import Scheduler
from solscreen.runs.rigs.rig import Rig
from tests.bench.lab import make_lab  # noqa: F401
from tests.campaigns.lab import create

LAB = "/v1/benches/lab"
WATER = {"solvent": "water", "beaker_in_place": True}


@pytest.fixture
def cavro(hook, make_lab):  # noqa: F811
    return make_lab("cavro").fill()


def refusal(response):
    return response.status_code, response.json()["fields"]


def test_a_hindered_campaign_goes_on_at_once_after_a_refill_and_a_flush(hook, cavro, store):
    cavro.fill(5)
    scheduler = Scheduler(store, create(store, {"solvent": "water"}))
    assert f"POST {LAB}/refill" in scheduler.advance().hindrances["lab"]
    refilled = hook.post(f"{LAB}/refill", json={"solvent": "H2O", "ml": 400}).json()
    assert refilled == {"bench": "lab", "solvent": "water", "left_ml": 400}
    cavro.bench.pump.refill()
    assert f"POST {LAB}/flush" in scheduler.advance().hindrances["lab"]
    assert hook.post(f"{LAB}/flush", json=WATER).json()["solvent"] == "water"
    assert cavro.bench.pump.received_ml["water"] > 7
    situation = scheduler.advance()
    assert situation.vials and not situation.hindrances


@pytest.mark.parametrize(
    ("route", "body", "field"),
    [
        ("flush", {"solvent": "water"}, "beaker_in_place"),
        ("flush", WATER | {"beaker_in_place": "no"}, "beaker_in_place"),
        ("flush", WATER | {"solvent": "toluene"}, "solvent"),
        ("flush", WATER | {"stations": [1]}, "stations"),
        ("refill", {"solvent": "water"}, "ml"),
        ("refill", {"solvent": "water", "ml": -1}, "ml"),
    ],
)
def test_a_faulty_request_moves_nothing(hook, cavro, route, body, field):
    assert refusal(hook.post(f"{LAB}/{route}", json=body)) == (422, [field])
    assert not cavro.bench.pump.commands


def test_a_bench_that_is_in_use_held_or_elsewhere_is_not_flushed(hook, cavro, store):
    def said():
        response = hook.post(f"{LAB}/flush", json=WATER)
        assert response.status_code == 409 and not cavro.bench.pump.commands
        return response.json()["message"]

    rig, file = Rig(store.home, "lab"), store.home.config_file
    with rig.lock(store.locks):
        assert "in use" in said()
    rig.emergency_stop.set()
    assert "emergency stop" in said()
    file.write_text(file.read_text() + '\n[server]\nremote_benches = ["lab"]\n')
    assert "another computer" in said()
    assert hook.post("/v1/benches/simulator/flush", json=WATER).status_code == 422


def test_an_emergency_stop_ends_a_flush(hook, cavro, store):
    def stop_midway(command):
        if cavro.bench.pump.delivered_ml:
            Rig(store.home, "lab").emergency_stop.set()

    cavro.bench.pump.on_command = stop_midway
    assert "emergency stop" in hook.post(f"{LAB}/flush", json=WATER).json()["message"]
    assert cavro.safe and cavro.bench.pump.delivered_ml < 2.5
