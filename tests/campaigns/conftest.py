from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from serial.urlhandler import protocol_socket

from solscreen.bench import configured
from solscreen.campaigns import conductor
from tests.campaigns.lab import Benches


@pytest.fixture(autouse=True)
def quick_simulator(gauged, monkeypatch):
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
