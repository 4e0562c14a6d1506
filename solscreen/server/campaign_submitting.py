"""From a plan over HTTP to a campaign that the server conducts, by the command line's checks."""

import re
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any

from pydantic import ConfigDict, Field
from starlette.datastructures import UploadFile

from solscreen.campaigns import steering
from solscreen.campaigns.entries import MOST_TITRATIONS, Entry, grid
from solscreen.campaigns.planning import Plan, plan_campaign
from solscreen.campaigns.settings import Settings
from solscreen.campaigns.sheet import MOST_PLAN_BYTES, Sheet, read_sheet
from solscreen.errors import BadInput
from solscreen.runs.request import Name
from solscreen.server.errors import Refusal
from solscreen.server.state import AppState
from solscreen.server.submitting import check_has_queue, planning
from solscreen_db import campaigns
from solscreen_db.campaign_tables import Campaign, CampaignRow

MOST_UNFINISHED = 20

# One server has the database, so this is enough to keep a key to one campaign.
_one_at_a_time = threading.Lock()


class CampaignSubmission(Settings):
    """Either `rows`, or `solutes` and `solvents` for every pair of them."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [{"solutes": ["caffeine"], "solvents": ["water", "ethanol"], "mass_mg": 50}]
        }
    )

    name: Name | None = None
    rows: list[dict[str, Any]] = Field([], max_length=MOST_TITRATIONS)
    """Each has the fields of a titration's request, and may have `replicates`."""
    solutes: list[Name] = Field([], max_length=MOST_TITRATIONS)
    solvents: list[Name] = Field([], max_length=MOST_TITRATIONS)


def entries_of(submission: CampaignSubmission) -> list[Entry]:
    if submission.rows and (submission.solutes or submission.solvents):
        raise Refusal(422, "Give rows, or solutes and solvents, but not both.", ["rows"])
    rows = [Entry(f"Row {number}", row) for number, row in enumerate(submission.rows, 1)]
    return rows or grid(submission.solutes, submission.solvents)


def planned(hub: AppState, name: str | None, entries: list[Entry], settings: Settings) -> Plan:
    with planning(hub):
        for bench in settings.benches:
            check_has_queue(hub, bench)
        return plan_campaign(hub.store.home, name, entries, settings, usable=hub.queued_benches)


def uploaded(upload: UploadFile) -> tuple[str, bytes]:
    """The file's name, and no more of it than shows that it is too large."""
    name = PureWindowsPath(upload.filename or "").name or "plan"
    return name, upload.file.read(MOST_PLAN_BYTES + 1)


def sheet_in(name: str, data: bytes, sheet: str | None) -> Sheet:
    if len(data) > MOST_PLAN_BYTES:
        raise Refusal(413, f"A plan is at most {MOST_PLAN_BYTES // 10**6} MB.", ["plan"])
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder) / "plan").write_bytes(data)
        try:
            read = read_sheet(file, sheet)
        except BadInput as error:
            error.parts, error.fields = (str(error).replace(str(file), name),), ["plan"]
            raise
    entries = [replace(entry, place=entry.place.replace(str(file), name)) for entry in read.entries]
    return replace(read, entries=entries)


def submit(hub: AppState, plan: Plan, key: str | None) -> str:
    """The campaign's id. With a key that was seen before, that of the one that it made."""
    store = hub.store
    with _one_at_a_time:
        for earlier in campaigns.newest(store, Campaign.idempotency_key == key) if key else []:
            first = campaigns.row_of(store, earlier.id, 1)
            if (
                earlier.plan_sha256 != plan.sha256
                or not first
                or first.benches != plan.rows[0].benches
            ):
                message = f"That Idempotency-Key made campaign {earlier.id}, from another plan."
                raise Refusal(409, message)
            return earlier.id
        unfinished = campaigns.left_to_the_server(store)
        if len(unfinished) >= MOST_UNFINISHED:
            raise Refusal(429, f"The server has {len(unfinished)} unfinished campaigns already.")
        return steering.create(store, plan, served=True, key=key)


def campaign_of(hub: AppState, campaign_id: str) -> Campaign:
    """By its whole id: a program never means the start of one."""
    if re.fullmatch(r"c-[0-9a-f]+", campaign_id):
        for campaign in campaigns.newest(hub.store, Campaign.id == campaign_id):
            return campaign
    raise Refusal(404, f"No campaign has the id {campaign_id!r}.")


def resume(hub: AppState, campaign_id: str) -> None:
    campaign = campaign_of(hub, campaign_id)
    steering.check_can_resume(hub.store, campaign)
    _take_over(hub, campaign)
    steering.resume(hub.store, campaign_id)


def load_vial(
    hub: AppState, campaign_id: str, label: str, mass_mg: float, vial_id: str | None = None
) -> str:
    _take_over(hub, campaign_of(hub, campaign_id))
    return steering.load_vial(hub.store, campaign_id, label, mass_mg, vial_id)


def row_of(hub: AppState, campaign_id: str, number: int) -> CampaignRow:
    campaign = campaign_of(hub, campaign_id)
    if 0 < number < 2**31 and (row := campaigns.row_of(hub.store, campaign.id, number)):
        return row
    raise Refusal(404, f"Campaign {campaign_id} has no row {number}.")


@contextmanager
def adding_after(hub: AppState, campaign_id: str, number: int) -> Iterator[CampaignRow]:
    """The block adds a row like this one, and the server sees to it."""
    row, campaign = row_of(hub, campaign_id, number), campaign_of(hub, campaign_id)
    if has_ended := bool(campaign.finished_at):
        for bench in row.benches:
            check_has_queue(hub, bench)
    with planning(hub):
        yield row
    if has_ended:
        campaigns.change(hub.store, campaign_id, served=True)


def _take_over(hub: AppState, campaign: Campaign) -> None:
    """If it began in a terminal, and that has gone."""
    if campaign.served or campaigns.is_conducted(hub.store, campaign.id):
        return
    for bench in campaigns.benches_needed(hub.store, campaign.id):
        check_has_queue(hub, bench)
    campaigns.change(hub.store, campaign.id, served=True)
