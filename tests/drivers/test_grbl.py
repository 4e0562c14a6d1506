"""The gantry's driver against its emulator, which knows where the needle really is."""

import pytest

from solscreen.bench.devices import DeviceError
from solscreen.bench.emulators.grbl import DOSE_Z_MM, TRAVEL_Z_MM
from tests.drivers.serial_aids import LATE_S, Stopped, make_rig, raising  # noqa: F401


@pytest.fixture
def rig(make_rig):  # noqa: F811
    return make_rig(stations=9)


def is_in(rig, station):
    gantry = rig.bench.needle
    return not gantry.moving and gantry.position == pytest.approx(
        (*gantry.places[station], DOSE_Z_MM)
    )


def homings(rig):
    return rig.bench.needle.commands.count("$H")


def test_it_homes_once_and_passes_over_no_other_vial(rig):
    needle, gantry = rig.driver("needle"), rig.bench.needle
    assert "9 stations" in needle.check() and not homings(rig)
    for station in (1, 6, 7, 9, 2, 2):
        before = {*gantry.passed_over} and {gantry._over()}
        gantry.passed_over = set()
        needle.move_to_station(station)
        assert is_in(rig, station) and gantry.passed_over <= {station, *before}
    needle.lift()
    assert gantry.position[2] == pytest.approx(TRAVEL_Z_MM)
    assert (homings(rig), gantry.collisions) == (1, 0)


@pytest.mark.parametrize(("drip_s", "all_arrives"), [(3, True), (0, False)])
def test_the_last_drop_falls_into_its_own_vial(rig, drip_s, all_arrives):
    needle, pump = rig.driver("needle", drip_s=drip_s), rig.pump()
    needle.move_to_station(1)
    pump.deliver(pump.ready(0.5))
    needle.move_to_station(3)
    assert (rig.bench.vials[1].liquid_ml == pytest.approx(0.5, abs=0.002)) == all_arrives


@pytest.mark.parametrize("locks", [True, False])
def test_after_a_power_cut_at_rest_it_homes_again(rig, locks):
    needle, gantry = rig.driver("needle"), rig.bench.needle
    gantry.locks_at_power_up = locks
    needle.move_to_station(2)
    gantry.lose_power()
    needle.move_to_station(2)
    assert is_in(rig, 2) and (homings(rig), gantry.collisions) == (2, 0)


@pytest.mark.parametrize("later", [0, 1, 7, 19])
@pytest.mark.parametrize(
    "kind", ["drop_reply", "drop_command", "delay", "garble", "stall", "power_loss"]
)
def test_whatever_the_fault_it_arrives_or_says_that_it_did_not(rig, kind, later):
    needle, gantry = rig.driver("needle", rate_mm_min=9000), rig.bench.needle
    gantry.locks_at_power_up = later % 2
    needle.move_to_station(1)
    fault = gantry.inject(kind, match=r"\$J", later=later, seconds=LATE_S)
    try:
        needle.move_to_station(8)
    except DeviceError:
        assert kind in ("stall", "power_loss")
        needle.move_to_station(8)
    assert fault.struck and is_in(rig, 8) and not gantry.collisions


@pytest.mark.parametrize("homed", [False, True])
def test_a_stop_halts_a_move_or_a_homing_at_once(rig, homed):
    needle, gantry = rig.driver("needle", drip_s=0), rig.bench.needle
    if homed:
        needle.move_to_station(1)
    rig.clock.after(1.5, raising(Stopped))
    with pytest.raises(Stopped):
        needle.move_to_station(6)
    assert gantry.moving
    rig.driver("needle").stop()
    assert not gantry.moving
    needle.move_to_station(6)
    assert is_in(rig, 6) and homings(rig) == 2


def test_a_homing_that_never_began_does_not_count(rig):
    gantry = rig.bench.needle
    gantry.locks_at_power_up = False
    gantry.lose_power()
    gantry.inject("drop_command", match=r"\$H")
    with pytest.raises(DeviceError, match="could not be homed"):
        rig.driver("needle", home_timeout_s=3).move_to_station(1)


def test_dead_motors_show_at_the_next_homing(rig):
    needle = rig.driver("needle", home_every=1)
    needle.move_to_station(1)
    rig.bench.needle.motors_on = False
    with pytest.raises(DeviceError, match="motors have power"):
        needle.move_to_station(2)


@pytest.mark.parametrize(
    ("number", "value", "advice"), [(22, 0, "22=1"), (13, 1, "13=0"), (10, 0, "10=1")]
)
def test_a_controller_that_is_set_up_wrongly_is_refused(rig, number, value, advice):
    rig.bench.needle.settings[number] = value
    with pytest.raises(DeviceError, match=advice):
        rig.driver("needle").check()


def test_places_that_cannot_be_right_are_refused(rig):
    with pytest.raises(ValueError, match="station 1 and station 2 are under"):
        rig.settings("needle", stations_mm=[[-9, -9], [-9, -9]])
    with pytest.raises(ValueError, match="above travel_z_mm"):
        rig.settings("needle", dose_z_mm=-1)
    needle = rig.driver("needle", stations_mm=[[50, -50]])
    with pytest.raises(DeviceError, match="beyond its travel"):
        needle.move_to_station(1)
