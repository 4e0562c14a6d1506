"""The memory of `serve`, its worker and Prefect, with a full simulated rack under way.

    python -m benchmarks.rack_memory [--looks 3]

The default backend judges rendered photographs. It stops once every vial has had so many looks.
Linux only.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from benchmarks.processes import cpu_s, memory_mb
from solscreen.bench.config import SIMULATED_STATIONS, SIMULATOR_RACK
from tests.server.lab import Lab, processes_of


def main(looks: int = 3) -> None:
    sample = {"solute": "caffeine", "solvent": "ethanol", "mass_mg": 80, "bench": SIMULATOR_RACK}
    with TemporaryDirectory() as folder, Lab(Path(folder), {}) as lab:
        lab.serve()
        ids = [lab.submit(sample | {"seed": seed}) for seed in range(SIMULATED_STATIONS)]
        for run_id in ids:
            while len(lab.http.get(f"/v1/titrations/{run_id}/frames").json()) < looks:
                assert (run := lab.run(run_id))["status"] in ("queued", "running"), run["message"]
                time.sleep(2)
        running = sum(lab.run(run_id)["status"] == "running" for run_id in ids)
        print(f"{running} runs are under way.\n{'MB now':>8}{'at most':>9}{'CPU s':>7}")
        used = {
            f"{pid} " + " ".join(command.split("\0")[1:4])[-60:]: (
                memory_mb(pid),
                memory_mb(pid, "VmHWM"),
                cpu_s(pid),
            )
            for pid, command in processes_of(lab.home).items()
        }
        used["all"] = tuple(map(sum, zip(*used.values(), strict=True)))
        for name, (now, most, seconds) in used.items():
            print(f"{now:>8.0f}{most:>9.0f}{seconds:>7.0f}  {name}")


if __name__ == "__main__":
    typer.run(main)
