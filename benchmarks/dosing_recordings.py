"""Sets the dosing model against real titrations.

python benchmarks/dosing_recordings.py DATA/recordings.csv [MODELS]

After each photograph before the labelled end point, it asks which volume would be dosed next, by
pump and by pipette, and which volume is proved too little. MODELS holds one model folder for each
group, as `vision_real.py` leaves them; without it, the shipped model judges photographs that
it was fitted on.
"""

from pathlib import Path
from typing import Annotated

import typer
from dosing_bench import BY_PIPETTE

from solscreen.bench.replay import read_recording
from solscreen.tables import read_table
from solscreen.titration.dosing import next_dose_ml
from solscreen.titration.evidence import Outcome
from solscreen.titration.history import Observation, OperatorReply, Step
from solscreen.titration.observations import belief_of
from solscreen.titration.protocol import TitrationSettings
from solscreen.titration.questions import NO, YES, Topic
from solscreen.titration.result import find_end_point
from solscreen.titration.verdict import State
from solscreen.vision.judging import judge_image
from solscreen.vision.registry import load_backend

MASSES_MG = (100.0, 400.0)
"""The recordings' masses are not known."""
FIRST_WAIT_S = 140.0
"""Nor is the wait before their first photographs."""
PUMP, PIPETTE = TitrationSettings(first_ml=0.8), TitrationSettings(first_ml=0.8, **BY_PIPETTE)


def main(table: Path, models: Annotated[Path | None, typer.Argument()] = None) -> None:
    passes, bounds, replays = [], [], []
    for row in read_table(table, required=["recording", "group", "first_clear_ml"]):
        if not row["first_clear_ml"]:
            continue
        label_ml = row.number("first_clear_ml")
        backend = load_backend("default", models and models / row["group"])
        recording = read_recording(table.parent / "recordings" / row["recording"])
        steps = []
        for recorded, image in zip(recording.steps, recording.images, strict=True):
            seen = judge_image(backend, image.read_bytes())
            sight = Observation(
                seen.state, recorded.hold_s or FIRST_WAIT_S, seen.solid, seen.reason
            )
            steps.append(Step(0, recorded.volume_ml, sights=[sight]))
        replay = find_end_point(TitrationSettings(recording=recording.steps), MASSES_MG[0], steps)
        solid, clear = replay.last_solid, replay.first_clear
        if (solid and solid.volume_ml >= label_ml) or (clear and clear.volume_ml < label_ml):
            replays.append(row["recording"])

        said = []
        for count, step in enumerate((s for s in steps if s.volume_ml <= label_ml), 1):
            ml, so_far = step.volume_ml, steps[:count]
            if ml == label_ml or step.sights[0].state is not State.UNDISSOLVED:
                # The label stands in for the chemist's word.
                step.answers.append(
                    OperatorReply(Topic.END_POINT, YES if ml == label_ml else NO, 1)
                )
            for mass_mg in MASSES_MG:
                bounds.append(belief_of(PIPETTE, mass_mg, so_far).too_little_ml / label_ml)
            if ml < label_ml:
                doses = [
                    max(next_dose_ml(each, mg, so_far, Outcome.SOLID) for mg in MASSES_MG)
                    for each in (PUMP, PIPETTE)
                ]
                passes += [(ml + dose) / label_ml - 1 for dose in doses]
                said.append(f"{ml:g}: {ml + doses[0]:.2f} / {ml + doses[1]:.2f}")
        print(f"{row['recording']} clears at {label_ml:g}.  " + "   ".join(said))
    print("Each is the volume so far: the next by pump / by pipette, in mL.")
    print(f"Of {len(passes)} steps, the furthest ends {max(passes):+.0%} from the labelled end.")
    print(f"The model proves at most {max(bounds):.0%} of a labelled volume too little.")
    print(f"Replays that contradict their label: {', '.join(replays) or 'none'}.")


if __name__ == "__main__":
    typer.run(main)
