"""Each bench as a MADSci REST node. Its client sends no headers, so the path holds the secret."""

import asyncio
import secrets
import time
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from fastapi import APIRouter
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, Field
from sqlalchemy import select

from solscreen.bench.config import REPLAY
from solscreen.errors import SolscreenError
from solscreen.runs import service
from solscreen.runs.rigs.rig import Rig
from solscreen.server import benches
from solscreen.server.errors import Refusal, refusal_of
from solscreen.server.state import AppState, TheApp
from solscreen.server.submitting import Submission, submit
from solscreen.titration.status import FINAL, Status
from solscreen.validation import validated
from solscreen_db import jobs, runs
from solscreen_db.records import RunRecord, read_run
from solscreen_db.serving_tables import Job, MadsciAction
from solscreen_db.store import Store
from solscreen_db.tables import now

router = APIRouter(prefix="/madsci/{secret}/{bench}", include_in_schema=False)

_ADMIN = ("safety_stop", "reset", "cancel", "pause", "resume")
_CAN = (
    *("get_info", "get_state", "get_status", "send_action", "get_action_status"),
    *("get_action_result", "get_action_history", "send_admin_commands"),
)
_TYPES = {"number": "float", "integer": "int", "boolean": "bool"}
_STATUSES = {
    Status.QUEUED: "running",
    Status.RUNNING: "running",
    Status.WAITING: "running",  # A workcell stops polling an action that is paused.
    Status.INTERRUPTED: "failed",
    Status.COMPLETED: "succeeded",
    Status.FAILED: "failed",
    Status.CANCELLED: "cancelled",
}
_HISTORY = 100
_UNHEARD = "madsci-unheard:"
_POLLED_WITHIN_S = 15
"""A workcell that is still polling an action does so at least this often."""


class _Creation(BaseModel, allow_inf_nan=False):
    args: dict[str, bool | int | float | str | None] = Field(default_factory=dict)


@router.get("/info")
def info(hub: TheApp, bench: str) -> dict[str, Any]:
    schema = Submission.model_json_schema()
    arguments = {
        name: {
            "name": name,
            "description": field.get("description", field["title"]),
            "argument_type": _TYPES.get(field.get("anyOf", [field])[0].get("type"), "str"),
            "required": name in schema["required"],
            "default": None,
        }
        for name, field in schema["properties"].items()
        if name != "bench"
    }
    titrate = {"name": "titrate", "description": "Measure a solubility.", "args": arguments}
    return {
        "node_name": f"solscreen_{hub.bench(bench)}",
        "module_name": "solscreen",
        "module_version": ".".join(version("solscreen").split(".")[:3]),
        "capabilities": dict.fromkeys(_CAN, True) | {"admin_commands": _ADMIN},
        "actions": {"titrate": titrate},
    }


@router.get("/status")
def node_status(hub: TheApp, bench: str) -> dict[str, Any]:
    state = benches.describe(hub, hub.bench(bench))
    unfinished = [*filter(None, [state.current]), *state.queue]
    return {
        "busy": bool(unfinished) or any(_has_just_ended(hub, a) for a in _unheard(hub, bench)),
        "stopped": state.held,
        "disconnected": not state.has_worker,
        "initializing": not hub.ready.is_set(),
        "running_actions": [a.id for a in _actions(hub, bench) if a.run_id in unfinished],
    }


@router.get("/state")
def node_state(hub: TheApp, bench: str) -> benches.Bench:
    return benches.describe(hub, hub.bench(bench))


@router.get("/log")
def node_log(hub: TheApp, bench: str) -> dict[str, Any]:
    """Logs are in Prefect, as `info` implies; MADSci's tools ask all the same."""
    hub.bench(bench)
    return {}


@router.post("/config")
def set_config(hub: TheApp, bench: str) -> dict[str, bool]:
    """Only `solscreen.toml` configures a bench."""
    hub.bench(bench)
    return {"success": False}


@router.post("/admin/{command}")
async def admin(hub: TheApp, bench: str, command: str) -> dict[str, Any]:
    # Given an enum member, the client writes AdminCommands.CANCEL.
    command = command.removeprefix("AdminCommands.").lower()
    # A stop does not queue for the threads of the other routes, which may all be taken.
    in_thread = asyncio.to_thread if command == "safety_stop" else run_in_threadpool
    try:
        faults = await in_thread(lambda: _administer(hub, hub.bench(bench), command))
    except SolscreenError as error:
        faults = [str(error)]
    return {"success": not faults, "errors": [{"message": fault} for fault in faults]}


@router.post("/action/titrate")
def create_action(hub: TheApp, bench: str, creation: _Creation) -> dict[str, str]:
    """Nothing is queued yet: the client may repeat this call, and use only the last id."""
    action = MadsciAction(id=_ulid(), bench=hub.bench(bench), args=creation.args)
    with hub.store.session() as session:
        session.add(action)
    return {"action_id": action.id}


@router.post("/action/titrate/{action_id}/start")
def start_action(hub: TheApp, bench: str, action_id: str) -> dict[str, Any]:
    """A refusal is a failed action: the client would repeat an HTTP error, and hide its cause."""
    action = _action(hub, bench, action_id)
    if not (action.run_id or action.refusal):
        earlier = next((a for a in _unheard(hub, bench) if a.args == action.args), None)
        try:
            if bench == REPLAY and not action.args.get("replay"):
                raise Refusal(422, "replay: is missing.")
            asked = action.args | {"bench": None if bench == REPLAY else bench}
            key = _key(earlier, unheard=True) if earlier else _key(action)
            action.run_id = submit(hub, validated(Submission, asked), key)
        except (Refusal, SolscreenError) as error:
            action.refusal = "".join(filter(str.isprintable, refusal_of(error).detail))
        with hub.store.session() as session:
            session.add(action)
        if earlier:
            _mark(hub, action, unheard=False)
    return _told(hub, action)


