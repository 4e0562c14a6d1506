"""Campaigns in the browser: the list, one campaign, a new one, and its vials."""

import secrets
from collections.abc import Mapping
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ValidationError
from starlette.datastructures import UploadFile

from solscreen.bench.config import load_config
from solscreen.campaigns import steering
from solscreen.campaigns.dry_run import about, estimates, needs_of, up_to
from solscreen.campaigns.entries import Entry, grid
from solscreen.campaigns.planning import Plan
from solscreen.campaigns.records import list_campaigns, read_campaign
from solscreen.campaigns.settings import label_of
from solscreen.campaigns.sheet import Sheet
from solscreen.errors import BadInput, SolscreenError
from solscreen.pages.campaign import campaign_report, campaign_values
from solscreen.server import campaign_submitting as submitting
from solscreen.server.campaign_submitting import CampaignSubmission, campaign_of
from solscreen.server.errors import Refusal, refusal_of
from solscreen.server.state import AppState, TheApp
from solscreen.server.web import campaign_rack
from solscreen.server.web.responses import download, page, see_other
from solscreen.server.web.starting import startable_benches, typed_number
from solscreen.titration.status import Source
from solscreen.validation import validated

router = APIRouter(prefix="/campaigns")
router.include_router(campaign_rack.router)

_SECTION = "Campaigns"
_PAGE = 30
_TYPED = (
    *("solutes", "solvents", "mass_mg", "vial", "capacity_ml"),
    *("replicates", "temperatures_c", "bench", "refine"),
)


@router.get("")
def campaigns_page(hub: TheApp, after: str = "") -> Response:
    found = list_campaigns(hub.store, _PAGE + 1, campaign_of(hub, after).id if after else None)
    return page("campaigns.html", section=_SECTION, campaigns=found[:_PAGE], more=found[_PAGE:])


@router.get("/new")
def new_campaign(hub: TheApp) -> Response:
    return _form(hub, dict.fromkeys(_TYPED, ""))


@router.post("/new")
async def check_or_start_campaign(hub: TheApp, request: Request) -> Response:
    """A plan is shown with its estimates first, and comes back as `checked` to be started."""
    async with request.form() as form:
        typed = {name: str(form.get(name, "")).strip() for name in (*_TYPED, "checked", "key")}
        upload = form.get("plan")
        upload = upload if isinstance(upload, UploadFile) and upload.filename else None
        try:
            if typed["checked"]:
                return await run_in_threadpool(_start, hub, typed["checked"], typed["key"])
            return await run_in_threadpool(_check, hub, typed, upload)
        except (Refusal, BadInput) as error:
            return _form(hub, typed, refusal_of(error, label_of))


@router.get("/{campaign_id}")
def campaign_page(hub: TheApp, campaign_id: str) -> Response:
    values = campaign_values(read_campaign(hub.store, campaign_of(hub, campaign_id).id))
    return page("campaign.html", 200, section=_SECTION, **values)


@router.get("/{campaign_id}/report")
def download_campaign(hub: TheApp, campaign_id: str) -> Response:
    html = campaign_report(hub.store, campaign_of(hub, campaign_id).id)
    return download(html, f"solscreen-{campaign_id}.html")


@router.post("/{campaign_id}/resume")
def resume_from_page(hub: TheApp, campaign_id: str) -> Response:
    submitting.resume(hub, campaign_id)
    return see_other(f"/campaigns/{campaign_id}")


@router.post("/{campaign_id}/cancel")
def cancel_from_page(hub: TheApp, campaign_id: str) -> Response:
    steering.cancel(hub.store, campaign_of(hub, campaign_id).id)
    return see_other(f"/campaigns/{campaign_id}")


@router.get("/{campaign_id}/vials/{label}")
def vial_page(hub: TheApp, campaign_id: str, label: str) -> Response:
    return _vial(hub, campaign_id, label) or see_other(f"/campaigns/{campaign_id}")


@router.post("/{campaign_id}/vials/{label}")
def load_from_page(
    hub: TheApp, campaign_id: str, label: str, mass_mg: Annotated[str, Form()] = ""
) -> Response:
    try:
        run_id = submitting.load_vial(hub, campaign_id, label, typed_number(mass_mg, "mg"))
    except SolscreenError as error:
        if form := _vial(hub, campaign_id, label, mass_mg, refusal_of(error, label_of)):
            return form
        raise
    by_hand = label.rpartition("-")[0] in hub.browser_benches
    return see_other(f"/runs/{run_id}/guide" if by_hand else f"/campaigns/{campaign_id}")


