"""Which screen a row's stored state calls for."""

from typing import Any

from fastapi import Response

from solscreen.runs.methods import settings_of
from solscreen.runs.rigs.rig import Rig
from solscreen.runs.row import countdown, photograph
from solscreen.runs.row.row import Row, RowVial
from solscreen.server.web.responses import page
from solscreen.titration.questions import Topic
from solscreen_db import guidance
from solscreen_db.corrections import latest_frame
from solscreen_db.records import read_run


def row_page(row: Row, status: int = 200, *, is_own: bool = True, **said: Any) -> Response:
    is_anothers = not is_own and any(vial.is_open for vial in row.vials)
    kind, values = ("not_yours", {"due": []}) if is_anothers else _screen(row)
    due = values.setdefault("due", row.due(row.task))
    shown = values.get("entry") or values.get("clock")
    state = f"{kind} {shown and shown.number} {' '.join(map(key_of, due))}"
    store = row.store
    values |= {
        "row": row,
        "kind": kind,
        "state": state,
        "key_of": key_of,
        "settings_of": settings_of,
        "records": {vial.place: read_run(store, vial.run.id) for vial in row.vials},
        "frames": {vial.place: latest_frame(store, vial.run.id) for vial in row.vials},
        "owner": guidance.owner_of(store, row.id),
        "retakable": kind in ("ask", "dose", "stir") and photograph.retakable(row),
        "typed": {},
        "faults": {},
        "doubts": {},
    }
    return page("row.html", status, section="Live", **values | said)


def key_of(vial: RowVial) -> str:
    """In a form, it ties what she says to one action of one vial."""
    return f"{vial.place}-{vial.action.number}"


def _screen(row: Row) -> tuple[str, dict[str, Any]]:
    if row.is_halted:
        held = Rig(row.store.home, row.vials[0].run.bench).is_stopped(row.store)
        return "held" if held else "paused", {"due": []}
    match row.task:
        case None:
            return "ended", {}
        case "ask":
            return "ask", {"due": _asked_together(row.due("ask"))}
        case "dose":
            return "dose", {"was_halted": row.show_doses()}
        case "stir":
            return _stirring(row)
        case "photograph" if clock := countdown.settling(row):
            return "settling", {"clock": clock}
        case "photograph" if entry := photograph.unconfirmed(row):
            return "which", {"entry": entry, "likely": photograph.likely_vials(row, entry)}
        case task:
            return task, {}


def _stirring(row: Row) -> tuple[str, dict[str, Any]]:
    if not (clock := countdown.stirring(row)):
        return "stir", {"seconds": countdown.wait_s(row)}
    kind = "stirring" if clock.left_s else "long_over" if clock.is_long_over else "time_up"
    return kind, {"clock": clock}


def _asked_together(vials: list[RowVial]) -> list[RowVial]:
    """Only what is the same for all is answered at once. An end point never is."""
    others = [vial for vial in vials if vial.action.asked["topic"] != Topic.LONG_GAP]
    if not others:
        return vials
    if (first := others[0].action.asked)["topic"] == Topic.DEVICE:
        return [vial for vial in others if vial.action.asked["text"] == first["text"]]
    return others[:1]
