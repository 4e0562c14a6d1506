import base64
import io
import re

import pytest
from PIL import ExifTags, Image

from solscreen.cli import calibrate
from solscreen.cli.report import report
from solscreen.errors import BadInput
from solscreen.server.web import results
from solscreen_db.corrections import stored_frames
from solscreen_db.records import read_run
from tests.support.gauge import gauge_photo
from tests.support.recordings import write_recording
from tests.support.stored_runs import BENCH, replayed_run, stored_run
from tests.web.site import ON_BOTH_DATABASES, Chemist, text_of


def label(browser, frame, word):
    return browser.post(f"/frames/{frame.id}/label", data={"label": word})


def reviewed(store, run_id):
    result = read_run(store, run_id).result
    return result.last_undissolved_ml, result.first_clear_ml


def test_a_label_moves_the_result_and_can_be_taken_back(browser, store, tmp_path):
    run_id = replayed_run(store, tmp_path / "a", [20, 10, 0, 0])
    stored, frames = read_run(store, run_id).result, stored_frames(store, run_id)
    page = text_of(label(browser, frames[2], "undissolved"))
    assert "Replayed apparent solubility, corrected" in page and "It was clear at 1.1 mL" in page
    assert reviewed(store, run_id) == (1, 1.1) and read_run(store, run_id).original_result == stored
    assert "Original result" not in text_of(label(browser, frames[2], "none"))
    assert reviewed(store, run_id) == (0.9, 1)
    assert label(browser, frames[2], "purple").status_code == 422
    assert browser.post("/frames/999/label", data={"label": "dissolved"}).status_code == 404


@pytest.mark.parametrize("toml", [""])
def test_one_label_settles_a_step_of_many_frames_but_never_hides_later_solid(browser, store):
    run_id = stored_run(store, mass_mg=20, sim_solubility_mg_ml=10, step_percent=30)
    volumes = [step.volume_ml for step in read_run(store, run_id).steps]
    last = {frame.step: frame for frame in stored_frames(store, run_id)}
    assert last[len(volumes) - 1].number > 1
    before = reviewed(store, run_id)
    label(browser, last[1], "dissolved")
    assert reviewed(store, run_id)[1] == before[1] == volumes[-1]
    label(browser, last[len(volumes) - 1], "dissolved")
    assert reviewed(store, run_id)[1] == volumes[-2]


@ON_BOTH_DATABASES
@pytest.mark.parametrize("toml", [""])
def test_the_queue_has_the_least_certain_first_and_one_source_at_a_time(browser, store, tmp_path):
    frames = stored_frames(store, replayed_run(store, tmp_path / "a", [20, 0.25, None, 0]))
    stored_run(store, sim_solubility_mg_ml=500)

    def queue():
        page = browser.get("/review").text
        assert "REPLAYED" in page
        return [int(found) for found in re.findall(r"/frames/(\d+)/vessel", page)]

    assert queue() == [frames[index].id for index in (1, 3, 0)]
    label(browser, frames[1], "dissolved")
    assert frames[1].id not in queue()
    label(browser, frames[1], "none")
    assert queue()[0] == frames[1].id


def test_calibrate_takes_the_corrections_that_were_made_in_the_browser(
    start, browser, store, monkeypatch
):
    chemist = start().begins().steps("1", 30).steps("0.3", 20)
    chemist.sees("dose")
    with pytest.raises(BadInput, match="No measured run on phone has a correction"):
        calibrate.calibrate(corrections=True)
    frame = stored_frames(store, chemist.id)[1]
    label(browser, frame, "dissolved")

    def fit(data, region, folder):
        raise LookupError([(each.image, each.label) for each in data.examples])

    monkeypatch.setattr(calibrate, "_calibrate", fit)
    with pytest.raises(LookupError) as given:
        calibrate.calibrate(corrections=True)
    assert (frame.image, "dissolved") in given.value.args[0]


def test_a_label_that_goes_against_the_chemist_is_pointed_out(start, browser, store):
    chemist = start().begins().steps("1", 0)
    chemist.answers("end_point", "no")
    chemist.sees("dose")
    [frame] = stored_frames(store, chemist.id)
    assert "against the chemist" not in text_of(label(browser, frame, "undissolved"))
    assert "At step 1 the label goes against" in text_of(label(browser, frame, "dissolved"))


