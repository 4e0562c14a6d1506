"""Two benches that name one instrument."""

import sys

import pytest
import tomlkit
from serial.tools.list_ports_common import ListPortInfo

from solscreen.runs.rigs.sharing import joined_to, sharing_with, sole_use
from solscreen.titration.questions import Topic
from solscreen_db.locks import Busy
from tests.bench.lab import PERSON


def describe(home, server=(), **benches):
    by_hand = dict.fromkeys(("pump", "hotplate", "camera"), PERSON)
    tables = {name: by_hand | devices for name, devices in benches.items()}
    home.home.mkdir(exist_ok=True)
    home.config_file.write_text(tomlkit.dumps({"benches": tables, "server": dict(server)}))


def plate(port):
    return {"hotplate": {"driver": "ika", "port": str(port)}}


@pytest.fixture
def lab(make_lab):
    """Its instruments are described again as `twin`."""
    lab = make_lab().fill()
    file = {"protocols": {"default": lab.protocol}, "default_bench": "lab"}
    benches = {"lab": lab.table, "twin": lab.table}
    lab.home.config_file.write_text(tomlkit.dumps(file | {"benches": benches}))
    return lab


def test_only_one_of_them_runs_at_a_time(lab):
    run_id = lab.create()
    with sole_use(lab.home, lab.store.locks, "twin"):
        assert lab.store.locks.is_held("bench-lab")  # So its worker starts nothing.
        with pytest.raises(Busy, match="twin, with the same pump"):
            lab.go(run_id)
    assert not lab.bench.pump.commands and not lab.bench.hotplate.commands


def test_the_other_then_knows_the_syringe_but_not_its_vial(lab, bench):
    run_id = lab.create()
    bench("refill", "--bench", "twin", "--ml", 0.5)
    assert "holds only 0.5 mL" in lab.go(run_id).message
    bench("refill", "--bench", "lab")
    assert lab.go(run_id).question.topic == Topic.VIAL and not lab.bench.pump.deliveries
    assert lab.go(run_id, "yes").status == "completed"


@pytest.mark.parametrize(
    ("same", "other"),
    [
        (["COM3", "com3:", r"\\.\COM3", "//./COM3", "spy://COM3?color"], "COM4"),
        (["/dev/cu.usb-1", "/dev/tty.usb-1", "alt:///dev//cu.usb-1?class=X"], "/dev/cu.usb-2"),
        (
            ["socket://127.0.0.1:9", "SOCKET://LocalHost:09/", "rfc2217://127.1:9?logging=info"],
            "socket://127.0.0.1:10",
        ),
    ],
)
def test_a_port_is_the_same_however_it_is_spelt(home, same, other):
    spellings = {name: plate(port) for name, port in zip("abcde", same, strict=False)}
    describe(home, **spellings, other=plate(other), hand={}, hand2={})
    assert sharing_with(home, "a") == {name: ["hotplate"] for name in list(spellings)[1:]}
    assert sharing_with(home, "other") == sharing_with(home, "hand") == {}


@pytest.mark.skipif(sys.platform == "win32", reason="ports are not files there")
def test_a_link_to_a_port_is_that_port(home, tmp_path):
    (tmp_path / "by-id").symlink_to(tmp_path / "ttyUSB0")
    describe(home, a=plate(tmp_path / "by-id"), b=plate(tmp_path / "ttyUSB0"))
    assert sharing_with(home, "a") == {"b": ["hotplate"]}


def test_a_port_may_be_named_by_a_search(home, monkeypatch):
    found = [ListPortInfo("COM4"), ListPortInfo("COM3")]
    monkeypatch.setattr("serial.tools.list_ports.grep", lambda pattern: found)
    describe(home, a=plate("COM3"), b=plate("hwgrep://0403"), c=plate("hwgrep://0403&n=2"))
    assert sharing_with(home, "a") == {"b": ["hotplate"]}


def test_a_stop_follows_a_chain_of_devices_and_the_network(home):
    pump, arm = {"pump": {"driver": "own", "pin": 4}}, {"arm": {"host": "arm.invalid"}}
    benches = {"a": plate("COM3"), "b": plate("COM3") | pump, "c": pump | arm, "d": arm}
    describe(home, {"remote_benches": ["d", "e"]}, **benches, e=plate("COM3"))
    assert joined_to(home, "a") == ["a", "b", "c", "d"]


def test_a_balance_or_another_computers_port_of_that_name_is_no_hindrance(home):
    balance = {"balance": {"driver": "mtsics", "port": "COM9"}}
    describe(home, {"remote_benches": ["b"]}, a=plate("COM3") | balance, b=plate("COM3"), c=balance)
    assert sharing_with(home, "a") == {}
