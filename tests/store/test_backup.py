import pytest
from sqlalchemy import text

from solscreen.errors import BadInput
from solscreen.home import Home
from solscreen.runs import status
from solscreen.runs.service import end_unfinished_in_backup
from solscreen_db import backup
from solscreen_db.frame_records import image_file, read_frames
from solscreen_db.records import list_runs, read_run
from tests.support.command import solscreen, solscreen_json
from tests.support.stored_runs import BENCH, replayed_run

only_sqlite = pytest.mark.parametrize("home", ["sqlite"], indirect=True)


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
    backup.restore_from(tmp_path / "copy", home, end_unfinished_in_backup)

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
        backup.restore_from(tmp_path / "copy", home, end_unfinished_in_backup)


def test_an_unfinished_run_cannot_go_on_from_a_backup(
    store, plain, tmp_path, monkeypatch, open_store
):
    with monkeypatch.context() as patch:
        patch.setattr(status, "end", lambda *_: None)
        unfinished = replayed_run(store, tmp_path / "r", [20, 10])
    backup.back_up(store.home, tmp_path / "copy")
    assert backup.restore_from(tmp_path / "copy", plain, end_unfinished_in_backup).unfinished == [
        unfinished
    ]
    run = read_run(open_store(plain), unfinished)
    assert (run.status, run.result.kind) == ("failed", "below")


@pytest.mark.slow
@only_sqlite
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


LABS_OWN = {
    "solscreen.toml": "",
    "compounds.csv": "name\nAB-1\n",
    "benches/rig/model/card.json": "{}",
    "benches/rig/model/weights.safetensors": "calibrated",
    "models/march/weights.safetensors": "trained",
    "recordings/a/0.png": "recorded",
}
OF_THE_MOMENT = [
    "benches/rig/supplies.json",
    "benches/rig/pump.cavro.json",
    "benches/rig/held",
    "benches/rig/proof.default.json",
    "simulator/0a1b.json",
    "prefect/prefect.db",
    "token",
    ".env",
    "venv/pyvenv.cfg",
    "backups/january/solscreen.db",
    "backups/january/solscreen.toml",
]


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)


def files_in(folder):
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*")}
    ours = ("solscreen.db", "locks/")
    return {n: f.read_text() for n, f in files.items() if f.is_file() and not n.startswith(ours)}


@only_sqlite
def test_the_labs_own_files_come_back_and_what_a_bench_held_does_not(
    store, command, tmp_path, monkeypatch
):
    home = store.home.home
    write(home, LABS_OWN | dict.fromkeys(OF_THE_MOMENT, "stale"))
    copy = home / "backups" / "february"
    assert "with 6 other files" in command("backup", copy)[0]
    assert files_in(copy) == LABS_OWN
    write(copy, dict.fromkeys(OF_THE_MOMENT, "stale"))  # As in a home that was copied by hand.
    monkeypatch.setenv("SOLSCREEN_HOME", str(tmp_path / "new"))
    command("restore", copy)
    assert files_in(tmp_path / "new") == LABS_OWN


@only_sqlite
def test_a_restore_overwrites_no_file_and_mixes_no_models(store, command, tmp_path, monkeypatch):
    write(store.home.home, LABS_OWN)
    command("backup", tmp_path / "copy")
    newer = {"compounds.csv": "name\nAB-2\n", "benches/rig/model/weights.safetensors": "newer"}
    write(tmp_path / "new", newer)
    monkeypatch.setenv("SOLSCREEN_HOME", str(tmp_path / "new"))
    assert command("restore", tmp_path / "copy")[0].count("Kept as it is") == 2
    expected = LABS_OWN | newer
    del expected["benches/rig/model/card.json"]
    assert files_in(tmp_path / "new") == expected


@only_sqlite
def test_a_backup_follows_links_and_names_what_it_leaves_out(store, command, tmp_path):
    home = store.home.home
    write(tmp_path, {"share/card.json": "{}", "elsewhere/card.json": "{}"})
    write(home, {"solscreen.toml": f"{BENCH}model = '{tmp_path / 'elsewhere'}'"})
    for name, target in {"linked": tmp_path / "share", "loop": home, "gone": home / "x"}.items():
        (home / name).symlink_to(target)
    with store.session() as session:
        session.execute(text("CREATE TABLE my_notes (note TEXT)"))
    out, err = command("backup", tmp_path / "copy", exit_code=1)
    assert set(files_in(tmp_path / "copy")) == {"solscreen.toml", "linked/card.json"}
    assert f"copy it yourself: {tmp_path / 'elsewhere'}" in out and ": my_notes." in out
    assert str(home / "gone") in err


@only_sqlite
def test_a_backup_that_fills_its_disk_is_not_taken_for_one(store, command, tmp_path, monkeypatch):
    replayed_run(store, tmp_path / "r", [20, 10, 0, 0])
    with store.session() as session:
        session.execute(text("UPDATE runs SET message = :long"), {"long": "x" * 100_000})
    copy_rows = backup._copy_rows

    def with_no_room(source, writing):
        writing.exec_driver_sql("PRAGMA max_page_count = 1")
        copy_rows(source, writing)

    with monkeypatch.context() as patch:
        patch.setattr(backup, "_copy_rows", with_no_room)
        assert "is full" in command("backup", tmp_path / "copy", exit_code=1)[1]
    assert "not a backup" in command("restore", tmp_path / "copy", exit_code=2)[1]
