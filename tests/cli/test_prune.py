import io
import sys
from contextlib import closing

import numpy as np
import pytest
from PIL import ExifTags, Image
from sqlalchemy import func, select, update

from solscreen.runs import amending, service, status
from solscreen.runs.planning.plan import plan_run
from solscreen.runs.request import TitrationRequest
from solscreen.titration.status import Status
from solscreen.titration.verdict import State, Verdict
from solscreen.vision.images import decode
from solscreen_db import deleting, frames, references, runs, tables
from solscreen_db.campaign_tables import Campaign, CampaignRow
from solscreen_db.corrections import stored_frames
from solscreen_db.journal import Journal
from solscreen_db.records import list_runs, read_run
from solscreen_db.serving_tables import Webhook
from solscreen_db.store import Store
from tests.campaigns import lab
from tests.support.gauge import gauge_photo
from tests.support.stored_runs import BENCH, stored_run
from tests.web.conftest import home  # noqa: F401
from tests.web.site import ON_BOTH_DATABASES

CLEAR = Verdict(State.DISSOLVED, vector=[1.0])


def photo():
    return frames.ImageFile(gauge_photo(0), ".png")


def look(store, image=None, used=(), **facts):
    frame = frames.add_frame(store, image or photo(), **facts)
    frames.add_verdict(store, frame.id, frames.add_model(store, "gauge", "1", {}), CLEAR, used)
    return frame


def measured(store, *, image=None, used=(), void=False, end=True, bench="phone", **columns):
    request = {"solute": "AB-1", "solvent": "CD-2", "mass_mg": 50, "backend": "gauge"}
    run = plan_run(store.home, TitrationRequest(bench=bench, **request))
    for name, value in columns.items():
        setattr(run, name, value)
    runs.create(store, run)
    status.move(store, run.id, Status.RUNNING)
    status.note_start(store, run.id)
    journal = Journal(store, run.id)
    journal.settle_dose(journal.intend_dose("CD-2", 1, 0, ""), 1, "pump")
    look(store, name=f"before dosing in run {run.id}")
    look(store, image, used, run_id=run.id, step=1, stirred_s=60, burst=[photo()])
    if end:
        status.end(store, run, Status.COMPLETED, "")
    if void:
        amending.void(store, run.id, "spilt", "Ada")
    return run.id


def simulated(store):
    return stored_run(store, sim_solubility_mg_ml=40, step_percent=50)


def ids(store):
    return {run.id for run in list_runs(store)}


def count(store, table):
    with store.session() as session:
        return session.scalar(select(func.count()).select_from(table))


def files(store):
    """Once it is sure that rows and files agree."""
    on_disk = set(store.home.images.glob("??/*"))
    with store.session() as session:
        assert on_disk == {
            store.home.images / p for p in session.scalars(select(tables.Image.path))
        }
    return on_disk


@ON_BOTH_DATABASES
def test_only_what_is_simulated_void_or_classified_goes(store, command, gauged, monkeypatch):
    monkeypatch.setenv("SOLSCREEN_DATABASE_URL", store.home.database_url or "")
    shared = photo()
    good, unfinished = measured(store, image=shared), measured(store, end=False)
    look(store, name="a check of lab")
    waiting = plan_run(store.home, TitrationRequest(solute="caffeine", solvent="water", mass_mg=9))
    service.submit(store, waiting)
    needed, record = files(store), read_run(store, good)
    spilt = measured(store, image=shared, void=True)
    simulated(store)
    look(store, name="vial.jpg")
    before = files(store)

    said, _ = command("prune", "--dry-run")
    assert "1 simulated run" in said and "1 photograph from `classify`" in said and spilt in said
    assert f"{len(before - needed)} image files" in said and f"unfinished: {waiting.id}" in said
    assert "--yes" in command("prune", exit_code=2)[1]
    assert files(store) == before and len(ids(store)) == 5

    command("prune", "--void", "--yes")
    assert len(ids(store)) == 4 and len(before - files(store)) == 2
    with store.locks.acquire("serve", busy=""):
        command("prune", "--yes")
    assert ids(store) == {good, unfinished, waiting.id} and files(store) == needed
    assert read_run(store, good) == record and count(store, tables.Amendment) == 0
    assert "Nothing is to be deleted" in command("prune")[0]


@pytest.mark.parametrize(("typed", "exit_code", "left"), [("\n", 1, 1), ("y\n", 0, 0)])
def test_it_asks_first_and_an_emptied_home_still_opens(
    store, command, gauged, monkeypatch, typed, exit_code, left
):
    simulated(store)
    monkeypatch.setattr(sys, "stdin", keys := io.StringIO(typed))
    keys.isatty = lambda: True
    command("prune", exit_code=exit_code)
    assert len(ids(store)) == left and bool(files(store)) == bool(left)
    with closing(Store(store.home)) as again:
        again.check_ready()


