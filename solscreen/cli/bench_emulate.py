"""`bench emulate`."""

import json
import math
import time
from contextlib import suppress
from enum import StrEnum
from functools import partial
from typing import Annotated

import typer

from solscreen.cli.output import AsJson
from solscreen.errors import BadInput


class PumpKind(StrEnum):
    ne1000 = "ne1000"
    cavro = "cavro"


def emulate(
    bench: Annotated[str, typer.Option(help="What to call the emulated bench.")] = "emulated",
    pump: Annotated[PumpKind, typer.Option(help="Which pump to emulate.")] = PumpKind.ne1000,
    solvent: Annotated[
        list[str] | None, typer.Option(help="On the pump; by default ethanol. Up to 4 on a Cavro.")
    ] = None,
    solubility_mg_ml: Annotated[
        float | None,
        typer.Option(min=1e-9, max=1e5, help="The truth at 25 °C; by default a published value."),
    ] = None,
    speed: Annotated[
        float, typer.Option(min=1, max=1000, help="How much faster than real time.")
    ] = 100,
    backend: Annotated[str, typer.Option(help="What judges the photographs.")] = "default",
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="Varies the scene and solid.")] = 0,
    evaporation_ml_h: Annotated[
        float, typer.Option(min=0, max=1000, help="Opens each vial, to lose this much.")
    ] = 0,
    as_json: AsJson = False,
) -> None:
    """Serve emulated instruments as a bench in solscreen.toml, until Ctrl-C."""
    solvents = [name.strip() for name in solvent or ["ethanol"]]
    if not all(solvents) or math.isnan(speed + evaporation_ml_h + (solubility_mg_ml or 0)):
        raise BadInput("--solvent needs a name, and each amount and --speed a number.")
    from solscreen.cli.terminal import interrupt_on_signals
    from solscreen.home import Home
    from solscreen.runs.upkeep.rehearsal import Rehearsal
    from solscreen_db.store import Store

    home, tell = Home(), partial(typer.echo, err=True)
    rehearsal = Rehearsal(Store(home), bench, solubility_mg_ml, seed, tell, evaporation_ml_h)
    interrupt_on_signals()
    with suppress(KeyboardInterrupt), rehearsal.serving(pump.value, solvents, speed, backend):
        tell(
            f"The bench {bench} is in {home.config_file} until you press Ctrl-C. Its runs are "
            f"marked simulated, and go {speed:g} times faster than real ones. In another terminal:"
            f"\n\n  solscreen bench check --bench {bench}\n  solscreen run-titration --bench "
            f'{bench} --solute caffeine --solvent "{solvents[0]}" --mass-mg 20\n'
        )
        if as_json:
            print(json.dumps({"bench": bench, "path": str(home.config_file)}), flush=True)
        while True:
            time.sleep(0.5)
            rehearsal.tend()
