"""The emulators against the instruments' documented bytes and traps."""

import io
import itertools

import httpx
import pytest
from PIL import Image

from solscreen.bench.context import Context
from solscreen.bench.drivers.http_camera import HttpCamera
from solscreen.bench.simulator.vial import Vial
from tests.drivers import serial_aids
from tests.drivers.serial_aids import over_the_wire

make_rig = serial_aids.make_rig


def say(emulator, *commands):
    return [emulator.handle(command) for command in commands][-1]


@pytest.fixture
def ne1000(make_rig):
    rig = make_rig("ne1000")
    assert say(rig.bench.pump, "RUN") == b"\x0200A?R\x03"
    assert not rig.bench.pump.moving
    say(rig.bench.pump, "PHN 2", "FUN STP", "PHN 1", "DIA 19.05", "RAT 6 MM")
    return rig.bench.pump, rig.clock


@pytest.fixture
def cavro(make_rig):
    rig = make_rig("cavro")
    assert say(rig.bench.pump, "/1A100R")[3] & 0x0F == 7
    say(rig.bench.pump, "/1Z0,5,5I1A1500I6R")
    rig.clock.sleep(30)
    return rig.bench.pump, rig.clock


def test_ne1000_bytes(ne1000):
    pump, _ = ne1000
    for request, reply in [
        (b"\r", b"00S"),
        (b"dia 11.99\r", b"00S"),
        (b"DIA\r", b"00S11.99"),
        (b"VOL 250\r", b"00S"),
        (b"VOL\r", b"00S250.0UL"),
        (b"VOL 1235\r", b"00S"),
        (b"0VOL\r", b"00S1235.UL"),
        (b"VOL 12.345\r", b"00S?OOR"),
        (b"RAT 6 MM\r", b"00S?OOR"),
        (b"XYZ\r", b"00S?"),
        (b"DIA 14.01\r", b"00S"),
        (b"DIS\r", b"00SI0.000W0.000ML"),
    ]:
        assert over_the_wire(pump, request, b"\x03") == b"\x02" + reply + b"\x03"


def test_ne1000_run_repeats_and_stp_only_pauses(ne1000):
    pump, clock = ne1000
    say(pump, "VOL 1", "RUN")
    clock.sleep(5)
    assert say(pump, "STP") == b"\x0200P\x03"
    assert pump.deliveries == pytest.approx([0.5])
    for _ in range(2):
        say(pump, "RUN")
        clock.sleep(60)
    assert pump.deliveries == pytest.approx([1, 1])


def test_ne1000_vol_0_empties_the_syringe(ne1000):
    pump, clock = ne1000
    say(pump, "VOL 0", "RUN")
    clock.sleep(3600)
    assert pump.delivered_ml == pytest.approx(20, abs=0.002)
    assert say(pump, "") == b"\x0200A?S\x03"


def test_cavro_bytes(cavro):
    pump, _ = cavro
    assert over_the_wire(pump, b"/1Q\r", b"\n") == bytes.fromhex("FF 2F 30 60 03 0D 0A")
    assert over_the_wire(pump, b"/1?\r", b"\n") == b"\xff/0\x601500\x03\r\n"
    assert say(pump, "/2Q") == b""
    for command, status in [
        *[("A4000R", 0x60), ("Q", 0x63), ("Q", 0x60), ("XR", 0x62)],
        *[("A0", 0x60), ("Q", 0x60), ("R", 0x60), ("Q", 0x40), ("A10R", 0x6F)],
    ]:
        assert say(pump, f"/1{command}")[3] == status, command


def test_cavro_r_resumes_an_aborted_move_and_z_empties_into_the_vial(cavro):
    pump, clock = cavro
    say(pump, "/1A600R")
    clock.sleep(0.5)
    say(pump, "/1T")
    assert pump.delivered_ml < 0.5
    for command, ml in [("/1R", 0.75), ("/1ZR", 1.25)]:
        say(pump, command)
        clock.sleep(30)
        assert pump.delivered_ml == pytest.approx(ml)


def test_ika_bytes_and_traps(make_rig):
    plate = make_rig().bench.hotplate
    assert over_the_wire(plate, b"OUT_SP_1 40\r\nIN_PV_2\r\n", b"\n") == b"25.0 2 \r\n"
    assert say(plate, "START_1", "IN_SP_1") == b"0.0 1 \r\n"
    assert say(plate, "NONSENSE") == say(plate, "OUT_WD2@5") == b""
    assert say(plate, "OUT_SP_1 40", "OUT_WD2@20") == b"20 \r\n"
    plate.starve_watchdog()
    assert plate.heating, "no cold fallback was stored"
    say(plate, "OUT_WD1@20")
    plate.starve_watchdog()
    assert not plate.heating


def test_balance_bytes(make_rig):
    balance = make_rig().bench.balance
    assert over_the_wire(balance, b"SI\r\n", b"\n") == b"S S    12.3956 g\r\n"
    assert say(balance, "si") == b"ES\r\n"


def test_a_fault_strikes_once_where_it_was_ordered_and_the_hook_sees_all(make_rig):
    plate, seen = make_rig().bench.hotplate, []
    plate.on_command = seen.append
    plate.inject("drop_reply", "PV", nth=2)
    plate.inject("drop_command", "NAME", later=4)
    commands = ["IN_NAME", "IN_PV_1", "IN_SP_1", "IN_PV_2", "IN_SP_4", "IN_PV_4"]
    assert [bool(plate.handle(command)) for command in commands] == [1, 1, 1, 0, 0, 1]
    assert seen == plate.commands == commands


@pytest.fixture
def camera(make_rig, monkeypatch):
    shades = itertools.count(100, 10)

    def photograph(_):
        file = io.BytesIO()
        Image.new("L", (32, 24), next(shades)).save(file, "JPEG")
        return file.getvalue()

    monkeypatch.setattr(Vial, "photograph", photograph)
    return make_rig().bench.camera


def test_the_camera_can_freeze_go_black_and_vanish(camera):
    with httpx.Client(base_url=camera.url, trust_env=False, verify=False) as client:

        def shot():
            return client.get("/shot.jpg").content

        assert shot() != shot()
        camera.inject("stall")
        assert shot() == shot()
        camera.mode = "black"
        dark = Image.open(io.BytesIO(shot())).convert("L")
        assert dark.size == (32, 24)
        assert dark.getextrema()[1] < 16
        assert client.get("/other").status_code == 404
        camera.mode = "vanished"
        with pytest.raises(httpx.TransportError):
            shot()


def test_the_camera_streams_mjpeg(camera):
    stream = over_the_wire(camera, b"GET /video HTTP/1.1\r\n\r\n", b"\xff\xd9\r\n--frame")
    head, part_head, rest = stream.split(b"\r\n\r\n", 2)
    assert b"multipart/x-mixed-replace; boundary=frame" in head
    assert int(part_head.split()[-1]) == len(rest.removesuffix(b"\r\n--frame"))
    assert Image.open(io.BytesIO(rest)).size == (32, 24)


@pytest.mark.slow
@pytest.mark.parametrize("path", ["/shot.jpg", "/video"])
def test_the_http_driver_photographs_the_vial(make_rig, path):
    rig = make_rig()
    settings = HttpCamera.Settings(url=rig.bench.camera.url + path, timeout_s=120)
    camera = HttpCamera(settings, Context("camera", rig.clock, rig.folder))
    assert Image.open(io.BytesIO(camera.capture())).format == "JPEG"
    assert rig.bench.vial.photographs >= 1
    camera.close()
