import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def shared():
    """The folder of real photographs that lies beside the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("needs the real photographs in ../shared")
    return folder
