import pytest

from solscreen.errors import BadInput
from solscreen.home import Home
from solscreen_db import backup, runs
from solscreen_db.frame_records import image_file, read_frames
from solscreen_db.records import list_runs, read_run
from tests.support.command import solscreen, solscreen_json
from tests.support.stored_runs import replayed_run


@pytest.fixture
def plain(tmp_path):
    """A second home, on SQLite."""
    return Home(home=tmp_path / "plain", database_url=None)


def test_a_backup_is_of_one_moment_though_runs_go_on(store, tmp_path, monkeypatch, open_store):
    before = replayed_run(store, tmp_path / "r", [20, 10, 0, 0])
    select, during = backup.select, []

    def run_another_midway(table, *more):
        if getattr(table, "name", "") == "frames":
            during.append(replayed_run(store, tmp_path / "s", [30, 0]))
        return select(table, *more)

    monkeypatch.setattr(backup, "select", run_another_midway)
    copied = backup.back_up(store.home, tmp_path / "copy")
    copy = open_store(Home(home=tmp_path / "copy", database_url=None))
    assert during and (copied.runs, copied.images, copied.lost) == (1, 4, [])
    assert [run.id for run in list_runs(copy)] == [before]
    assert read_run(copy, before) == read_run(store, before)


def test_a_restored_database_is_the_same_and_takes_new_runs(home, plain, tmp_path, open_store):
    origin = open_store(plain)
    done = replayed_run(origin, tmp_path / "r", [20, 10, 0, 0])
    plain.config_file.write_text("[server]\nqueue_limit = 7\n")
    backup.back_up(plain, tmp_path / "copy")
    backup.restore_from(tmp_path / "copy", home)

    store = open_store(home)
    assert read_run(store, done) == read_run(origin, done)
    frames = read_frames(store, done, vectors=True)
    assert frames == read_frames(origin, done, vectors=True)
    assert (
        image_file(store, frames[0].image_sha256).read_bytes()
        == (tmp_path / "r/0.png").read_bytes()
    )
    assert "queue_limit" in home.config_file.read_text()
    assert read_run(store, replayed_run(store, tmp_path / "s", [30, 0])).status == "completed"
    with pytest.raises(BadInput, match="not empty"):
        backup.restore_from(tmp_path / "copy", home)


def test_an_unfinished_run_cannot_go_on_from_a_backup(
    store, plain, tmp_path, monkeypatch, open_store
):
    with monkeypatch.context() as patch:
        patch.setattr(runs, "end", lambda *_: None)
        unfinished = replayed_run(store, tmp_path / "r", [20, 10])
    backup.back_up(store.home, tmp_path / "copy")
    assert backup.restore_from(tmp_path / "copy", plain).unfinished == [unfinished]
    run = read_run(open_store(plain), unfinished)
    assert (run.status, run.result.kind) == ("failed", "below")


@pytest.mark.slow
@pytest.mark.parametrize("home", ["sqlite"], indirect=True)
def test_the_commands_name_a_damaged_image_and_copy_the_rest(store, tmp_path):
    run_id = replayed_run(store, tmp_path / "r", [20, 0, 0])
    damaged = image_file(store, read_frames(store, run_id)[0].image_sha256)
    damaged.write_bytes(b"rot")
    done = solscreen("backup", tmp_path / "copy", exit_code=1)
    assert "1 runs and 2 images" in done.stdout and damaged.name in done.stderr
    assert "not empty" in solscreen("backup", tmp_path / "copy", exit_code=2).stderr
    assert "not a backup" in solscreen("restore", tmp_path / "r", exit_code=2).stderr
    new = {"SOLSCREEN_HOME": str(tmp_path / "new")}
    solscreen("restore", tmp_path / "copy", exit_code=1, **new)
    assert solscreen_json("show", run_id, **new)["status"] == "completed"
