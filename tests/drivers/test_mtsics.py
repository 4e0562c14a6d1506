import pytest

from solscreen.bench.devices import DeviceError
from tests.drivers import serial_aids
from tests.drivers.serial_aids import LATE_S

make_rig = serial_aids.make_rig


@pytest.fixture
def rig(make_rig):
    return make_rig()


@pytest.fixture
def balance(rig):
    balance = rig.driver("balance")
    balance.tare()
    return balance


@pytest.mark.parametrize("unit", ["g", "mg"])
def test_it_weighs_a_dose_once_the_pan_is_steady(rig, balance, unit):
    rig.bench.balance.unit = unit
    pump = rig.pump()
    pump.deliver(pump.ready(1))
    assert balance.weigh_mg() == pytest.approx(789, abs=0.1)
    assert "EMULATOR" in balance.check()


@pytest.mark.parametrize("kind", ["drop_reply", "drop_command", "delay", *["garble"] * 3])
@pytest.mark.parametrize("nth", [1, 2])
def test_a_fault_of_the_line_gives_no_wrong_weight(make_rig, kind, nth, request):
    rig = make_rig(seed=request.node.name)
    fault = rig.bench.balance.inject(kind, nth=nth, seconds=LATE_S)
    assert rig.driver("balance").weigh_mg() == 12_395.6
    assert fault.struck


def test_the_print_key_does_no_harm(rig, balance):
    rig.bench.balance.press_print()
    assert balance.weigh_mg() == 0


def test_a_power_cut_is_not_weighed_as_a_lost_tare(rig, balance):
    rig.bench.balance.lose_power()
    with pytest.raises(DeviceError, match="lost its tare"):
        balance.weigh_mg()
    balance.tare()
    assert balance.weigh_mg() == 0


@pytest.mark.parametrize(
    ("name", "value", "words"),
    [("unit", "ct", "weighs in ct"), ("extra_g", 500, "overloaded"), ("extra_g", -50, "pan")],
)
def test_a_reading_that_is_no_weight_is_named(rig, balance, name, value, words):
    setattr(rig.bench.balance, name, value)
    with pytest.raises(DeviceError, match=words):
        balance.weigh_mg()


@pytest.mark.parametrize("action", ["tare", "weigh_mg"])
def test_a_draught_ends_the_wait(rig, balance, action):
    rig.bench.balance.inject("stall")
    with pytest.raises(DeviceError, match="did not settle within 60 s"):
        getattr(balance, action)()
