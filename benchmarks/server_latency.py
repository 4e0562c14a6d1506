"""Status reads and the emergency stop through the real `serve`, idle and while a titration runs.

    python -m benchmarks.server_latency

The bench is emulated, and unless --no-load is given, the simulator runs the default backend too.
Idle and busy rounds alternate, so that other load on the machine falls on both alike.
"""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from tests.server.lab import REPLAYED, Lab, Rig, sample, until


def main(rounds: int = 5, reads: int = 30, load: bool = True) -> None:
    times: dict[tuple[str, str], list[float]] = defaultdict(list)
    with TemporaryDirectory() as folder, Rig() as rig, Lab(Path(folder), {"robot": rig}) as lab:
        lab.fill()
        lab.serve()
        done = lab.post(f"titrations/{lab.submit(REPLAYED)}/cancel")["id"]

        def measure(state: str, run_id: str) -> None:
            for _ in range(reads):
                times["status read", state].append(_timed(lambda: lab.run(run_id)))
                time.sleep(0.02)
            arrivals: list[float] = []
            rig.pump.on_command = lambda _: arrivals.append(time.perf_counter())
            start = time.perf_counter()
            assert lab.post("benches/robot/stop")["confirmed"] and rig.safe
            times["stop, all confirmed", state].append(time.perf_counter() - start)
            times["stop reaches the pump", state].append(arrivals[0] - start)
            lab.post("benches/robot/reset")

        for _ in range(rounds):
            time.sleep(3)
            measure("idle", done)
            rig.fresh_vial()
            requests = [sample(protocol="endless"), *([sample(bench="simulator")] if load else [])]
            running = [lab.submit(request) for request in requests]
            until(lambda ids=running: all(lab.run(each)["steps"] for each in ids))
            measure("busy", running[0])
            for run_id in running:
                lab.post(f"titrations/{run_id}/cancel")
                lab.flow_run(lab.reaches(run_id, "cancelled"), "Cancelled")

    print(f"{'median ms':<24}{'idle':>8}{'busy':>8}{'ratio':>8}{'worst busy':>12}")
    for name in dict.fromkeys(name for name, _ in times):
        idle, busy = (1000 * median(times[name, state]) for state in ("idle", "busy"))
        worst = 1000 * max(times[name, "busy"])
        print(f"{name:<24}{idle:>8.0f}{busy:>8.0f}{busy / idle:>8.1f}{worst:>12.0f}")


def _timed(call: Callable[[], object]) -> float:
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


if __name__ == "__main__":
    typer.run(main)
