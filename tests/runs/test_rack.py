"""Runs that share a rack: its stirrer, its pump and its camera."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from solscreen.bench.devices import DeviceError
from solscreen.bench.simulator.rack import SimulatedRack
from solscreen.errors import BadInput
from solscreen.runs import dispatch, service
from solscreen.runs.execution.execute import RunContext, execute
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs.rig import Rig
from solscreen_db.records import read_run

RACK = "simulator-rack"
TRUTHS = [9, 14, 22, 28, 35, 18]


def submit(store, mg_ml=28, **more):
    sample = {"solute": "caffeine", "solvent": "ethanol", "backend": "gauge", "bench": RACK}
    run = plan_run(store.home, TitrationRequest(**sample | more, sim_solubility_mg_ml=mg_ml))
    service.submit(store, run)
    return run.id


def due(store):
    return [run.id for run in dispatch.due(store, Rig(store.home, RACK))]


def together(store, ids):
    with ThreadPoolExecutor(len(ids)) as threads:
        list(threads.map(lambda run_id: execute(store, run_id, RunContext()), ids))
    return [read_run(store, run_id) for run_id in ids]


@pytest.fixture
def watched(monkeypatch, gauged):
    """Every call to the rack's devices, with the state of its stirrer and needle at the time."""
    calls, hooks = [], {}

    def noting(name, method):
        def call(rack, *given):
            calls.append((name, rack._stirring, rack._station, rack.now(), len(rack._vials)))
            hooks.get(name, lambda: None)()
            return method(rack, *given)

        return call

    for name in ("deliver", "capture", "heater_off", "stop_stirring", "temperature_c"):
        monkeypatch.setattr(SimulatedRack, name, noting(name, getattr(SimulatedRack, name)))
    return calls, hooks


def test_vials_share_the_stirring_and_the_photographs_and_each_bracket_is_true(store, watched):
    calls, _ = watched
    ids = [submit(store, mg_ml, seed=seed) for seed, mg_ml in enumerate(TRUTHS)]
    assert due(store) == ids
    done = together(store, ids)
    assert [run.station for run in done] == [1, 2, 3, 4, 5, 6]
    for run, mg_ml in zip(done, TRUTHS, strict=True):
        assert run.result.low_mg_ml <= mg_ml <= run.result.high_mg_ml, run.message
        doses = [call for call in calls if call[0] == "deliver" and call[2] == run.station]
        assert len(doses) == len(run.steps)
    assert not any(stirring for name, stirring, *_ in calls if name == "capture")
    assert any(stirring for name, stirring, *_ in calls if name == "deliver")
    assert [vials for name, *_, vials in calls if name == "heater_off"][-1] == 1


def test_only_runs_at_one_temperature_share_the_block(store, gauged):
    warm, cold, warm_too = (submit(store, temperature_c=c) for c in (40, 25, 40))
    assert due(store) == [warm, warm_too]
    together(store, [warm, warm_too])
    assert due(store) == [cold]


def test_a_cancelled_run_leaves_the_heater_on_for_the_others(store, watched):
    calls, hooks = watched
    ids = [submit(store, 6, temperature_c=40) for _ in range(3)]
    hooks["deliver"] = lambda: calls[-1][-1] == 3 and service.cancel(store, ids[0], wait_s=0)
    assert [run.status for run in together(store, ids)] == ["cancelled", "completed", "completed"]
    names = [call[0] for call in calls]
    assert "deliver" not in names[names.index("heater_off") :]


def test_an_emergency_stop_or_a_fault_of_the_block_interrupts_every_run(store, watched):
    calls, hooks = watched

    def fail():
        if calls[-1][-1] == 3:
            raise DeviceError("The hotplate stopped stirring by itself.")

    ids = [submit(store, 3) for _ in range(3)]
    hooks["temperature_c"] = fail
    assert all("stopped stirring" in run.message for run in together(store, ids))
    del hooks["temperature_c"]
    hooks["deliver"] = lambda: calls[-1][-1] == 3 and Rig(store.home, RACK).emergency_stop.set()
    assert all("emergency stop" in run.message for run in together(store, ids))
    assert calls[-1][0] == "stop_stirring"

    del hooks["deliver"]
    Rig(store.home, RACK).reset(store)
    for run in together(store, ids):
        assert run.result.low_mg_ml <= 3 <= run.result.high_mg_ml


def test_a_station_is_only_for_a_rack_that_has_it(store):
    with pytest.raises(BadInput, match="stations 1 to 24"):
        submit(store, station=25)
    with pytest.raises(BadInput, match="no rack"):
        submit(store, station=1, bench="simulator")
