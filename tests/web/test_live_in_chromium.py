"""Live, the results and the devices, on a phone and with long names."""

import threading
from datetime import date, timedelta

import pytest

from solscreen.runs import amending
from solscreen.runs.execution import execute
from solscreen.runs.halt import StopCheck
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen.runs.rigs.rig import Rig
from solscreen.runs.rigs.stirring import SharedStirrer
from tests.campaigns import lab
from tests.support.fake_bench import FakeRig
from tests.support.stored_runs import stored_run
from tests.web.chromium import PHONE
from tests.web.site import config
from tests.web.test_in_chromium import device, link, program  # noqa: F401
from tests.web.test_live import submitted

pytestmark = pytest.mark.slow

SOLUTE = "N-(4-hydroxyphenyl)" + "tetrahydropyranyloxy" * 6
SOLVENT = "a buffer from the " + "secondshelfofthecoldroom" * 4
ROBOT = """
[benches.robot]
pump = { driver = "ne1000", port = "no", solvent = "ethanol", diameter_mm = 27, syringe_ml = 60 }
hotplate = { driver = "ika", port = "none-either" }
camera = { driver = "usb" }
"""


class Gate:
    """Holds a run at each of the points in turn, until the test lets it go on."""

    def __init__(self, *points):
        self.points, self._open = list(points), threading.Semaphore(0)

    def __call__(self, point):
        if self.points and point == self.points[0]:
            self.points.pop(0)
            self._open.acquire()

    def go_on(self):
        self._open.release()

    def close(self):
        self.points.clear()
        self._open.release(9)


def sees(phone, text):
    phone.page.get_by_text(text).first.wait_for()


@pytest.mark.parametrize("toml", [config(more=ROBOT)], ids=["robot"])
def test_live_and_the_runs_own_screen_follow_a_robot(device, site, store, monkeypatch):  # noqa: F811
    rig, gate = FakeRig(), Gate("heat", "mid dose", "sleep", "capture", "mid dose")
    site.callback(gate.close)
    rig.heat_to, rig.temperature_c, rig.hottest_c = lambda _: gate("heat"), lambda: 39.8, 100
    monkeypatch.setattr(execute, "open_bench", lambda *_: rig.bench())
    monkeypatch.setattr(execute.Preflight, "go", lambda _: None)
    monkeypatch.setattr(execute.VialCheck, "go", lambda _: None)
    run = submitted(store, "robot", SOLUTE, solvent="ethanol", temperature_c=40, first_ml=0.5)
    check = StopCheck(store, Rig(store.home, "robot"), run.id)  # As a real bench's clock does.
    rig.at, rig.can_tell = lambda point: (gate(point), check()), False
    live, own = (device(PHONE).pair(link(site)) for _ in range(2))
    own.page.goto(f"/runs/{run.id}/guide")
    site.work(run.id)
    for doing in ("Heating to 40 °C", "Dosing 0.5 mL", "Stirring", "Taking a photograph"):
        sees(live, doing)
        sees(own, doing)
        if doing.startswith("Dosing"):
            assert "no solvent yet" not in live.page.inner_text("main")
            own.page.get_by_text("End this run").click()
        gate.go_on()
    sees(live, "Dosing")
    sees(live, "read 39.8 °C")
    sees(own, "0.5 mL: solid")
    assert own.page.get_by_role("button", name="End with the bounds").is_visible()
    live.inspect("live-robot")
    own.inspect("robot")

    EmergencyStop(store.home, "robot").set()
    gate.go_on()
    sees(live, "Once it is safe, press Reset")
    sees(live, "How much went in is in doubt")
    live.inspect("live-held")
    live.press("Reset robot")
    sees(live, "It was halted by an emergency stop")
    for path in ("/", f"/runs/{run.id}"):
        live.page.goto(path)
        text = live.page.inner_text("main")
        assert "held" not in text.lower() and "solscreen bench" not in text


def test_a_rack_shows_what_each_station_is_doing(device, site, store, monkeypatch):  # noqa: F811
    gate, rest = Gate("rest"), SharedStirrer.rest
    site.callback(gate.close)
    monkeypatch.setattr(SharedStirrer, "rest", lambda *a, **k: (gate("rest"), rest(*a, **k))[1])
    for station in (1, 2):
        run = submitted(store, "simulator-rack", SOLUTE, station=station, sim_solubility_mg_ml=20)
        site.work(run.id)
    phone = device(PHONE).pair(link(site))
    sees(phone, "Stirring")
    phone.inspect("live-rack")


@pytest.mark.parametrize("toml", [""], ids=["usual waits"])
def test_lists_and_the_heat_map_fit_a_phone_with_long_names(device, site, store):  # noqa: F811
    quick = {"sim_solubility_mg_ml": 40, "step_percent": 50}
    long = quick | {"solute": SOLUTE, "solvent": SOLVENT}
    campaign = lab.create(store, long, long | {"solvent": "water"}, quick | {"solvent": "water"})
    lab.conduct(store, campaign)
    ids = [stored_run(store, solute="urea", vial_id=name * 40, **quick) for name in "ab"]
    changes = amending.Changes(reason="misread", mass_mg=25, meta={"lot": "LOT-0042" * 9})
    amending.amend(store, ids[0], changes, "Ada")
    amending.void(store, ids[1], "It was knocked over while the door was open. " * 4, "Ada")
    phone = device(PHONE).pair(link(site))
    page = phone.page
    page.goto("/runs")
    phone.inspect("results-long")
    assert max(row.bounding_box()["height"] for row in page.locator("tbody tr").all()) < 220

    page.get_by_label("Search").fill("urea in water")
    page.get_by_text("Filter by date").click()
    page.get_by_label("From").fill(str(date.today() - timedelta(1)))
    page.get_by_label("Bench").select_option("simulator")
    phone.press("Find")
    page.wait_for_url("**/runs?q=*")
    assert page.locator("tbody tr").count() == 2
    phone.inspect("results-filtered")

    page.goto("/runs")
    page.get_by_label("Search").fill(page.locator("tbody a").last.inner_text() + " ")
    phone.press("Find")
    page.wait_for_url("**/runs?q=*")
    page.locator("tbody a").first.click()
    page.get_by_role("link", name="screen", exact=True).click()
    boxes = [cell.bounding_box() for cell in page.locator(".heat td").all()]
    assert boxes and max(box["x"] + box["width"] for box in boxes) <= PHONE["width"]
    phone.inspect("heat-map-long")


def test_a_typed_code_takes_a_name_and_unpairing_oneself_asks_first(device, site):  # noqa: F811
    phone = device(PHONE)
    page, name = phone.page, "Ada's phone " + "inthefumehood" * 3
    page.goto("/devices")
    page.get_by_label("Its name").fill(name)
    page.get_by_label("Pairing code").fill("0000-0000")
    phone.press("Pair")
    sees(phone, "That code is wrong")
    phone.inspect("pair-typed")
    page.get_by_label("Pairing code").fill(site.hub.pairings.new_code())
    phone.press("Pair")
    phone.press(f"Unpair {name}")
    sees(phone, "Unpair this browser?")
    phone.inspect("unpair")
    page.get_by_role("link", name="Keep it paired").click()
    page.get_by_text("Rename").click()
    phone.inspect("devices-long")
    page.get_by_label("Name", exact=True).fill("Hood 2")
    phone.press("Save")
    phone.press("Unpair Hood 2")
    phone.press("Yes, unpair it")
    sees(phone, "Pair this browser")
    assert site.hub.pairings.browsers() == []