@router.get("/action/{action_id}/status")
@router.get("/action/titrate/{action_id}/status")
def action_status(hub: TheApp, bench: str, action_id: str) -> str:
    return _told(hub, _action(hub, bench, action_id))["status"]


@router.get("/action/{action_id}/result")
@router.get("/action/titrate/{action_id}/result")
def action_result(hub: TheApp, bench: str, action_id: str) -> dict[str, Any]:
    return _told(hub, _action(hub, bench, action_id))


@router.get("/action")
def action_history(hub: TheApp, bench: str, action_id: str = "") -> dict[str, list[Any]]:
    actions = [_action(hub, bench, action_id)] if action_id else _actions(hub, hub.bench(bench))
    return {action.id: [_result(hub, action)] for action in actions}


def _administer(hub: AppState, bench: str, command: str) -> list[str]:
    """What went wrong, if anything. Runs that MADSci did not start are left alone."""
    store, rig = hub.store, Rig(hub.store.home, bench)
    if command not in _ADMIN:
        return [f"This node takes only: {', '.join(_ADMIN)}."]
    if command == "safety_stop":
        return [f"{s.device}: {s.detail}" for s in rig.stop() if not s.confirmed]
    if command == "reset":
        rig.reset(store)
        return []
    if command == "resume":
        rig.refuse_if_stopped(store)
    for action in _unheard(hub, bench) if command == "cancel" else ():
        _mark(hub, action, unheard=False)
    ours = {action.run_id: action for action in reversed(_actions(hub, bench))}
    change: Callable[[Store, str], None] = getattr(service, command)
    # From the back, so that the next does not start when the first ends.
    for job in reversed(jobs.open_on(store, bench)):
        if job.run_id in ours and job.run.status not in FINAL:
            if command == "pause":
                _mark(hub, ours[job.run_id], unheard=True)
            change(store, job.run_id)
    return []


def _key(action: MadsciAction, *, unheard: bool = False) -> str:
    """The idempotency key of the action's run."""
    return (_UNHEARD if unheard else "madsci:") + action.id


def _mark(hub: AppState, action: MadsciAction, *, unheard: bool) -> None:
    assert action.run_id
    jobs.change(hub.store, action.run_id, idempotency_key=_key(action, unheard=unheard))


def _unheard(hub: AppState, bench: str) -> list[MadsciAction]:
    """Those that were paused, and whose caller has not been told the end since. Oldest first.

    On resuming, a workcell sends such an action anew. It must get the same run.
    """
    key = _UNHEARD + MadsciAction.id
    query = select(MadsciAction).filter_by(bench=bench).join(Job, Job.idempotency_key == key)
    with hub.store.session() as session:
        return list(session.scalars(query.order_by(MadsciAction.sequence)))


def _has_just_ended(hub: AppState, action: MadsciAction) -> bool:
    """After a brief pause the workcell still polls, and must hear before it can send anew."""
    ended_at = runs.find(hub.store, action.run_id or "").finished_at
    return ended_at is not None and abs((now() - ended_at).total_seconds()) < _POLLED_WITHIN_S


def _told(hub: AppState, action: MadsciAction) -> dict[str, Any]:
    result = _result(hub, action)
    has_ended = result["status"] in ("succeeded", "failed", "cancelled")
    if has_ended and jobs.with_key(hub.store, _key(action, unheard=True)):
        _mark(hub, action, unheard=False)
    return result


def _action(hub: AppState, bench: str, action_id: str) -> MadsciAction:
    with hub.store.session() as session:
        action = session.get(MadsciAction, action_id) if action_id.isalnum() else None
    if action is None or action.bench != bench:
        raise Refusal(404, f"This node has no action {action_id!r}.")
    return action


def _actions(hub: AppState, bench: str) -> list[MadsciAction]:
    newest = select(MadsciAction).filter_by(bench=bench).order_by(MadsciAction.sequence.desc())
    with hub.store.session() as session:
        return list(session.scalars(newest.limit(_HISTORY + hub.settings.queue_limit)))


def _result(hub: AppState, action: MadsciAction) -> dict[str, Any]:
    run = read_run(hub.store, action.run_id) if action.run_id else None
    status = _status(hub, run) if run else "failed" if action.refusal else "not_started"
    fault = run.message if run else action.refusal
    return {
        "action_id": action.id,
        "status": status,
        "errors": [{"message": fault, "error_type": "solscreen"}] if status == "failed" else [],
        "json_result": run.model_dump(mode="json") if run else None,
    }


def _status(hub: AppState, run: RunRecord) -> str:
    if run.will_resume:
        return "running"
    job = jobs.of(hub.store, run.id)
    paused = run.status in (Status.INTERRUPTED, Status.WAITING) and job and job.pause_requested
    return "paused" if paused else _STATUSES[run.status]


def _ulid() -> str:
    number = (time.time_ns() // 10**6) << 80 | secrets.randbits(80)
    return "".join("0123456789ABCDEFGHJKMNPQRSTVWXYZ"[number >> n & 31] for n in range(125, -1, -5))
