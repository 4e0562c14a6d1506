"""A server and two workers, each with a home of its own, on one PostgreSQL and one Prefect."""

from contextlib import ExitStack

import pytest

from tests.server.lab import Lab, Rig, holds_the_truth, sample, until
from tests.support.postgres import cut_connections, new_database

pytestmark = pytest.mark.slow


@pytest.fixture
def site(lab, tmp_path):
    with ExitStack() as stack:
        rigs = {name: stack.enter_context(Rig()) for name in ("left", "right")}
        env = lab.joining | {"SOLSCREEN_IMAGES_DIR": str(tmp_path / "share")}
        env["SOLSCREEN_DATABASE_URL"] = stack.enter_context(new_database())
        settings = {"remote_benches": list(rigs), "work_pool": "site"}
        hub = stack.enter_context(Lab(tmp_path / "hub", rigs, settings, **env))
        hub.serve()
        posts = [stack.enter_context(Lab(tmp_path / n, {n: rigs[n]}, **env)) for n in rigs]
        for post in posts:
            post.fill()
            post.worker = post.start("worker")
        for post in posts:
            assert "Working" in post.worker.stdout.readline(), post.log.read_text()
        yield hub, *posts


def test_two_workers_run_two_benches_at_once_and_one_sample_at_a_time(site):
    hub, left, right = site
    endless = hub.submit(sample(bench="left", protocol="endless", temperature_c=40))
    behind, beside = hub.submit(sample(bench="left")), hub.submit(sample(bench="right"))
    until(lambda: hub.run(endless)["steps"])
    run = hub.reaches(beside, "completed")
    assert holds_the_truth(run) and right.rig.gave_exactly(run)
    assert [hub.run(each)["status"] for each in (endless, behind)] == ["running", "queued"]
    frame = hub.http.get(f"/v1/titrations/{beside}/frames").json()[0]
    assert hub.http.get(frame["image_url"]).status_code == 200

    # The stop goes through the database to the bench's own computer.
    assert left.rig.hotplate.heating and hub.post("benches/left/stop")["confirmed"]
    assert left.rig.safe and (left.home.bench_dir("left") / "held").exists()
    assert hub.post("benches/left/reset")["held"] is False

    # A lost connection interrupts the run with its bench safe, and the workers carry on.
    hub.post(f"titrations/{endless}/resume")
    until(lambda: left.rig.hotplate.heating)
    cut_connections(hub.env["SOLSCREEN_DATABASE_URL"])
    until(lambda: left.rig.safe)
    until(lambda: hub.http.get("/v1/benches/left").json().get("has_worker"))
    run = until(lambda: (r := hub.post(f"titrations/{endless}/cancel"))["finished_at"] and r)
    assert left.rig.gave_exactly(run) and len(run["steps"]) == 1
    assert hub.reaches(behind, "waiting")["question"]["topic"] == "vial"

    assert right.stop(right.worker) == 0
    assert hub.post("benches/right/stop")["confirmed"] is False
    astray = right.start("worker", SOLSCREEN_IMAGES_DIR=str(right.home.images))
    assert astray.wait(240) == 1 and "not the server's image folder" in right.log.read_text()
