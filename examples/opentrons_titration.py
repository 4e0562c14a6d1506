"""A SIMULATED titration: Opentrons' simulator of a Flex doses, and solscreen decides.

    SOLSCREEN_TOKEN=... python opentrons_titration.py http://127.0.0.1:8000

A rendered vial stands in for your stirrer and camera.
"""

import sys

from opentrons import simulate

from solscreen.bench.simulator.vial import Sample, Vial
from solscreen.client import Solscreen

TIP_UL = 1000
vial = Vial(Sample(mass_mg=50, solubility_mg_ml=30))
shown = {
    "sample": vial,
    "blank": Vial(Sample(0, 30), liquid_ml=3),
    "solid": Vial(Sample(2, 0.001), liquid_ml=3),
}

robot = simulate.get_protocol_api("2.24", robot_type="Flex")
robot.load_trash_bin("A3")
tips = robot.load_labware("opentrons_flex_96_tiprack_1000ul", "C1")
rack = robot.load_labware("opentrons_6_tuberack_falcon_50ml_conical", "D1")
supply, tube = rack["A1"], rack["A2"]
rack.load_liquid([supply], 40_000, robot.define_liquid("ethanol"))
rack.load_empty([tube])
pipette = robot.load_instrument("flex_1channel_1000", "left", tip_racks=[tips])


def dose(ml: float) -> float:
    """Returns the mL that the robot says went in."""
    before_ul = tube.current_liquid_volume()
    for left_ul in range(round(1000 * ml), 0, -TIP_UL):
        pipette.aspirate(min(left_ul, TIP_UL), supply)
        pipette.dispense(location=tube.top(-5))
    return (tube.current_liquid_volume() - before_ul) / 1000


lab = Solscreen(*sys.argv[1:])
run = lab.submit("caffeine", "ethanol", 50, bench="external", simulated=True, step_percent=50)
action = lab.next(run["id"])
pipette.pick_up_tip()
try:
    while action["action"] != "finish":
        match action["action"]:
            case "dose":
                done = {"ml": dose(action["ml"])}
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
    pipette.drop_tip()
run = lab.get(run["id"])
print(f"Run {run['id']} ({run['source']}): {run['low_mg_ml']} to {run['high_mg_ml']} mg/mL")
print(f"The robot dispensed {tube.current_liquid_volume():g} uL.")
