import sys
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from serial.urlhandler import protocol_socket

from solscreen.bench import configured
from solscreen.bench.simulator.vial import Vial
from solscreen.cli.app import main
from solscreen_flows.campaigns import conductor
from tests.campaigns.lab import Benches
from tests.support.gauge import GaugedVial


@pytest.fixture(autouse=True)
def quick_simulator(monkeypatch):
    monkeypatch.setattr(Vial, "photograph", GaugedVial.photograph)
    monkeypatch.setattr(conductor, "_TICK_S", 0.02)


@pytest.fixture
def benches(store, monkeypatch):
    """Emulated benches, each with a clock of its own on which waits take no time."""
    with ExitStack() as stack:
        made = Benches(store, stack)
        monkeypatch.setattr(configured, "RealClock", made.clock)
        # pyserial rests 0.3 s after closing a socket.
        monkeypatch.setattr(protocol_socket, "time", SimpleNamespace(sleep=lambda seconds: None))
        yield made


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `solscreen ...` in this process. Returns its stdout and stderr."""

    def run(*arguments, exit_code=0):
        monkeypatch.setattr(sys, "argv", ["solscreen", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        assert ended.value.code == exit_code, out + err
        return out, err

    return run
