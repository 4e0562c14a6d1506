"""`bench find-stations`."""

from pathlib import Path
from typing import Annotated

import typer

from solscreen.cli.output import AsJson, print_json
from solscreen.cli.titrate import BackendName, BenchName
from solscreen.errors import BadInput, SolscreenError


def find_stations(
    photograph: Annotated[
        Path | None,
        typer.Argument(help="From the bench's camera, at full size. By default it takes one."),
    ] = None,
    bench: BenchName = None,
    backend: BackendName = None,
    as_json: AsJson = False,
) -> None:
    """With a vial in every station of a rack, find them in the picture and save `stations`."""
    from solscreen.bench.config import load_config
    from solscreen.bench.config_edit import set_bench_key
    from solscreen.cli.classify_inputs import read_file
    from solscreen.home import Home
    from solscreen.runs.execution.frame_judge import FrameJudge
    from solscreen.runs.upkeep import stations
    from solscreen.runs.upkeep.at_bench import at_bench
    from solscreen.vision.registry import load_backend
    from solscreen_db.store import Store

    home = Home()
    config = load_config(home.config_file).bench(bench)
    with at_bench(home, config) as devices:  # Also so that no run has its stations moved.
        data = read_file(photograph) if photograph else devices.camera.capture()
        eye = FrameJudge(Store(home), load_backend(backend or "default", None))
        regions = stations.find_stations(eye, f"the rack of {config.name}", data)
        picture = stations.save_numbered(home.bench_dir(config.name), data, regions)
        if not regions or (config.places and len(config.places) != len(regions)):
            reached = f" for {len(config.places)} stations" if config.places else ""
            raise SolscreenError(
                f"Found {len(regions)} vials{reached}, so nothing was saved. Stand one in every "
                f"station, and no other glass in view. See {picture}"
            )
        try:
            set_bench_key(home.config_file, config.name, ["stations"], [*map(list, regions)])
        except BadInput as error:
            raise BadInput(f"Found {len(regions)} vials, but saved nothing. {error}") from None
    if as_json:
        print_json({"bench": config.name, "stations": regions, "picture": str(picture)})
        return
    print(
        f"Saved {len(regions)} stations in {home.config_file}.\nLook at {picture}: each frame "
        "should hold one whole vial, numbered in the order in which the pump reaches them.\n"
        f"Then run `solscreen bench check --bench {config.name}`, which tests that order."
    )
