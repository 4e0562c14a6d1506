"""The routes and pages, with a scheduler in the place of the server's flow."""

import html
import re

import pytest

from solscreen.campaigns.conductor import Conductor, Onlooker
from solscreen.campaigns.records import list_campaigns, read_campaign
from solscreen.client import Refused, Solscreen
from solscreen_db import jobs
from tests.campaigns.lab import conduct, create, statuses
from tests.web.site import Site, text_of

GRID = {"solutes": ["caffeine"], "solvents": ["water", "ethanol"], "backend": "gauge"}
SHEET = "Solute;Solvent;Mass (g);Replicates\ncaffeine;ethanol;0,05;2\n"


@pytest.fixture
def site(store):
    file = store.home.config_file
    with Site(store, file.read_text() if file.exists() else "") as site:
        yield site


@pytest.fixture
def hook(site):
    client = site.stranger()
    client.headers = {"Authorization": f"Bearer {site.hub.credentials.token}"}
    return client


@pytest.fixture
def left(benches):
    return benches.add("left")


def client_of(hook):
    lab = Solscreen(token="unused")
    lab._http, hook.base_url = hook, "http://testserver/v1"
    return lab


def one_turn(store, campaign_id):
    turns = iter([False, True])
    Conductor(store, campaign_id, Onlooker(), titrate=None).go(stop=lambda: next(turns))
    return read_campaign(store, campaign_id)


def test_a_campaign_is_submitted_once_and_queued_a_row_at_a_time(hook, store):
    key = {"Idempotency-Key": "k"}
    response = hook.post("/v1/campaigns", json=GRID, headers=key)
    campaign = response.json()
    assert (response.status_code, campaign["status"], campaign["runs"]) == (202, "queued", [])
    assert hook.post("/v1/campaigns", json=GRID, headers=key).json()["id"] == campaign["id"]
    assert hook.post("/v1/campaigns", json=GRID | {"mass_mg": 9}, headers=key).status_code == 409

    for _ in range(2):
        assert statuses(one_turn(store, campaign["id"])) == ["queued", "pending"]
    [job] = jobs.open_on(store, "simulator")
    path = response.headers["Location"]
    assert [run["id"] for run in hook.get(path).json()["runs"]] == [job.run_id]
    assert "runs" not in hook.get(path, params={"runs": False}).json()
    assert hook.post(f"{path}/rows/1/skip").status_code == 409
    rows = hook.post(f"{path}/cancel").json()["rows"]
    assert [row["status"] for row in rows] == ["cancelled", "left_out"]
    assert hook.post(f"{path}/resume").status_code == 409
    assert hook.get(path[:-1]).status_code == 404
    assert hook.get(f"{path}/export").text.startswith("\ufeffsource,solute")


def test_faulty_rows_are_named_together_and_a_dry_run_stores_nothing(hook, store):
    good = {"solute": "caffeine", "solvent": "water"}
    bad = [{"mass_mg": "50 g"}, {"mass_mg": True}, {"model": "/"}, {"mas_mg": 5}, {"bench": "x"}]
    response = hook.post("/v1/campaigns", json={"rows": [good, *(good | each for each in bad)]})
    assert response.status_code == 422 and str(store.home.home) not in response.text
    assert re.findall(r"Row (\d)", response.json()["message"]) == list("23456")
    response = hook.post("/v1/campaigns?dry_run=true", json={"rows": [good | {"replicates": 2}]})
    assert (response.status_code, [row["mass_mg"] for row in response.json()]) == (200, [50, 50])
    assert hook.get("/v1/campaigns").json() == {"items": [], "next": None}

    for plan, status, cause in [
        (SHEET + "x;;1;1", 422, "w.csv, line 3"),
        (" " * 2_000_001, 413, "MB"),
    ]:
        response = hook.post("/v1/campaigns/sheet", files={"plan": ("C:\\lab\\w.csv", plan)})
        assert response.status_code == status and cause in response.json()["message"]


