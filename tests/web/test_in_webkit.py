import pytest

from solscreen_db.corrections import stored_frames
from solscreen_db.records import list_runs, read_run
from tests.support.gauge import gauge_photo
from tests.web.chromium import served
from tests.web.site import until
from tests.web.webkit import webkit

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:setting remote_server_addr")]

SOLUTE = "N-(4-hydroxyphenyl)" + "tetrahydropyranyloxy" * 4


def test_webkit_pairs_titrates_labels_and_searches_over_plain_http(site, store, tmp_path):
    with served(site) as url, webkit(url, tmp_path) as phone:
        phone.go("/")
        assert phone.evaluate("return [navigator.vendor, isSecureContext]") == [
            "Apple Computer, Inc.",
            False,
        ]
        phone.inspect("pair")
        phone.fill("code", site.hub.pairings.new_code())
        phone.fill("name", "Hood 2")
        phone.press("Pair")
        phone.press("Start a titration")
        for name, text in {"solute": SOLUTE, "solvent": "water", "mass_mg": "50"}.items():
            phone.fill(name, text)
        phone.inspect("new")
        phone.press("Start")
        phone.screen("busy")
        [run] = list_runs(store)
        site.work(run.id)
        phone.press("Yes")
        for solid_mg in (20, 0):
            phone.screen("dose")
            phone.inspect("dose")
            phone.press("It is in")
            phone.press("Start the countdown")
            phone.screen("photograph")
            (file := tmp_path / f"{solid_mg}.png").write_bytes(gauge_photo(solid_mg))
            phone.find("input[capture]").send_keys(str(file))
        phone.screen("end_point")
        phone.inspect("end-point")
        phone.go("/")
        phone.shows("Hood 2")
        phone.inspect("live")
        phone.press("Answer")
        phone.press("Yes, it is clear")
        phone.screen("ended")
        assert read_run(store, run.id).result.first_clear_ml == 1.25

        phone.go(f"/runs/{run.id}")
        phone.inspect("run")
        phone.press("Solid: step 1")
        until(lambda: stored_frames(store, run.id)[0].correction, 120)
        phone.press("Results")
        phone.fill("q", "hydroxyphenyl in water")
        phone.press("Find")
        until(lambda: "q=" in phone.driver.current_url, 120)
        phone.shows(run.id[:6])
        for path in ("/runs?bench=phone", "/review", "/campaigns", "/rows/new", "/devices"):
            phone.go(path)
            phone.inspect(path[1:].replace("/", "-").partition("?")[0])
