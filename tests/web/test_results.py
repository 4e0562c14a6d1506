import json
import re
import threading
from datetime import datetime

import httpx
import pytest
from sqlalchemy import update

from solscreen.runs import amending, service
from solscreen_db.corrections import stored_frames
from solscreen_db.records import list_runs
from solscreen_db.tables import Run
from tests.campaigns import lab
from tests.support.stored_runs import replayed_run
from tests.web.chromium import HOST, served
from tests.web.site import ON_BOTH_DATABASES, text_of
from tests.web.test_live import submitted


def change(store, run_id, **values):
    with store.session() as session:
        session.execute(update(Run).filter_by(id=run_id).values(values))


@ON_BOTH_DATABASES
def test_the_page_the_command_and_the_api_filter_alike(browser, store, command, monkeypatch):
    monkeypatch.setenv("SOLSCREEN_DATABASE_URL", store.home.database_url or "")
    ids = {}
    for name, bench, solute, started in [
        ("eve", "phone", "urea", datetime(2026, 3, 1, 23, 59, 59)),
        ("dawn", "phone", "caffeine", datetime(2026, 3, 2)),
        ("dusk", "external", "urea", datetime(2026, 3, 2, 23, 59, 59)),
    ]:
        ids[name] = submitted(store, bench, solute, solvent="water").id
        change(store, ids[name], created_at=started.astimezone())
    for asked, names in [
        ({"search": "Urea in water"}, "dusk eve"),
        ({"bench": "phone"}, "dawn eve"),
        ({"since": "2026-03-02"}, "dusk dawn"),
        ({"until": "2026-03-01"}, "eve"),
        ({"since": "2026-03-02", "until": "2026-03-02", "search": "urea"}, "dusk"),
        ({"bench": "lab"}, ""),
    ]:
        page = browser.get("/runs", params=asked | {"q": asked.get("search", "")}).text
        api = browser.get("/v1/titrations", params=asked).json()["items"]
        printed, _ = command("results", "--json", *(f"--{k}={v}" for k, v in asked.items()))
        expected = [ids[name] for name in names.split()]
        assert re.findall(r'href="/runs/(\w+)"', page) == expected, asked
        assert [run["id"] for run in api] == [run["id"] for run in json.loads(printed)] == expected


@pytest.mark.parametrize(
    "asked", [{"since": "0026-03-02"}, {"since": "2026-03-02", "until": "2026-03-01"}]
)
def test_days_that_cannot_be_meant_are_refused(browser, command, asked):
    assert browser.get("/runs", params=asked).status_code == 422
    assert browser.get("/v1/titrations", params=asked).status_code == 422
    assert command("results", "--json", *(f"--{k}={v}" for k, v in asked.items()), exit_code=2)[1]


def test_the_lists_tell_replicates_apart_and_mark_what_was_corrected(browser, store, tmp_path):
    first, second = (replayed_run(store, tmp_path / name, [20, 10, 0]) for name in "ab")
    changes = amending.Changes(reason="misread", mass_mg=25, meta={"lot": "A12"})
    amending.amend(store, first, changes, "Ada")
    amending.void(store, second, "spilt", "Ada")
    for path in ("/runs", "/"):
        text = text_of(browser.get(path))
        assert f"{first[:6]} · 25 mg · lot A12" in text and f"{second[:6]} · 50 mg" in text
        assert "Void spilt" in text and re.search(r"Corrected Originally \w", text)


def test_a_run_links_to_its_campaign_and_to_prefect_where_that_can_be_reached(site, browser, store):
    campaign_id = lab.create(store, {"sim_solubility_mg_ml": 40, "step_percent": 50})
    lab.conduct(store, campaign_id)
    [run] = list_runs(store)
    change(store, run.id, prefect_flow_run_id="1234")
    site.hub.prefect_ui = "http://lab.example:4200"
    page = browser.get(f"/runs/{run.id}").text
    assert f'href="/campaigns/{campaign_id}"' in page
    assert 'href="http://lab.example:4200/runs/flow-run/1234"' in page
    site.hub.prefect_ui = "http://127.0.0.1:4200"
    assert "flow-run" not in browser.get(f"/runs/{run.id}").text
    assert "flow-run" in browser.get(f"/runs/{run.id}", headers={"Host": "localhost"}).text


def test_a_browser_never_shows_a_deleted_photograph_for_a_new_one(
    browser, store, command, tmp_path
):
    first = replayed_run(store, tmp_path / "a", [20, 0])
    address = f"/frames/{stored_frames(store, first)[0].id}/verdict.jpg"
    cached = browser.get(address).headers
    asking = {"If-None-Match": cached["etag"]}
    assert "no-cache" in cached["cache-control"]
    assert browser.get(address, headers=asking).status_code == 304
    amending.void(store, first, "spilt", "Ada")
    command("prune", "--yes")
    replayed_run(store, tmp_path / "b", [20, 0])
    assert browser.get(address, headers=asking).status_code == 200


def test_an_event_stream_ends_with_its_pairing(site, browser, store):
    run = submitted(store, "phone")
    with served(site) as url, httpx.Client(cookies=dict(browser.cookies), trust_env=False) as http:
        address = f"{url.replace(HOST, '127.0.0.1')}/v1/titrations/{run.id}/events"
        with http.stream("GET", address, timeout=60) as stream:
            lines = stream.iter_lines()
            assert next(lines) == "event: status"
            site.hub.pairings.unpair(None)
            later = threading.Timer(1, service.cancel, [store, run.id])
            later.start()
            assert "cancelled" not in "".join(lines)
            later.cancel()
