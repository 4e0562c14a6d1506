"""`solscreen train --backend assnet`."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from solscreen.validation import validated
from solscreen.vision.assnet.classifier import CLASSES
from solscreen.vision.assnet.features import NAMES
from solscreen.vision.assnet.fitting import EPOCHS, Method, fit
from solscreen.vision.assnet.measuring import TABLE_PAIRS, flask_of, measure, rendered
from solscreen.vision.datasets import require_both_classes
from solscreen.vision.examples import Example, data_record
from solscreen.vision.model_folder import write_model
from solscreen.vision.progress import with_progress


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid")

    classifier: Method = "network"
    rendered: int = Field(TABLE_PAIRS, ge=0, le=100_000)
    epochs: int = Field(EPOCHS, ge=1, le=100_000)


def train(examples: Sequence[Example], out: Path, *, seed: int, options: Mapping[str, str]) -> None:
    chosen = validated(Options, options, name_of="Option {}".format)
    require_both_classes(examples)
    real = [
        measure(flask_of(example), example.label, real=True)
        for example in with_progress(examples, "Measuring flasks")
    ]
    added = rendered(chosen.rendered)
    classifier = fit(real + added, chosen.classifier, seed=seed, epochs=chosen.epochs)
    card = {
        "method": "ASSNet",
        "features": NAMES,
        "classes": CLASSES,
        "seed": seed,
        "options": chosen.model_dump(),
        "rendered_pairs": len(added),
        "data": data_record(examples),
    }
    write_model(out, "assnet", classifier.to_bytes(), card)