@router.post("/{campaign_id}/vials/{label}/skip")
def skip_from_page(hub: TheApp, campaign_id: str, label: str) -> Response:
    steering.skip(hub.store, campaign_of(hub, campaign_id).id, label)
    return see_other(f"/campaigns/{campaign_id}")


def _vial(
    hub: AppState, campaign_id: str, label: str, typed: str = "", refusal: Refusal | None = None
) -> Response | None:
    """None once the campaign no longer waits for it."""
    wanted = read_campaign(hub.store, campaign_of(hub, campaign_id).id).vials_wanted
    if (vial := next((vial for vial in wanted if vial.label == label), None)) is None:
        return None
    emulated = load_config(hub.store.home.config_file).bench(vial.bench).settings.emulated
    return page(
        "campaign_vial.html",
        refusal.status_code if refusal else 200,
        section=_SECTION,
        error=refusal and refusal.detail,
        campaign_id=campaign_id,
        vial=vial,
        typed=typed,
        source=Source.SIMULATED if emulated else Source.MEASURED,
    )


def _check(hub: AppState, typed: Mapping[str, str], upload: UploadFile | None) -> Response:
    solutes, solvents = (
        [name.strip() for name in typed[field].splitlines() if name.strip()]
        for field in ("solutes", "solvents")
    )
    if upload and (solutes or solvents):
        raise BadInput("Give a plan, or solutes and solvents, but not both.")
    name, sheet = ", ".join(solutes), Sheet([], [])
    if upload:
        name, sheet = submitting.uploaded_sheet(upload)
    asked = {
        "name": name[:200] or None,
        "mass_mg": typed_number(typed["mass_mg"], "mg") if typed["mass_mg"] else None,
        "vial": typed["vial"] or None,
        "capacity_ml": typed_number(typed["capacity_ml"], "mL") if typed["capacity_ml"] else None,
        "replicates": typed["replicates"] or None,
        "temperatures_c": [
            typed_number(word.strip(",;"), "°C") for word in typed["temperatures_c"].split()
        ],
        "benches": [typed["bench"] or startable_benches(hub)[0]],
        "refine": bool(typed["refine"]),
    }
    submission = validated(CampaignSubmission, asked)
    entries = sheet.entries or grid(solutes, solvents)
    rows = estimates(plan := _planned(hub, submission, entries))
    checked = submission.model_copy(update={"rows": [entry.asked for entry in entries]})
    return page(
        "campaign_check.html",
        section=_SECTION,
        name=name,
        rows=rows,
        needs=needs_of(rows, plan.refine),
        readings=plan.readings,
        ignored=sheet.ignored,
        warnings=plan.warnings,
        about=about,
        up_to=up_to,
        checked=checked.model_dump_json(exclude_defaults=True),
        key=secrets.token_hex(8),
    )


def _start(hub: AppState, checked: str, key: str) -> Response:
    try:
        submission = CampaignSubmission.model_validate_json(checked)
    except ValidationError:
        raise BadInput("That plan was not checked here. Check it again.") from None
    plan = _planned(hub, submission, submitting.entries_of(submission))
    # A double tap sends the same key twice.
    campaign_id = submitting.submit(hub, plan, f"form-{key}" if key.isalnum() else None)
    return see_other(f"/campaigns/{campaign_id}")


def _planned(hub: AppState, submission: CampaignSubmission, entries: list[Entry]) -> Plan:
    plan = submitting.planned(hub, submission.name, entries, submission)
    for bench in {bench for row in plan.rows for bench in row.benches} - {*startable_benches(hub)}:
        raise BadInput(f"A browser cannot start a campaign on {bench}. Use `solscreen campaign`.")
    return plan


def _form(hub: AppState, typed: Mapping[str, str], refusal: Refusal | None = None) -> Response:
    return page(
        "campaign_new.html",
        refusal.status_code if refusal else 200,
        section=_SECTION,
        error=refusal and refusal.detail,
        typed=typed,
        benches=startable_benches(hub),
    )
