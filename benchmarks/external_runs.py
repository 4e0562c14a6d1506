"""What open runs of the bench `external` cost the real `serve`. Linux only.

    python -m benchmarks.external_runs [--postgres]

Each open run has had its dry vial judged by the default backend, and has been dosed once. Beside
them, one whole titration is timed: each report of a dose or a stir, then a status read of that run.
It uses the scripted eye, since no backend has a part in either. `--postgres` makes a database on
the server at SOLSCREEN_TEST_POSTGRES.
"""

from contextlib import nullcontext
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import typer

from benchmarks.processes import memory_mb
from solscreen.bench.simulator.vial import Sample, Vial
from tests.server.lab import Lab, processes_of, until
from tests.server.robot import Robot
from tests.support.postgres import new_database

COUNTS = (24, 240)


def main(postgres: bool = False) -> None:
    shown = {
        "sample": Vial(Sample(50, 30)).photograph(),
        "blank": Vial(Sample(0, 30), liquid_ml=3).photograph(),
        "solid": Vial(Sample(2, 0.001), liquid_ml=3).photograph(),
    }
    with (
        new_database() if postgres else nullcontext() as url,
        TemporaryDirectory() as folder,
        Lab(Path(folder), {}, **({"SOLSCREEN_DATABASE_URL": url} if url else {})) as lab,
    ):
        lab.serve()
        http = lab.enter_context(httpx.Client(base_url=lab.url, headers=lab.http.headers))
        http.timeout = lab.http.timeout
        print("open runs  memory MB  status ms  report ms  ratio")
        opened = 0
        for count in COUNTS:
            for _ in range(count - opened):
                robot = Robot(http, backend="default", simulated=True)
                robot.photograph = shown.get
                robot.until("stir")
            opened = count
            until(lambda last=robot: last.run()["prefect_flow_run_id"])  # Prefect has caught up.
            status_ms, report_ms = _time_a_titration(http)
            total_mb = sum(map(memory_mb, processes_of(lab.home)))
            times = f"{status_ms:>11.1f}{report_ms:>11.1f}{report_ms / status_ms:>7.1f}"
            print(f"{count:>9}{total_mb:>11.0f}{times}", flush=True)


def _time_a_titration(http: httpx.Client) -> tuple[float, float]:
    robot, reads, reports = Robot(http, mg_ml=20, step_percent=None), [], []
    action = robot.next()
    while action["action"] != "finish":
        form = robot.do(action)
        answer = robot.send(action, form).raise_for_status()
        if "image" not in form:
            reports.append(answer.elapsed.total_seconds())
            reads.append(http.get(robot.url).raise_for_status().elapsed.total_seconds())
        action = answer.json()
    return 1000 * median(reads), 1000 * median(reports)


if __name__ == "__main__":
    typer.run(main)
