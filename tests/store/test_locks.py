import subprocess
import sys

import pytest
import tomlkit
from sqlalchemy.exc import IntegrityError

from solscreen.home import Home
from solscreen.runs.halt import RunInterrupted, StopCheck
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.runs.rigs import remote_stop_listener
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.rigs.rig import Rig
from solscreen.runs.rigs.stopping import stop_benches
from solscreen_db import bench_links, runs
from solscreen_db.bench_links import Request
from solscreen_db.journal import Journal
from solscreen_db.locks import Busy
from solscreen_db.records import read_run
from tests.support.postgres import cut_connections
from tests.support.stored_runs import BENCH

only_postgresql = pytest.mark.parametrize("home", ["postgresql"], indirect=True)


@pytest.fixture
def elsewhere(home, store, tmp_path, open_store):
    """Another computer on PostgreSQL; on SQLite, another process."""
    return open_store(Home(home=tmp_path / "other") if home.database_url else home)


@pytest.fixture
def run(store):
    store.home.config_file.write_text(BENCH)
    request = TitrationRequest(solute="AB-1", solvent="CD-2", mass_mg=50, backend="gauge")
    runs.create(store, run := plan_run(store.home, request))
    runs.change(store, run.id, status="running")
    return run


def test_a_lock_shuts_others_out_until_it_is_left(store, elsewhere):
    with store.locks.bench("a"):
        with pytest.raises(Busy, match="in use"), elsewhere.locks.bench("a", wait_s=0):
            pass
        assert not elsewhere.locks.is_held("bench-b")
    assert not elsewhere.locks.is_held("bench-a")


def test_a_killed_run_shows_as_interrupted(run, elsewhere):
    script = (
        "from solscreen.home import Home; from solscreen_db.store import Store\n"
        f"with Store(Home()).locks.run('{run.id}'): print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], **pipes) as process:
        process.stdout.readline()
        assert read_run(elsewhere, run.id).status == "running"
        process.kill()
    with elsewhere.locks.run(run.id, wait_s=30):
        pass
    assert read_run(elsewhere, run.id).status == "interrupted"


@only_postgresql
def test_a_lost_connection_stops_the_run_and_no_dose_is_given_twice(store, elsewhere, run):
    with store.locks.run(run.id):
        watch, stale = StopCheck(store, Rig(store.home, "lab"), run.id), Journal(store, run.id)
        watch()
        cut_connections(store.home.database_url)
        with elsewhere.locks.run(run.id):
            Journal(elsewhere, run.id).intend_dose("water", 1.0, 0.0, "")
            with pytest.raises(RunInterrupted, match="lost its connection"):
                watch()
            with pytest.raises(IntegrityError):
                stale.intend_dose("water", 1.0, 0.0, "")


@only_postgresql
def test_a_lost_lock_is_taken_again_unless_another_has_it(store, elsewhere):
    with store.locks.acquire("worker-a", busy="taken"):
        cut_connections(store.home.database_url)
        store.locks.renew("worker-a")
        assert elsewhere.locks.is_held("worker-a")
        cut_connections(store.home.database_url)
        with elsewhere.locks.acquire("worker-a", busy=""), pytest.raises(Busy, match="taken"):
            store.locks.renew("worker-a", wait_s=0)


@only_postgresql
def test_a_stop_from_another_computer_reaches_a_run_with_no_worker(store, elsewhere, run):
    elsewhere.home.config_file.write_text(f'[server]\nremote_benches = ["lab"]\n{BENCH}')
    [stop] = stop_benches(elsewhere.home, "lab")["lab"]
    assert not stop.confirmed and Rig(elsewhere.home, "lab").is_stopped(elsewhere)
    with pytest.raises(RunInterrupted, match="emergency stop"):
        StopCheck(store, Rig(store.home, "lab"), run.id)()
    assert EmergencyStop(store.home, "lab").is_set

    remote_stop_listener.attend(store, "lab")
    assert bench_links.read(store, "lab").report[0]["device"] == "pump"
    bench_links.ask(elsewhere, "lab", Request.RESET)
    remote_stop_listener.attend(store, "lab")
    assert (
        not Rig(elsewhere.home, "lab").is_stopped(elsewhere)
        and not EmergencyStop(store.home, "lab").is_set
    )


@pytest.mark.parametrize("home", ["sqlite"], indirect=True)
def test_a_stop_at_the_bench_needs_no_database(home, run):
    cut_off = Home(database_url="not a database")
    stops = stop_benches(cut_off, "lab")["lab"]
    assert all(stop.confirmed for stop in stops) and EmergencyStop(home, "lab").is_set


def on_one_plate(port, *remote):
    plate = {"driver": "ika", "port": port, "timeout_s": 0.01}
    table = {"pump": {"driver": "person"}, "hotplate": plate, "camera": {"driver": "person"}}
    benches = {"lab": table, "twin": table}
    return tomlkit.dumps({"benches": benches, "server": {"remote_benches": list(remote)}})


@only_postgresql
def test_a_stop_from_another_computer_holds_the_benches_that_share(store, elsewhere, run):
    store.home.config_file.write_text(on_one_plate("no-such-port"))
    elsewhere.home.config_file.write_text(on_one_plate("no-such-port", "lab", "twin"))
    Rig(elsewhere.home, "twin").stop()
    with pytest.raises(RunInterrupted, match="emergency stop"):
        StopCheck(store, Rig(store.home, "lab"), run.id)()  # Even though twin has no worker.
    EmergencyStop(store.home, "lab").reset()

    remote_stop_listener.attend(store, "twin")
    assert "heater of lab" in [each["device"] for each in bench_links.read(store, "twin").report]
    remote_stop_listener.attend(store, "lab")
    assert Rig(elsewhere.home, "lab").is_stopped(elsewhere)
