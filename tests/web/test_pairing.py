import json
import re
from datetime import timedelta
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from sqlalchemy import update

from solscreen.cli import serve
from solscreen.errors import BadInput, SolscreenError
from solscreen.server import addresses
from solscreen.server.credentials import Credentials
from solscreen.server.pairing import Pairings
from solscreen.server.web.devices import Guesses
from solscreen_db.announcement import announce
from solscreen_db.browser_tables import Browser, PairingCode
from solscreen_db.corrections import stored_frames
from solscreen_db.records import list_runs
from solscreen_db.tables import now
from tests.support.stored_runs import replayed_run
from tests.web.site import SAMPLE, config, text_of


def age(store, column, by):
    with store.session() as session:
        session.execute(update(column.class_).values({column: now() - by}))


def test_a_code_pairs_one_browser_and_opening_its_link_does_not_use_it_up(site):
    code, phone, other = site.hub.pairings.new_code(), site.stranger(), site.stranger()
    assert other.get(f"/pair/{code}").status_code == phone.get(f"/pair/{code}").status_code == 200
    assert phone.get("/").status_code == 401
    form = {"code": code.lower().replace("-", " "), "name": "<i>mine</i>"}
    cookie = phone.post("/pair", data=form, follow_redirects=False).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie
    assert site.hub.credentials.token not in cookie
    assert "&lt;i&gt;mine&lt;/i&gt;" in phone.get("/devices").text
    assert other.post("/pair", data=form).status_code == other.get("/").status_code == 401


def test_codes_expire_and_so_do_idle_browsers(site, browser, store):
    code = site.hub.pairings.new_code()
    age(store, PairingCode.expires_at, timedelta(seconds=1))
    assert site.stranger().post("/pair", data={"code": code}).status_code == 401
    age(store, Browser.seen_at, timedelta(days=29))
    assert browser.get("/devices").status_code == 200
    age(store, Browser.seen_at, timedelta(days=31))
    assert browser.get("/devices").status_code == 401


def test_after_too_many_wrong_codes_not_even_the_right_one_is_looked_at(site):
    stranger, code = site.stranger(), site.hub.pairings.new_code()
    tries = [stranger.get(f"/pair/0000-{n:04}").status_code for n in range(Guesses.FROM_ONE + 1)]
    assert tries == [401] * Guesses.FROM_ONE + [429]
    assert stranger.post("/pair", data={"code": code}).status_code == 429


def test_an_unpaired_browser_sees_only_how_to_pair(site, store, tmp_path):
    run_id = replayed_run(store, tmp_path / "a", [20, 0])
    for path in ("/", "/runs", f"/runs/{run_id}", "/runs/nothing", "/frames/1/vessel.jpg"):
        response = site.stranger().get(path)
        assert response.status_code == 401 and text_of(response).startswith("Pair this browser")
        assert "caffeine" not in response.text


def test_unpairing_shuts_a_browser_out_with_any_code_that_it_made(site, browser):
    [lost] = site.hub.pairings.browsers()
    admin = site.paired()
    code = re.search(r"\w{4}-\w{4}", text_of(browser.post("/devices/invite")))[0]
    assert site.hub.pairings.is_open(code)
    assert admin.post(f"/devices/{lost.id}/unpair").status_code == 200
    assert browser.get("/").status_code == 401 and not site.hub.pairings.is_open(code)


def test_a_new_token_unpairs_every_browser(site):
    secret = site.hub.pairings.pair(site.hub.pairings.new_code(), "phone")
    assert site.hub.pairings.browser_with(secret)
    assert Pairings(site.store, Credentials("another")).browser_with(secret) is None


@pytest.mark.parametrize("origin", ["http://other.example", "http://testserver:4200", "null", None])
def test_a_form_from_anywhere_else_does_nothing(site, browser, origin):
    del browser.headers["Origin"]
    headers = {"Origin": origin} if origin else {}
    for path in ("/new", "/benches/phone/stop", "/devices/invite"):
        assert browser.post(path, data=SAMPLE, headers=headers).status_code == 403
    assert list(list_runs(site.store)) == []
    assert browser.get("/v1/benches/phone").json()["held"] is False


def test_a_paired_browser_reads_the_api_but_no_original_and_submits_nothing(
    browser, store, tmp_path
):
    run_id = replayed_run(store, tmp_path / "a", [20, 0])
    original = f"/v1/images/{stored_frames(store, run_id)[0].image.stem}"
    assert browser.get(f"/v1/titrations/{run_id}").status_code == 200
    assert browser.get(f"{original}/preview").status_code == 200
    assert browser.get(original).status_code == browser.get(f"{original}/").status_code == 403
    assert browser.post("/v1/titrations", json=SAMPLE).status_code == 403


@pytest.mark.parametrize("then", ["//other.example", "/\\other.example", "https://other.example"])
def test_a_link_cannot_lead_on_to_another_site(browser, then):
    response = browser.get("/pair/x", params={"then": then}, follow_redirects=False)
    assert response.headers["location"] == "/"


def test_the_stop_button_works_with_the_database_down(site, browser, monkeypatch):
    def down():
        raise SolscreenError("The database failed.")

    monkeypatch.setattr(site.store, "session", down)
    assert "runs have stopped" in text_of(browser.post("/benches/phone/stop"))
    assert site.stranger().post("/benches/phone/stop").status_code == 401


@pytest.mark.parametrize("toml", [config(more="[server]\nurl = 'https://lab.example'")])
def test_behind_a_proxy_its_address_is_the_origin_and_the_cookie_is_secure(site):
    form, headers = {"code": site.hub.pairings.new_code()}, {"Origin": "https://lab.example"}
    response = site.stranger().post("/pair", data=form, headers=headers, follow_redirects=False)
    assert "Secure" in response.headers["set-cookie"]


def test_the_commands_print_a_code_that_scans_and_list_and_unpair(site, capsys):
    with pytest.raises(SolscreenError, match="No server is running"):
        serve.pair()
    announce(site.store, "http://lab.example:8000", "", "")
    with site.store.locks.acquire("serve", busy=""):
        serve.pair()
    printed = capsys.readouterr().out.splitlines()
    rows = [
        [255 * (letter in light) for letter in line]
        for line in printed
        if "█" in line
        for light in ("█▀", "█▄")
    ]
    picture = np.kron(np.array(rows, np.uint8), np.ones((8, 8), np.uint8))
    assert cv2.QRCodeDetector().detectAndDecode(picture)[0] == printed[-1]

    phone = site.stranger()
    phone.post("/pair", data={"code": printed[-1].rpartition("/")[2], "name": "Hood 2"})
    serve.devices(as_json=True)
    [listed] = json.loads(capsys.readouterr().out)
    assert listed["name"] == "Hood 2"
    with pytest.raises(BadInput, match="No paired browser"):
        serve.devices(unpair="")
    serve.devices(unpair=listed["id"])
    assert phone.get("/").status_code == 401


def test_the_address_for_phones_is_that_of_a_real_network(monkeypatch):
    adapters = [
        SimpleNamespace(nice_name=name, ips=[SimpleNamespace(ip=ip, is_IPv4=True)])
        for name, ip in [
            ("lo", "127.0.0.1"),
            ("docker0", "172.17.0.1"),
            ("Hyper-V Virtual Ethernet Adapter", "172.20.0.1"),
            ("eth1", "169.254.3.4"),
            ("wlan0", "192.168.1.20"),
        ]
    ]
    monkeypatch.setattr(addresses.ifaddr, "get_adapters", lambda: adapters)
    assert addresses.network_addresses() == ["192.168.1.20", "172.17.0.1", "172.20.0.1"]
