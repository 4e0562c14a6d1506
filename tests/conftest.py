import os
from pathlib import Path

import pytest
from hypothesis import settings

from solscreen.home import Home
from solscreen_db.store import Store

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The folder of real photographs that lies beside the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs the real photographs in ../shared")
    return folder


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """No test touches the user's own data."""
    monkeypatch.setenv("SOLSCREEN_HOME", str(tmp_path / "home"))
    for name in ("SOLSCREEN_DATABASE_URL", "SOLSCREEN_IMAGES_DIR", "SOLSCREEN_TOKEN"):
        monkeypatch.delenv(name, raising=False)
    return Home()


@pytest.fixture
def store(home):
    store = Store(home)
    yield store
    store.engine.dispose()