@ON_BOTH_DATABASES
def test_a_reference_outlives_its_run_for_as_long_as_it_is_needed(store, command, monkeypatch):
    monkeypatch.setenv("SOLSCREEN_DATABASE_URL", store.home.database_url or "")
    first = measured(store, void=True)
    [frame] = stored_frames(store, first)
    blank = look(store, name=references.name_in_run("blank", first))
    references.add_shown(store, blank.id, "phone", "measured", "blank", accepted=True)
    later = measured(store, used=[(frame.id, "blank")])
    assert "references for other runs: 2 photographs" in command("prune", "--yes")[0]
    [used] = references.used_for(store, stored_frames(store, later)[0].id)
    assert ids(store) == {later} and used.image == frame.image and used.image in files(store)

    amending.void(store, later, "spilt", "Ada")
    command("prune", "--yes")
    assert files(store) == {references.shown(store, "phone", "measured")[0].image}
    measured(store, used=[(frame.id + 1000, "blank")])  # A live run may have loaded a deleted one.


def test_a_photograph_that_comes_into_use_meanwhile_stays(store):
    image, run_id = photo(), measured(store, void=True)
    look(store, image, name="vial.jpg")
    [frame] = stored_frames(store, run_id)
    deletion = deleting.survey(store, [run_id], classified=True)
    later = measured(store, image=image, used=[(frame.id, "blank")])
    deleting.carry_out(store, deletion)
    assert {stored_frames(store, later)[0].image, frame.image} <= files(store)


def test_a_file_that_is_deleted_as_its_twin_is_stored_is_written_again(store, monkeypatch):
    look(store, image := photo(), name="vial.jpg")
    deletion, session = deleting.survey(store, [], classified=True), store.session

    def prune_first():
        monkeypatch.setattr(store, "session", session)
        deleting.carry_out(store, deletion)
        return session()

    monkeypatch.setattr(store, "session", prune_first)
    frames.add_frame(store, image)
    assert files(store) == {store.home.images / image.path}


def test_runs_that_something_relies_on_are_kept(store, command):
    store.home.config_file.write_text(BENCH)
    replaced, in_place = (measured(store, bench="lab", void=True) for _ in range(2))
    neighbour = measured(store)
    in_row = measured(store, void=True, setup={"row": [neighbour]})
    untold = measured(store, void=True)
    with store.session() as session:
        session.add(Webhook(run_id=untold, url="http://127.0.0.1/"))
    said, _ = command("prune", "--yes")
    assert ids(store) == {in_place, neighbour, in_row, untold} and replaced in said
    assert f"its vial may still be on its bench: {in_place}" in said


def test_a_campaign_goes_with_its_last_run_and_never_does_a_row_again(store, command, gauged):
    row = {"sim_solubility_mg_ml": 40, "step_percent": 50}
    campaign_id = lab.create(store, row, row | {"solvent": "water"})
    lab.conduct(store, campaign_id)
    first, second = sorted(ids(store))
    amending.void(store, first, "spilt", "Ada")
    command("prune", "--void", "--yes")
    assert ids(store) == {second} and count(store, CampaignRow) == 2
    assert "Its run was deleted." in command("show", campaign_id, "--json")[0]
    with store.session() as session:
        ended_at = session.scalar(select(Campaign.finished_at))
        session.execute(update(Campaign).values(finished_at=None))
    assert "its campaign is unfinished" in command("prune", "--yes")[0]
    with store.session() as session:
        session.execute(update(Campaign).values(finished_at=ended_at))
    assert "1 campaign" in command("prune", "--yes")[0]
    assert count(store, Campaign) == 0


def test_a_backup_and_a_deletion_never_overlap(store, command, tmp_path):
    measured(store, void=True)
    with deleting.none_elsewhere(store):
        assert "under way" in command("backup", tmp_path / "copy", exit_code=1)[1]


@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp", "heic"])
def test_classify_keeps_no_location(store, command, tmp_path, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSLatitude: (51.0, 30.0, 7.0)}
    image = Image.linear_gradient("L").resize((64, 48)).convert("RGB")
    image.save(located := tmp_path / f"located.{kind}", exif=exif.tobytes())
    image.save(plain := tmp_path / f"plain.{kind}")
    assert Image.open(io.BytesIO(data := located.read_bytes())).getexif().get_ifd(0x8825)
    command("classify", located, plain, "--backend", "gauge")
    [copy] = {file.read_bytes() for file in files(store)} - {plain.read_bytes()}
    assert not Image.open(io.BytesIO(copy)).getexif().get_ifd(0x8825)
    assert np.abs(decode(copy).astype(int) - decode(data)).max() <= 3
    assert located.read_bytes() == data and count(store, tables.Verdict) == 2
