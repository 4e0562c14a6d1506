"""One row of a campaign, where it is left out, redone or refined."""

from contextlib import suppress
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from solscreen.answers import wording
from solscreen.campaigns import rows
from solscreen.campaigns.records import read_campaign
from solscreen.campaigns.settings import label_of
from solscreen.errors import BadInput
from solscreen.runs.amending import Why
from solscreen.runs.planning.refinement import NothingToRefine, plan_refinement
from solscreen.server import campaign_submitting as submitting
from solscreen.server.errors import Refusal, refusal_of
from solscreen.server.state import AppState, TheApp
from solscreen.server.web.amending import who
from solscreen.server.web.responses import page, see_other
from solscreen.titration.status import FINAL
from solscreen.validation import validated
from solscreen_db.records import read_run

router = APIRouter(prefix="/campaigns/{campaign_id}/rows/{number}")


@router.get("")
def row_page(hub: TheApp, campaign_id: str, number: int) -> Response:
    return _page(hub, campaign_id, number)


@router.post("/{action}")
def change_row(
    hub: TheApp,
    request: Request,
    campaign_id: str,
    number: int,
    action: Literal["leave-out", "redo", "refine"],
    reason: Annotated[str, Form()] = "",
) -> Response:
    try:
        if action == "leave-out":
            why, row = (
                validated(Why, {"reason": reason}),
                submitting.row_of(hub, campaign_id, number),
            )
            rows.leave_out(hub.store, row, why, who(hub, request))
        else:
            with submitting.adding_after(hub, campaign_id, number) as row:
                if action == "redo":
                    rows.redo(hub.store, row, validated(Why, {"reason": reason}), who(hub, request))
                else:
                    rows.refine(hub.store, row)
    except BadInput as error:
        return _page(hub, campaign_id, number, reason, refusal_of(error, label_of))
    return see_other(f"/campaigns/{campaign_id}")


def _page(
    hub: AppState, campaign_id: str, number: int, reason: str = "", refusal: Refusal | None = None
) -> Response:
    submitting.row_of(hub, campaign_id, number)
    campaign = read_campaign(hub.store, campaign_id)
    row = next(each for each in campaign.rows if each.number == number)
    refined = any(each.refines == number and each.status != "left_out" for each in campaign.rows)
    redone = any(each.redoes == number for each in campaign.rows)
    may_refine = False
    if row.run_id and row.status in FINAL and not refined:
        with suppress(NothingToRefine):
            may_refine = bool(plan_refinement(read_run(hub.store, row.run_id)))
    return page(
        "campaign_row.html",
        refusal.status_code if refusal else 200,
        section="Campaigns",
        error=refusal and refusal.detail,
        campaign=campaign,
        row=row,
        reason=reason,
        may_refine=may_refine,
        may_redo=not redone and bool(row.run_id or row.status == "left_out"),
        say=wording,
    )
