"""One form for all the vials that a campaign wants in a rack."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from solscreen.campaigns import steering
from solscreen.campaigns.records import VialWanted, read_campaign
from solscreen.errors import BadInput, SolscreenError
from solscreen.runs.rigs.rig import Rig
from solscreen.server import campaign_submitting as submitting
from solscreen.server.errors import refusal_of
from solscreen.server.state import AppState, TheApp
from solscreen.server.web.responses import page, see_other
from solscreen.server.web.starting import typed_number
from solscreen.titration.status import Source

router = APIRouter(prefix="/campaigns/{campaign_id}/racks/{bench}")


@router.get("")
def rack_page(hub: TheApp, campaign_id: str, bench: str) -> Response:
    return _form(hub, campaign_id, bench, {})


@router.post("")
async def load_rack(hub: TheApp, campaign_id: str, bench: str, request: Request) -> Response:
    async with request.form() as form:
        typed = {label: str(text).strip() for label, text in form.items()}
    return await run_in_threadpool(_load, hub, campaign_id, bench, typed)


def _load(hub: AppState, campaign_id: str, bench: str, typed: Mapping[str, str]) -> Response:
    """Nothing starts until every mass can be read."""
    masses, faults = {}, []
    for vial in _wanted(hub, campaign_id, bench):
        try:
            if typed.get(vial.label):
                masses[vial.label] = typed_number(typed[vial.label], "mg")
                steering.check_mass(vial, masses[vial.label])
        except BadInput as error:
            faults.append(f"Station {vial.station}: {error}")
    try:
        if faults:
            raise BadInput(" ".join(faults))
        for label, mass_mg in masses.items():
            submitting.load_vial(hub, campaign_id, label, mass_mg)
    except SolscreenError as error:
        return _form(hub, campaign_id, bench, typed, error)
    return see_other(f"/campaigns/{campaign_id}")


def _wanted(hub: AppState, campaign_id: str, bench: str) -> list[VialWanted]:
    vials = read_campaign(hub.store, submitting.campaign_of(hub, campaign_id).id).vials_wanted
    in_rack = (vial for vial in vials if vial.bench == bench and vial.station)
    return sorted(in_rack, key=lambda vial: vial.station or 0)


def _form(
    hub: AppState,
    campaign_id: str,
    bench: str,
    typed: Mapping[str, str],
    error: SolscreenError | None = None,
) -> Response:
    if not (vials := _wanted(hub, campaign_id, bench)):
        return see_other(f"/campaigns/{campaign_id}")
    refusal = refusal_of(error) if error else None
    emulated = Rig(hub.store.home, bench).config.settings.emulated
    return page(
        "campaign_rack.html",
        refusal.status_code if refusal else 200,
        section="Campaigns",
        error=refusal and refusal.detail,
        campaign_id=campaign_id,
        bench=bench,
        vials=vials,
        typed=typed,
        source=Source.SIMULATED if emulated else Source.MEASURED,
    )
