"""Trains any backend, scores it on groups that it has not seen, and records both on its card."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from solscreen.errors import BadInput
from solscreen.files import write_atomically
from solscreen.vision.datasets import DataSet, require_both_classes
from solscreen.vision.evaluation import caveats, has_both_classes, judge_examples, split
from solscreen.vision.examples import Example, data_record
from solscreen.vision.folds import group_folds, independent_groups
from solscreen.vision.model_folder import CARD, write_card
from solscreen.vision.registry import load_backend, load_trainer
from solscreen.vision.scores import Judged, score, score_each

HoldOut = Literal["keep", "refit", "none"]
"""Save the model that was scored; or then fit again on everything; or score nothing."""

_PARTS = 5
_FIT_FOR_USE = 0.75


@dataclass(frozen=True)
class Trained:
    fitted_on: str
    """In words, which photographs the saved model has seen."""
    held_out: list[Judged]
    warnings: list[str]


def train_model(
    backend: str,
    data: DataSet,
    folder: Path,
    *,
    seed: int,
    options: Mapping[str, str],
    hold_out: HoldOut = "keep",
) -> Trained:
    require_both_classes(data.examples)
    train = load_trainer(backend)
    fold = [] if hold_out == "none" else held_out_fold(data.examples, seed)
    fitting, held = split(data.examples, fold)
    train(fitting, folder, seed=seed, options=options)
    judged = judge_examples(load_backend(backend, folder), held) if held else []
    fitted_on = f"all {len(data.examples)} photographs of {data.origin}"
    if held and hold_out == "refit":
        fitted_on += f"; the scores are those of an earlier fit, without {len(held)} of them"
        fitting = data.examples
        train(fitting, folder, seed=seed, options=options)
    elif held:
        fitted_on = (
            f"{len(fitting)} of the {len(data.examples)} photographs of {data.origin}; the other "
            f"{len(held)} were held out to score it"
        )
    warnings = list(caveats(data, judged))
    if (right := sum(one.right for one in judged)) < _FIT_FOR_USE * len(judged):
        warnings.append(
            f"The model got only {right} of the {len(judged)} held-out photographs right. Add "
            "photographs or try another backend before you rely on it."
        )
    if not held and hold_out != "none":
        warnings.append(
            "No group could be held out with both classes left to train on, so the model has no "
            "score. Add photographs of other days or vials."
        )
    trained = Trained(fitted_on, judged, warnings)
    card = json.loads((folder / CARD).read_bytes())
    card.setdefault("data", data_record(fitting))
    card["provenance"] = {
        "fitted_on": fitted_on,
        "source": data.source,
        "model_labelled": sum(example.image in data.model_labelled for example in fitting),
        "seed": seed,
        "options": dict(options),
        "warnings": warnings,
    }
    card["held_out_scores"] = _card_scores(judged) if judged else None
    write_card(folder, card)
    return trained


def held_out_fold(examples: Sequence[Example], seed: int) -> list[int]:
    """About a fifth, chosen by labels and rigs alone. Empty if none can be spared."""
    if len(independent_groups(examples)) < 2:
        return []

    def merit(fold: list[int]) -> tuple[bool, bool, int, int]:
        fitting, held = split(examples, fold)
        return (
            len(held) <= len(fitting),
            has_both_classes(held),
            len({(example.rig, example.label) for example in fitting}),
            len({(example.rig, example.label == "dissolved") for example in held}),
        )

    folds = group_folds(examples, _PARTS, seed)
    spare = [fold for fold in folds if has_both_classes(split(examples, fold)[0])]
    return max(spare, key=merit, default=[])


@contextmanager
def draft_of(out: Path, *, overwrite: bool) -> Iterator[Path]:
    """A scratch folder, whose files go to `out` only if the block ends well. Deletes nothing."""
    if (out / CARD).is_file():
        if not overwrite:
            raise BadInput(f"{out} already holds a model. Give another --out, or --overwrite.")
    elif out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise BadInput(f"{out} exists and is not a model folder. Give a new or empty folder.")
    try:  # Beside `out`, so that a place that cannot be written is refused before the work.
        out.resolve().parent.mkdir(parents=True, exist_ok=True)
        scratch = TemporaryDirectory(prefix=".solscreen-", dir=out.resolve().parent)
    except OSError as error:
        raise BadInput(f"Cannot write a model to {out}: {error.strerror}.") from error
    with scratch as folder:
        yield Path(folder)
        for file in filter(Path.is_file, Path(folder).rglob("*")):
            write_atomically(out / file.relative_to(folder), file.read_bytes())


def _card_scores(judged: Sequence[Judged]) -> dict[str, object]:
    brief = ("count", "accuracy", "false_dissolved")
    by_group = score_each(judged, lambda example: example.group)
    return asdict(score(judged)) | {
        "by_group": {
            group: {name: getattr(scores, name) for name in brief}
            for group, scores in by_group.items()
        }
    }