def test_results_are_searched_and_paged_by_key(browser, store, tmp_path, monkeypatch):
    monkeypatch.setattr(results, "PAGE", 2)
    folder = write_recording(tmp_path / "a", [0])
    names = ["salt 1", "salt 2", "<script>100%", "salt 3"]
    ids = [stored_run(store, solute=name, solvent="CD-2", replay=folder) for name in names]

    def listed(page):
        return re.findall(r'class="whole" href="/runs/(\w+)"', page)

    first = browser.get("/runs?q=SALT+cd&status=&source=replayed").text
    stored_run(store, solute="salt 4", solvent="CD-2", replay=folder)
    older = re.search(r'href="(/runs\?[^"]+)">Older', first)[1].replace("&amp;", "&")
    assert listed(first) + listed(browser.get(older).text) == [ids[3], ids[1], ids[0]]
    percent = browser.get("/runs", params={"q": "%"}).text
    assert listed(percent) == [ids[2]] and "<script>100" not in percent
    assert "No run matches" in browser.get("/runs?source=measured").text


def test_a_report_stands_alone_and_no_picture_says_where_it_was_taken(browser, store, tmp_path):
    exif, folder = Image.Exif(), write_recording(tmp_path / "a", [20, 0, 0])
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: b"SECRET PLACE"}
    Image.open(io.BytesIO(gauge_photo(20))).save(folder / "0.png", exif=exif)
    run_id = stored_run(store, solute="<img src=x>", replay=folder)
    frames = stored_frames(store, run_id)
    assert b"SECRET PLACE" in frames[0].image.read_bytes()
    frames[2].image.unlink()

    report(run_id[:6], tmp_path / "out" / "report.html")
    written = (tmp_path / "out" / "report.html").read_text("utf-8")
    for part in (
        "REPLAYED",
        "mg per mL",
        "50 mg",
        "Longest wait",
        "gauge:1",
        "solscreen 0.",
        "&lt;img",
    ):
        assert part in written
    assert "<script" not in written and "<form" not in written
    assert {url[:5] for url in re.findall(r'(?:src|href)="([^"]*)', written)} == {"data:"}

    pictures = [base64.b64decode(found) for found in re.findall(r'jpeg;base64,([^"]+)', written)]
    page = browser.get(f"/runs/{run_id}").text
    linked = [browser.get(url).content for url in re.findall(r'"(/frames/[^"]+\.jpg)"', page)]
    assert (len(pictures), len(linked)) == (3, 6) and "/v1/images" not in page
    for picture in pictures + linked:
        assert b"SECRET" not in picture and not Image.open(io.BytesIO(picture)).getexif()


def test_a_report_that_cannot_be_written_is_bad_input(store, tmp_path):
    run_id = replayed_run(store, tmp_path / "a", [0])
    for asked, out, why in [
        ("nothing", tmp_path / "r.html", "No run has the id"),
        (run_id, tmp_path, "is a folder"),
        (run_id, store.home.home / "solscreen.db", "must end in .html"),
        (run_id, tmp_path / "a" / "0.png" / "r.html", "cannot write"),
    ]:
        with pytest.raises(BadInput, match=why):
            report(asked, out)


@pytest.mark.parametrize("toml", [BENCH])
def test_a_terminals_prompts_are_not_answered_from_a_page(browser, store):
    run_id = stored_run(store, bench="lab")
    assert "It is led from a terminal" in text_of(browser.get("/"))
    assert (
        browser.post(f"/runs/{run_id}/answer", data={"number": 1, "answer": "yes"}).status_code
        == 409
    )
    assert read_run(store, run_id).question.number == 1


def test_the_live_view_has_queues_and_questions_and_marks_the_simulator(browser, store):
    Chemist(browser, store, bench="simulator", solute="caffeine", solvent="water")
    asking = stored_run(store, bench="phone")
    page = text_of(browser.get("/"))
    assert "Queue (1) caffeine in water SIMULATED" in page
    assert read_run(store, asking).question.text in page
