import os
import stat
import sys

import pytest

from solscreen.files import write_atomically


@pytest.mark.skipif(sys.platform == "win32", reason="a folder cannot be opened there")
def test_the_bytes_and_then_the_name_reach_the_disk(tmp_path, monkeypatch):
    file, synced = tmp_path / "pump.json", []

    def fsync(descriptor):
        synced.append((stat.S_ISDIR(os.fstat(descriptor).st_mode), file.exists()))

    monkeypatch.setattr(os, "fsync", fsync)
    write_atomically(file, b"sent")
    assert synced == [(False, False), (True, True)]
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"sent"]
