"""A SIMULATED titration: PyLabRobot's simulated liquid handler doses, and solscreen decides.

    SOLSCREEN_TOKEN=... python pylabrobot_titration.py http://127.0.0.1:8000

A rendered vial stands in for your stirrer and camera.
"""

import asyncio
import sys

from pylabrobot import resources
from pylabrobot.liquid_handling import LiquidHandler
from pylabrobot.liquid_handling.backends import LiquidHandlerChatterboxBackend

from solscreen.bench.simulator.vial import Sample, Vial
from solscreen.client import Solscreen

TIP_UL = 1000
vial = Vial(Sample(mass_mg=50, solubility_mg_ml=30))
shown = {
    "sample": vial,
    "blank": Vial(Sample(0, 30), liquid_ml=3),
    "solid": Vial(Sample(2, 0.001), liquid_ml=3),
}


async def main(lab: Solscreen) -> None:
    resources.set_volume_tracking(True)
    deck = resources.STARLetDeck()
    tips = resources.hamilton_96_tiprack_1000uL_filter("tips")
    supply = resources.Trough("ethanol", 40, 80, 40, max_volume=100_000, material_z_thickness=1)
    tube = resources.Tube("vial", 28, 28, 57, max_volume=20_000, material_z_thickness=1)
    for rails, labware in ((1, tips), (10, supply), (15, tube)):
        deck.assign_child_resource(labware, rails=rails)
    supply.tracker.set_volume(100_000)
    handler = LiquidHandler(LiquidHandlerChatterboxBackend(), deck)
    await handler.setup()
    await handler.pick_up_tips(tips["A1"])

    run = lab.submit("caffeine", "ethanol", 50, bench="external", simulated=True, step_percent=50)
    action = lab.next(run["id"])
    try:
        while action["action"] != "finish":
            match action["action"]:
                case "dose":
                    before_ul = tube.tracker.get_used_volume()
                    for left_ul in range(round(1000 * action["ml"]), 0, -TIP_UL):
                        await handler.aspirate([supply], [min(left_ul, TIP_UL)])
                        await handler.dispense([tube], [min(left_ul, TIP_UL)])
                    done = {"ml": (tube.tracker.get_used_volume() - before_ul) / 1000}
                    vial.add(done["ml"])
                case "stir":
                    vial.advance(action["seconds"], stirring=True)
                    vial.advance(action["settle_s"], stirring=False)
                    done = {"seconds": action["seconds"]}
                case "photograph":
                    take = shown[action["of"]].photograph
                    done = {"image": [take() for _ in range(action["frames"])]}
                case "ask":
                    print(action["text"])  # On a real robot, have a person answer.
                    done = {"answer": action["choices"][0]}
                case other:
                    raise NotImplementedError(other)
            action = lab.report(run["id"], action["number"], **done)
    finally:  # solscreen cannot stop your hardware.
        await handler.stop()
    run = lab.get(run["id"])
    print(f"Run {run['id']} ({run['source']}): {run['low_mg_ml']} to {run['high_mg_ml']} mg/mL")
    print(f"The handler dispensed {tube.tracker.get_used_volume():g} uL.")


asyncio.run(main(Solscreen(*sys.argv[1:])))