def test_the_list_is_paged_and_closed_to_strangers(hook, site, store):
    made = [create(store, {}) for _ in range(3)]
    first = hook.get("/v1/campaigns", params={"limit": 2}).json()
    rest = hook.get("/v1/campaigns", params={"after": first["next"]}).json()
    assert [each["id"] for each in first["items"] + rest["items"]] == made[::-1]
    for path in ("/v1/campaigns", "/campaigns", f"/campaigns/{made[0]}/report"):
        assert site.stranger().get(path).status_code == 401


def test_the_client_sends_a_sheet_and_loads_its_vials(left, hook, store, tmp_path):
    (file := tmp_path / "week 12.csv").write_text(SHEET)
    lab = client_of(hook)
    campaign_id = lab.submit_campaign(file, backend="gauge", benches=["left"])["id"]
    one_turn(store, campaign_id)
    campaign = lab.wait_for_campaign(campaign_id)
    [vial] = campaign["vials_wanted"]
    assert (campaign["name"], vial["label"], vial["target_mg"]) == ("week 12.csv", "left-1", 50)
    run = lab.load_vial(campaign_id, "left-1", 50.4)
    assert (run["mass_mg"], lab.load_vial(campaign_id, "left-1", 50.4)) == (50.4, run)
    for label in ("left-1", "left-2"):
        with pytest.raises(Refused) as refusal:
            lab.load_vial(campaign_id, label, 49)
        assert refusal.value.status == 409
    assert lab.cancel_campaign(campaign_id)["status"] == "cancelled"


def test_a_browser_loads_the_vial_of_a_campaign_that_began_in_a_terminal(left, site, store):
    browser, path = site.paired(), f"/campaigns/{conduct(store, create(store, {}, {})).id}"
    assert "left needs a fresh vial" in text_of(browser.get(path))
    form = browser.post(f"{path}/vials/left-1", data={"mass_mg": "502"})
    assert form.status_code == 422 and "too far" in form.text and "SIMULATED" in form.text
    for _ in range(2):
        assert browser.post(f"{path}/vials/left-1", data={"mass_mg": "50,2"}).url.path == path
    campaign = one_turn(store, path.removeprefix("/campaigns/"))
    assert (statuses(campaign), campaign.rows[0].mass_mg) == (["queued", "pending"], 50.2)
    assert browser.get(f"{path}/vials/left-1").url.path == path
    assert "Cancelled" in text_of(browser.post(f"{path}/cancel"))


def test_a_browser_checks_a_plan_and_a_double_tap_starts_it_once(site, store):
    browser = site.paired()
    bad = browser.post("/campaigns/new", data={"solutes": "<i>", "solvents": "water\nethanol"})
    assert bad.status_code == 422 and "2 faults" in bad.text and "<i>" not in bad.text

    form = {"temperatures_c": "25, 37,5", "bench": "simulator"}
    checked = browser.post("/campaigns/new", data=form, files={"plan": ("plan.csv", SHEET)})
    assert "Start 4 titrations" in text_of(checked) and not list_campaigns(store, 5)
    hidden = re.findall(r'hidden" name="(\w+)" value="(.*?)"', checked.text)
    form = {name: html.unescape(value) for name, value in hidden}
    pages = {browser.post("/campaigns/new", data=form).url.path for _ in range(2)}
    [campaign] = list_campaigns(store, 5)
    assert pages == {f"/campaigns/{campaign.id}"} and "plan.csv" in browser.get("/campaigns").text
    rows = read_campaign(store, campaign.id).rows
    assert [(row.mass_mg, row.temperature_c) for row in rows] == [(50, 25)] * 2 + [(50, 37.5)] * 2


def test_a_browser_does_not_start_a_robot(left, site):
    form = {"solutes": "caffeine", "solvents": "ethanol", "mass_mg": "50", "bench": "left"}
    assert "cannot start" in text_of(site.paired().post("/campaigns/new", data=form))
