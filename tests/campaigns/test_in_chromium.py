"""A campaign's pages on a phone, with long names."""

import pytest
from openpyxl import Workbook

from solscreen.campaigns.records import list_campaigns, read_campaign
from solscreen.runs import service
from solscreen.runs.rigs.emergency_stop import EmergencyStop
from solscreen_db import campaigns
from tests.campaigns.lab import conduct, create, statuses
from tests.campaigns.test_http import one_turn
from tests.web.chromium import PHONE, Device, chromium, served
from tests.web.site import Site

pytestmark = pytest.mark.slow

LONG = (
    "N-(4-((2-aminoethyl)sulfamoyl)phenyl)-3,5-bis(trifluoromethyl)benzamide_hydrochloride_XYZ-0001"
)
MIXTURE = "ethanol:water 70:30 v/v"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def phone(browser, store):
    with Site(store, '[phone]\nbackend = "gauge"') as site, served(site) as url:
        yield Device(browser, url, PHONE).pair(f"/pair/{site.hub.pairings.new_code()}")


def is_above_the_fold(page, role, name):
    box = page.get_by_role(role, name=name).bounding_box()
    return page.evaluate("scrollY") == 0 and box["y"] + box["height"] <= PHONE["height"]


def says(page, text):
    page.locator("main").get_by_text(text).first.wait_for()


def test_from_a_workbook_to_the_next_vial(phone, store, tmp_path):
    book, page = Workbook(), phone.page
    for sheet in (book.active, book.create_sheet("Week 2")):
        sheet.append(["Solute", "Solvent", "Mass (mg)", "Temp (°C)", "Lot", "Notes", "Bench"])
        sheet.append([LONG, "water", 50, 24, "L-2026/0042", "hygroscopic " * 9, "phone"])
        sheet.append(["caffeine", "water", 50, None, sheet.title, None, "phone"])
    book.save(file := tmp_path / "plans.xlsx")
    page.goto("/campaigns/new")
    page.set_input_files("[name=plan]", file)
    page.get_by_label("Temperatures").fill("25,40")
    phone.press("Check the plan")
    says(page, "has a plan on 2 sheets")
    phone.inspect("campaign-sheets")
    phone.press("Week 2")
    says(page, "Your Temperature (°C), 25, 40, is not used for 1 of the 2 rows")
    phone.inspect("campaign-check")
    phone.press("Start 3 titrations")
    says(page, "0 of 3 rows")
    campaign = one_turn(store, list_campaigns(store, 1)[0].id)
    assert [row.temperature_c for row in campaign.rows] == [24, 25, 40]
    assert campaign.rows[1].meta == {"lot": "Week 2"}

    page.reload()
    assert is_above_the_fold(page, "link", "Weigh and load it")
    page.get_by_role("link", name="Weigh and load it").click()
    says(page, "Row 1 (sheet 'Week 2', row 2 of the plan), for water at 24 °C")
    says(page, "Lot L-2026/0042")
    assert is_above_the_fold(page, "button", "The fresh vial is in place")
    phone.inspect("campaign-vial")
    page.get_by_label("What it weighs").fill("50.2")
    phone.press("The fresh vial is in place: start")
    page.wait_for_url("**/guide")
    service.cancel(store, read_campaign(store, campaign.id).rows[0].run_id)
    one_turn(store, campaign.id)
    page.reload()
    assert is_above_the_fold(page, "link", "The campaign's next vial")
    page.get_by_role("link", name="The campaign's next vial").click()
    says(page, "Lot Week 2")


def test_the_simulator_is_chosen_then_paused_and_stopped(phone, store, tmp_path):
    page, file = phone.page, tmp_path / "plan.csv"
    page.goto("/campaigns/new")
    page.select_option("[name=bench]", "simulator")
    file.write_text("Solute,Solvent,Mas (mg),Temp\ncaffeine,acetone,lots,60\n")
    page.set_input_files("[name=plan]", file)
    phone.press("Check the plan")
    for cause in ("If it is 'Mass (mg)'", "Mass must be a number", "acetone boils"):
        says(page, cause)
    phone.inspect("campaign-faults")
    file.write_text("Solute,Solvent,Mass (mg),Bench\ncaffeine,water,50,phone\n")
    page.set_input_files("[name=plan]", file)
    phone.press("Check the plan")
    says(page, "Every row runs on the simulator")
    phone.press("Change the options")
    page.get_by_label("Replicates", exact=True).fill("2")
    phone.press("Check the plan")
    phone.press("Start 2 titrations")
    says(page, "0 of 2 rows")
    campaign_id = list_campaigns(store, 1)[0].id
    with campaigns.conducting(store, campaign_id):
        assert [row.benches for row in one_turn(store, campaign_id).rows] == [["simulator"]] * 2
        phone.press("Pause")
        says(page, "It is paused")
        (stop := EmergencyStop(store.home, "simulator")).set()
        phone.press("Resume the campaign")
        says(page, "held by an emergency stop")
        assert not page.get_by_role("button", name="Resume").count()
        assert "Running" not in page.inner_text("main")
        phone.inspect("campaign-stopped")
        stop.reset()
        page.reload()
        phone.press("Resume the campaign")
        says(page, "Running")
        assert "emergency" not in page.inner_text("main")


def test_rows_are_redone_left_out_and_refined(phone, store):
    meta = {"lot": "L-2026/0042", "form": "anhydrous polymorph II", "notes": "hygroscopic " * 9}
    own = {"solute": LONG, "sim_solubility_mg_ml": 20, "meta": meta}
    rows = [own, own | {"solvent": MIXTURE}, {}]
    campaign, page = conduct(store, create(store, *rows, precision_percent=80)), phone.page
    page.goto("/campaigns")
    phone.inspect("campaign-list")
    page.get_by_role("link", name="screen", exact=True).last.click()
    says(page, "3 of 3 rows")
    assert page.evaluate(
        "(({scrollWidth: s, clientWidth: c}) => s <= c)(document.querySelector('.heat').parentNode)"
    )
    phone.inspect("campaign-answers")
    for number, button in enumerate(["Redo it with a fresh vial", "Leave it out"], 1):
        page.click(f"a[href$='/rows/{number}']")
        page.get_by_label("Reason").fill("spilt")
        if number == 1:
            phone.inspect("campaign-row")
        phone.press(button)
    page.click("a[href$='/rows/3']")
    phone.press("Narrow it with a fresh vial")
    says(page, "refines 3")
    campaign = one_turn(store, campaign.id)
    assert statuses(campaign) == ["left_out", "left_out", "completed", "queued", "pending"]
    assert [answer.solute for answer in campaign.answers] == ["caffeine"]
