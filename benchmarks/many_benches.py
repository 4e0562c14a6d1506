"""Ten emulated benches at once through the real `serve`: where the CPU and the memory go.

    python -m benchmarks.many_benches [--benches 10] [--postgres postgresql://user@host/postgres]

Each bench has emulated instruments behind the real drivers, and the tests' scripted eye. Waits pass
400 times faster than real ones, except where every bench only stirs. Linux only.
"""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import typer

from benchmarks.processes import children, cpu_s, memory_mb
from tests.server.lab import Lab, Rig, holds_the_truth, sample, until
from tests.support.postgres import new_database

_STIRRING_S = 20


def main(benches: int = 10, postgres: str = "") -> None:
    os.environ["SOLSCREEN_TEST_POSTGRES"] = postgres
    with ExitStack() as stack:
        rigs = {f"robot-{number}": stack.enter_context(Rig()) for number in range(benches)}
        folder = Path(stack.enter_context(TemporaryDirectory()))
        env = {"SOLSCREEN_DATABASE_URL": stack.enter_context(new_database())} if postgres else {}
        lab = stack.enter_context(Lab(folder, rigs, **env))
        lab.fill()
        lab.serve()
        [prefect] = children(lab.server.pid)
        one, many = (_titrate(lab, prefect, list(rigs)[:count]) for count in (1, benches))
        print(f"{'A short titration':<36}{'1 bench':>10}{f'{benches} at once':>12}{'ratio':>8}")
        for name in one:
            print(f"{name:<36}{one[name]:>10.1f}{many[name]:>12.1f}{many[name] / one[name]:>8.1f}")
        print(f"\nAll {benches} stirring")
        for name, figure in _stir(lab, prefect).items():
            print(f"{name:<36}{figure:>10.1f}")


def _titrate(lab: Lab, prefect: int, benches: list[str]) -> dict[str, float]:
    for bench in benches:
        lab.rigs[bench].fresh_vial()
    start, before = time.perf_counter(), _cpu_s(lab, prefect)
    ids = {bench: lab.submit(sample(bench=bench)) for bench in benches}
    for bench, run_id in ids.items():
        run = lab.reaches(run_id, "completed")
        assert holds_the_truth(run) and lab.rigs[bench].gave_exactly(run) and lab.rigs[bench].safe
    until(lambda: children(lab.server.pid) == [prefect])
    wall_s = time.perf_counter() - start
    used = {name: now - before[name] for name, now in _cpu_s(lab, prefect).items()}
    return {
        "wall s": wall_s,
        "cores busy": sum(used.values()) / wall_s,
        **{f"CPU s a run, {name}": seconds / len(benches) for name, seconds in used.items()},
    }


def _stir(lab: Lab, prefect: int) -> dict[str, float]:
    """What a real bench does for most of a run."""
    for rig in lab.rigs.values():
        rig.fresh_vial()
    ids = [lab.submit(sample(bench=bench, protocol="endless")) for bench in lab.rigs]
    until(lambda: all(rig.pump.delivered_ml and rig.hotplate.stirring for rig in lab.rigs.values()))
    time.sleep(3)
    before = _cpu_s(lab, prefect)
    time.sleep(_STIRRING_S)
    figures = {
        f"% of a core a bench, {name}": 100 * (now - before[name]) / _STIRRING_S / len(ids)
        for name, now in _cpu_s(lab, prefect).items()
    }
    jobs = set(children(lab.server.pid)) - {prefect}
    figures["MB, serve"], figures["MB, Prefect"] = memory_mb(lab.server.pid), memory_mb(prefect)
    figures["MB a run"] = median(map(memory_mb, jobs))
    figures["status read, median ms"] = median(_ms(lambda i=i: lab.run(i)) for i in ids * 3)
    figures["stop reaches the pump, median ms"] = median(_stop_ms(lab, name) for name in lab.rigs)
    return figures


def _stop_ms(lab: Lab, bench: str) -> float:
    arrivals: list[float] = []
    lab.rigs[bench].pump.on_command = lambda _: arrivals.append(time.perf_counter())
    start = time.perf_counter()
    assert lab.post(f"benches/{bench}/stop")["confirmed"] and lab.rigs[bench].safe
    return 1000 * (arrivals[0] - start)


def _cpu_s(lab: Lab, prefect: int) -> dict[str, float]:
    serve = lab.server.pid
    living = sum(cpu_s(job) for job in children(serve) if job != prefect)
    return {
        "runs": living + cpu_s(serve, of_ended_children=True),
        "serve": cpu_s(serve),
        "Prefect": cpu_s(prefect),
        "emulators": time.process_time(),
    }


def _ms(call) -> float:
    start = time.perf_counter()
    call()
    return 1000 * (time.perf_counter() - start)


if __name__ == "__main__":
    typer.run(main)
