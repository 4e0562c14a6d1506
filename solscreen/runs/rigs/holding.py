"""The emergency stop as a server sees it: the bench may be here, elsewhere, or simulated."""

from dataclasses import replace

from solscreen.bench.bench import Stopped
from solscreen.bench.server_settings import is_remote
from solscreen.runs.halt import EmergencyStop
from solscreen.runs.rigs import remote
from solscreen.runs.rigs.stopping import reset_bench, stop_benches
from solscreen_db.locks import Busy
from solscreen_db.store import Store


def stop(store: Store, bench: str, *, only_here: bool = False) -> list[Stopped]:
    """The bench's own devices, and then those of each bench that shares one."""
    return [
        device if name == bench else replace(device, device=f"{device.device} of {name}")
        for name, devices in stop_benches(store.home, bench, only_here=only_here).items()
        for device in devices
    ]


def reset(store: Store, bench: str) -> None:
    if is_remote(store.home, bench):
        remote.reset(store, bench)
    else:
        reset_bench(store.home, bench)


def is_held(store: Store, bench: str) -> bool:
    if is_remote(store.home, bench):
        return remote.is_held(store, bench)
    return EmergencyStop(store.home, bench).is_set


def refuse_if_held(store: Store, bench: str) -> None:
    if is_held(store, bench):
        raise Busy(EmergencyStop(store.home, bench).message)
