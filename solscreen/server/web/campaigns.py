"""Campaigns in the browser: the list, one campaign, and its vials."""

from contextlib import suppress
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from solscreen.bench.config import load_config
from solscreen.campaigns import steering
from solscreen.campaigns.records import list_campaigns, read_campaign
from solscreen.campaigns.settings import label_of
from solscreen.errors import SolscreenError
from solscreen.pages.campaign import campaign_report, campaign_values
from solscreen.server import campaign_submitting as submitting
from solscreen.server.campaign_submitting import campaign_of
from solscreen.server.errors import Refusal, refusal_of
from solscreen.server.state import AppState, TheApp
from solscreen.server.web import owners
from solscreen.server.web.responses import download, page, see_other
from solscreen.server.web.starting import typed_number
from solscreen.titration.status import Source
from solscreen_db.locks import Busy

router = APIRouter(prefix="/campaigns")

_SECTION = "Campaigns"
_PAGE = 30


@router.get("")
def campaigns_page(hub: TheApp, after: str = "") -> Response:
    found = list_campaigns(hub.store, _PAGE + 1, campaign_of(hub, after).id if after else None)
    return page("campaigns.html", section=_SECTION, campaigns=found[:_PAGE], more=found[_PAGE:])


@router.get("/{campaign_id}")
def campaign_page(hub: TheApp, campaign_id: str) -> Response:
    values = campaign_values(read_campaign(hub.store, campaign_of(hub, campaign_id).id))
    return page("campaign.html", 200, section=_SECTION, **values)


@router.get("/{campaign_id}/report")
def download_campaign(hub: TheApp, campaign_id: str) -> Response:
    html = campaign_report(hub.store, campaign_of(hub, campaign_id).id)
    return download(html, f"solscreen-{campaign_id}.html")


@router.get("/{campaign_id}/next")
def next_vial(hub: TheApp, campaign_id: str) -> Response:
    """Straight to it, if one is wanted and there is no choice."""
    wanted = read_campaign(hub.store, campaign_of(hub, campaign_id).id).vials_wanted
    return see_other(
        f"/campaigns/{campaign_id}" + (f"/vials/{wanted[0].label}" if len(wanted) == 1 else "")
    )


@router.post("/{campaign_id}/pause")
def pause_from_page(hub: TheApp, campaign_id: str) -> Response:
    steering.pause(hub.store, campaign_of(hub, campaign_id).id)
    return see_other(f"/campaigns/{campaign_id}")


@router.post("/{campaign_id}/resume")
def resume_from_page(hub: TheApp, campaign_id: str) -> Response:
    with suppress(Busy):  # Its benches are stopped, which the page says.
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
    hub: TheApp,
    request: Request,
    campaign_id: str,
    label: str,
    mass_mg: Annotated[str, Form()] = "",
) -> Response:
    try:
        run_id = submitting.load_vial(hub, campaign_id, label, typed_number(mass_mg, "mg"))
    except SolscreenError as error:
        if form := _vial(hub, campaign_id, label, mass_mg, refusal_of(error, label_of)):
            return form
        raise
    owners.claim(hub, request, run_id)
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
