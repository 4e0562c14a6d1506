import threading

import pytest
from fastapi.testclient import TestClient

from solscreen.server.app import create_app
from solscreen.server.state import open_app_state
from tests.server.lab import Lab, Receiver, Rig
from tests.support.recordings import write_recording

CONFIG = """
default_bench = "simulator"

[server]
replay_folders = ["recordings"]
model_folders = ["models"]
webhook_hosts = ["127.0.0.1"]
queue_limit = 5
upload_limit_mb = 0.1

[benches.by-hand]
pump = { driver = "person" }
hotplate = { driver = "person" }
camera = { driver = "person" }
"""


@pytest.fixture
def hub(store):
    store.home.config_file.write_text(CONFIG)
    write_recording(store.home.home / "recordings" / "a", [20, 10, 0, 0])
    hub = open_app_state(store, threading.Event())
    hub.ready.set()
    return hub


@pytest.fixture
def hook(hub):
    """The hook in this process, with no Prefect and no worker."""
    with TestClient(create_app(hub)) as client:
        client.headers["Authorization"] = f"Bearer {hub.credentials.token}"
        yield client


@pytest.fixture
def receiver():
    with Receiver() as receiver:
        yield receiver


@pytest.fixture(scope="package")
def _lab(tmp_path_factory):
    with Rig() as rig, Lab(tmp_path_factory.mktemp("lab"), {"robot": rig}) as lab:
        yield lab


@pytest.fixture
def lab(_lab):
    """The real `solscreen serve`, with a fresh vial on its emulated bench."""
    _lab.rig.fresh_vial()
    _lab.fill()
    if not _lab.is_served:
        _lab.serve()
    yield _lab
    if _lab.is_served:
        _lab.tidy()
