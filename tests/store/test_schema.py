import subprocess
import sys

import pytest
from alembic.config import Config
from alembic.script import ScriptDirectory
from sqlalchemy import inspect, text
from sqlalchemy.exc import IntegrityError

from solscreen.errors import SolscreenError
from solscreen.home import Home
from solscreen_db import schema
from solscreen_db.records import list_runs, read_run
from solscreen_db.store import Store
from solscreen_db.tables import Base, Step
from tests.support.command import ROOT
from tests.support.stored_runs import replayed_run

only_sqlite = pytest.mark.parametrize("home", ["sqlite"], indirect=True)


def test_first_use_creates_every_table(store):
    assert set(inspect(store.engine).get_table_names()) == {
        "alembic_version",
        *Base.metadata.tables,
    }


@only_sqlite
def test_sqlite_is_in_wal_mode_and_syncs_fully(store):
    with store.session() as session:
        assert session.scalar(text("PRAGMA journal_mode")) == "wal"
        assert session.scalar(text("PRAGMA synchronous")) == 2


def test_foreign_keys_hold(store):
    with pytest.raises(IntegrityError), store.session() as session:
        session.add(Step(run_id="nowhere", number=1, dose_ml=1, volume_ml=1))


def test_the_results_view_agrees_with_the_record(store, tmp_path):
    run = read_run(store, replayed_run(store, tmp_path / "r", [20, 10, 0, 0]))
    with store.session() as session:
        [row] = session.execute(text("SELECT * FROM results"))
    assert (row.run_id, row.source, row.kind) == (run.id, "replayed", "between")
    assert (row.low_mg_ml, row.high_mg_ml) == (run.result.low_mg_ml, run.result.high_mg_ml)
    assert row.low_mg_ml < 50 / 1.0 < 50 / 0.9 < row.high_mg_ml
    assert [found.id for found in list_runs(store, solute="CAFFEINE")] == [run.id]
    assert str(tmp_path / "r" / "0.png") not in run.model_dump_json()


@only_sqlite
def test_the_listed_revisions_are_alembics(home):
    scripts = ScriptDirectory.from_config(Config(ROOT / "alembic.ini"))
    assert tuple(s.revision for s in reversed([*scripts.walk_revisions()])) == schema.REVISIONS


def test_a_database_from_before_the_latest_migration_is_upgraded(home, open_store):
    home.home.mkdir()
    engine = schema.connect(home.database)
    with engine.begin() as connection:
        connection.execute(text("CREATE TABLE alembic_version (version_num VARCHAR(32))"))
        connection.execute(text("CREATE TABLE my_notes AS SELECT 'kept' AS note"))
    engine.dispose()
    with open_store(home).session() as session:
        assert session.scalar(text("SELECT * FROM alembic_version")) == schema.REVISIONS[-1]
        assert session.scalar(text("SELECT note FROM my_notes")) == "kept"


def test_a_newer_database_is_refused_untouched(home, store):
    with store.session() as session:
        session.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    store.close()
    before = {file: file.read_bytes() for file in home.home.glob("solscreen.db")}
    with pytest.raises(SolscreenError, match="newer version"):
        Store(home)
    assert {file: file.read_bytes() for file in before} == before
    with store.session() as session:
        assert session.scalar(text("SELECT * FROM alembic_version")) == "9999"


@only_sqlite
@pytest.mark.parametrize(
    "url", ["mysql://me:hunter2@db/x", "me:hunter2 db", "postgresql://db:hunter2"]
)
def test_a_bad_url_is_refused_without_its_password(home, url):
    with pytest.raises(SolscreenError, match="must look like") as refusal:
        Store(Home(database_url=url))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.slow
def test_processes_that_create_it_at_once_all_succeed(home, tmp_path):
    script = (
        "import alembic.command; from solscreen.home import Home;"
        "from solscreen_db.store import Store; import sys; print(flush=True); input();"
        "Store(Home(home=sys.argv[1]))"
    )
    # On PostgreSQL they are on different computers, so no file lock helps.
    homes = [tmp_path / str(n) if home.database_url else home.home for n in range(3)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    started = [subprocess.Popen([sys.executable, "-c", script, at], **pipes) for at in homes]
    for process in started:
        process.stdout.readline()
    for process in started:
        process.stdin.write(b"\n")
        process.stdin.flush()
    assert [(p.communicate()[1], p.returncode) for p in started] == [(b"", 0)] * 3


@pytest.mark.slow
def test_alembic_upgrades_and_finds_nothing_missing_from_the_root(home):
    for arguments in (["upgrade", "head"], ["check"]):
        command = [sys.executable, "-m", "alembic", *arguments]
        done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert "No new upgrade operations" in done.stdout
