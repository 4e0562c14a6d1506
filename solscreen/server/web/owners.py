"""A guided run belongs to one device, and a row does by its first run."""

from fastapi import Request

from solscreen.runs.row.row import row_id
from solscreen.server.errors import Refusal
from solscreen.server.state import AppState, TheApp
from solscreen_db import guidance
from solscreen_db.browser_tables import Owner

TAKEN_OVER = "It is yours now. A dose on this screen may be in already, so ask before you add it."


def other_owner(hub: AppState, request: Request, run_id: str) -> Owner | None:
    """None if it is this device's, or nobody's."""
    owner = guidance.owner_of(hub.store, run_id)
    return owner if owner and owner.browser_id != request.state.browser else None


def claim(hub: AppState, request: Request, run_id: str) -> None:
    """One that is nobody's becomes this device's. One that only instruments do needs no owner."""
    run = hub.run(run_id)
    if request.state.browser and (run.bench in hub.browser_benches or run.reported_by == "person"):
        guidance.give(hub.store, run_id, request.state.browser, from_another=False)


def require_own(hub: TheApp, request: Request, run_id: str) -> None:
    run_id = row_id(run_id, hub.run(run_id).setup)
    claim(hub, request, run_id)
    if owner := other_owner(hub, request, run_id):
        raise Refusal(
            409,
            f"Nothing was recorded, since that is now led from another device, {owner.name}. If "
            "you have just added solvent to its vial, say so to whoever has it.",
        )


def take_over(hub: AppState, request: Request, run_id: str) -> None:
    if request.state.browser:
        guidance.give(hub.store, run_id, request.state.browser, from_another=True)
