"""The emergency stop as a server sees it: the bench may be here, elsewhere, or simulated."""

from solscreen.bench.bench import Stopped
from solscreen.bench.config import REPLAY, SIMULATOR
from solscreen_db.locks import Busy
from solscreen_db.store import Store
from solscreen_flows.benches import is_built_in_phone
from solscreen_flows.benchwork.stopping import reset_bench, stop_benches
from solscreen_flows.halt import Hold
from solscreen_flows.serving import remote
from solscreen_flows.serving.server_settings import is_remote


def stop(store: Store, bench: str) -> list[Stopped]:
    if bench in (SIMULATOR, REPLAY) or is_built_in_phone(store.home, bench):
        Hold(store.home, bench).set()
        detail = "not a real device; a run stops before its next action"
        if bench not in (SIMULATOR, REPLAY):
            detail = "left to the person at the bench"
        return [Stopped(device, True, detail) for device in ("pump", "heater", "stirrer")]
    if is_remote(store.home, bench):
        return remote.stop(store, bench)
    return stop_benches(store.home, bench)[bench]


def reset(store: Store, bench: str) -> None:
    if is_remote(store.home, bench):
        remote.reset(store, bench)
    elif is_held(store, bench):
        reset_bench(store.home, bench)


def is_held(store: Store, bench: str) -> bool:
    if is_remote(store.home, bench):
        return remote.is_held(store, bench)
    return Hold(store.home, bench).is_set


def refuse_if_held(store: Store, bench: str) -> None:
    if is_held(store, bench):
        raise Busy(Hold(store.home, bench).message)
