"""Has a backend judge labelled photographs, and says what would make its scores flatter."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from solscreen.errors import BadInput
from solscreen.titration.status import Source
from solscreen.vision.backend import AnyBackend, PairBackend
from solscreen.vision.datasets import UNGROUPED, DataSet, require_pairs
from solscreen.vision.examples import Example, fingerprint
from solscreen.vision.judging import judge_image
from solscreen.vision.progress import with_progress
from solscreen.vision.registry import load_backend, load_trainer
from solscreen.vision.scores import Judged


def judge_examples(backend: AnyBackend, examples: Sequence[Example]) -> list[Judged]:
    """The backend gets pixels only, as in a run: no box, name or label."""
    paired = isinstance(backend, PairBackend)
    if paired:
        require_pairs(examples, backend.model.backend)
    data = backend.model.card.get("data")
    fitted = set(data.get("images", ())) if isinstance(data, Mapping) else set()
    judged = []
    for example in with_progress(examples, "Judging"):
        checked = example.checked.read_bytes() if paired and example.checked else None
        verdict = judge_image(backend, example.image.read_bytes(), checked)
        judged.append(Judged(example, verdict, fingerprint(example.image) in fitted))
    return judged


def cross_validate(
    backend: str,
    examples: Sequence[Example],
    folds: Sequence[Sequence[int]],
    *,
    seed: int,
    options: Mapping[str, str],
) -> Iterator[list[Judged]]:
    """For each fold in turn, its photographs as judged by a model fitted on all the others."""
    splits = [split(examples, fold) for fold in folds]
    for fitting, held in splits:
        if not has_both_classes(fitting):
            groups = ", ".join(sorted({example.group for example in held}))
            raise BadInput(
                f"With {groups} held out, only one class is left to train on. Each class needs "
                "photographs in at least two groups."
            )
    train = load_trainer(backend)
    for fitting, held in splits:
        with TemporaryDirectory(prefix="solscreen-") as folder:
            train(fitting, Path(folder), seed=seed, options=options)
            yield judge_examples(load_backend(backend, Path(folder)), held)


def split(examples: Sequence[Example], fold: Sequence[int]) -> tuple[list[Example], list[Example]]:
    """Those to fit on, and those held out."""
    held = set(fold)
    fitting = [example for index, example in enumerate(examples) if index not in held]
    return fitting, [examples[index] for index in fold]


def has_both_classes(examples: Sequence[Example]) -> bool:
    return len({example.label == "dissolved" for example in examples}) == 2


def unseen(judged: Sequence[Judged]) -> list[Judged]:
    """The groups of which the model was fitted on no photograph."""
    seen = {one.example.group for one in judged if one.fitted_on}
    return [one for one in judged if one.example.group not in seen]


def caveats(data: DataSet, judged: Sequence[Judged]) -> Iterator[str]:
    """Each reason not to take the scores of these photographs at face value."""
    examples = [one.example for one in judged]
    of_all = f"of the {len(judged)} photographs scored"
    if data.source is Source.SIMULATED:
        yield "The photographs are SIMULATED, and say nothing about a real rig."
    if data.source is Source.REPLAYED:
        yield "The photographs come from REPLAYED runs."
    if fitted := sum(one.fitted_on for one in judged):
        yield (
            f"The model was FITTED ON THE SAME IMAGES: {fitted} {of_all}. These scores do not "
            "show how it does on new photographs."
        )
    if loose := sum(example.group.startswith(UNGROUPED) for example in examples):
        yield (
            f"{loose} {of_all} have no group, so each counts as its own. If some show the same "
            "vial or day, splits flatter the scores and the intervals are too narrow. Add a group "
            "column, or a subfolder for each group."
        )
    if guessed := sum(example.image in data.model_labelled for example in examples):
        yield (
            f"{guessed} {of_all} are model-labelled: a score on them is agreement with the model "
            "that judged the run. `solscreen correct` records a person's label."
        )
    if examples and not has_both_classes(examples):
        yield "The photographs scored are of one class, so errors on the other are not measured."
