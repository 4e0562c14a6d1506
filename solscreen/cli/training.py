"""`train` and `evaluate`."""

import sys
from contextlib import redirect_stdout
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from solscreen.cli.calibrate import calibrate
from solscreen.cli.corrections import correct, rejudge
from solscreen.cli.data_source import AllRuns, Count, Data, Runs, Simulated, labelled_data
from solscreen.cli.output import AsJson, print_json
from solscreen.cli.titrate import ModelPath
from solscreen.errors import BadInput
from solscreen.vision.registry import find_trainer

if TYPE_CHECKING:
    from solscreen.vision.datasets import DataSet
    from solscreen.vision.scores import Judged

Backend = Annotated[str, typer.Option(help="default, assnet, solis, brightness, or a plug-in.")]
Seed = Annotated[int, typer.Option(min=0, max=10**6, help="Fixes the split and the training.")]
Options = Annotated[
    list[str] | None,
    typer.Option("--option", metavar="KEY=VALUE", help="For the backend's trainer; repeatable."),
]


def train(
    out: Annotated[Path, typer.Option(help="A new folder for the model.")],
    data: Data = None,
    backend: Backend = "default",
    runs: Runs = False,
    all_runs: AllRuns = False,
    simulated: Simulated = False,
    count: Count = None,
    seed: Seed = 0,
    option: Options = None,
    hold_out: Annotated[
        bool, typer.Option(help="Keep about a fifth of the photographs aside, to score the model.")
    ] = True,
    refit: Annotated[
        bool, typer.Option("--refit", help="After scoring, fit again on every photograph.")
    ] = False,
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace a model that is in --out.")
    ] = False,
) -> None:
    """Fit a backend to labelled photographs, and score it on groups that it has not seen."""
    find_trainer(backend)
    options = _options(option)
    if refit and not hold_out:
        raise BadInput("With --no-hold-out every photograph is fitted on already: drop --refit.")
    from solscreen.cli.score_text import data_in_words, scores_in_words, warn
    from solscreen.vision.scores import score, score_each
    from solscreen.vision.training import draft_of, train_model

    with (
        draft_of(out, overwrite=overwrite) as draft,
        # `evaluate` takes the odd seeds, so it renders other scenes.
        labelled_data(data, backend, runs, all_runs, simulated, count, 2 * seed) as labelled,
    ):
        typer.echo(data_in_words(labelled), err=True)
        trained = train_model(
            backend,
            labelled,
            draft,
            seed=seed,
            options=options,
            hold_out="refit" if refit else "keep" if hold_out else "none",
        )
    if held := trained.held_out:
        rigs = score_each(held, lambda example: example.rig)
        print(f"Scores on the held-out groups\n\n{scores_in_words(score(held), rigs)}\n")
    print(f"The model was fitted on {trained.fitted_on}.")
    print(f"Use it with: --backend {backend} --model {out}", flush=True)
    warn(trained.warnings)


def evaluate(
    data: Data = None,
    backend: Backend = "default",
    model: ModelPath = None,
    runs: Runs = False,
    all_runs: AllRuns = False,
    simulated: Simulated = False,
    count: Count = None,
    folds: Annotated[
        int | None,
        typer.Option(min=2, help="Train this many models, and score each on the groups left out."),
    ] = None,
    seed: Seed = 0,
    option: Options = None,
    sheet: Annotated[
        Path | None,
        typer.Option(help="A PNG of the worst mistakes; by default in SOLSCREEN_HOME."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Score a backend on labelled photographs."""
    if folds and model:
        raise BadInput("--folds trains its own models, so it takes no --model.")
    if option and not folds:
        raise BadInput("--option is for training, which `evaluate` does only with --folds.")
    if sheet and (sheet.suffix.lower() != ".png" or not sheet.parent.is_dir() or sheet.is_dir()):
        raise BadInput(f"--sheet must name a .png file in a folder that exists, not {sheet}.")
    if folds:
        find_trainer(backend)
    options = _options(option)
    from solscreen.cli.score_text import data_in_words, scores_in_words, side_by_side, warn
    from solscreen.vision.evaluation import caveats, judge_examples, unseen
    from solscreen.vision.registry import load_backend
    from solscreen.vision.scores import mistakes, score, score_each

    with (
        labelled_data(data, backend, runs, all_runs, simulated, count, 2 * seed + 1) as labelled,
        redirect_stdout(sys.stderr),  # Whatever a trainer prints is progress.
    ):
        print(data_in_words(labelled))
        if folds:
            by_fold = _cross_validated(backend, labelled, folds, seed, options)
            judged, version = [one for fold in by_fold for one in fold], None
        else:
            judge = load_backend(backend, model)
            by_fold, version = [], judge.model.version
            judged = judge_examples(judge, labelled.examples)
        worst = mistakes(judged)
        sheet = _save_sheet(worst, sheet) if worst else None

    scores, rigs = score(judged), score_each(judged, lambda example: example.rig)
    fitted_on = sum(one.fitted_on for one in judged)
    new = score(unseen(judged)) if fitted_on and unseen(judged) else None
    warnings = list(caveats(labelled, judged))
    if as_json:
        about = {"backend": backend, "model": version, "data": labelled.origin}
        print_json(
            about
            | {"source": labelled.source, "warnings": warnings, "fitted_on": fitted_on}
            | asdict(scores)
            | {
                "unseen": new and asdict(new),
                "rigs": {name: asdict(each) for name, each in rigs.items() if name},
                "folds": [asdict(score(fold)) for fold in by_fold],
                "mistakes": [_mistake(one) for one in worst],
                "sheet": sheet and str(sheet),
            }
        )
    else:
        print(f"\n{scores_in_words(scores, rigs)}\n")
        if new:
            print(side_by_side("", {"Groups not fitted on": new}), end="\n\n")
        print(f"The worst mistakes are drawn in {sheet}" if sheet else "It made no mistake.")
    sys.stdout.flush()
    warn(warnings)


def _options(typed: list[str] | None) -> dict[str, str]:
    options = {}
    for text in typed or []:
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise BadInput(f"--option is KEY=VALUE, not {text!r}.")
        if key in options:
            raise BadInput(f"--option {key} is given twice.")
        options[key] = value
    return options


def _cross_validated(
    backend: str, data: "DataSet", count: int, seed: int, options: dict[str, str]
) -> list[list["Judged"]]:
    from solscreen.vision.datasets import require_both_classes
    from solscreen.vision.evaluation import cross_validate
    from solscreen.vision.folds import group_folds

    require_both_classes(data.examples)
    folds = group_folds(data.examples, count, seed)
    if len(folds) < count:
        print(f"There are only {len(folds)} separate groups, so each is a fold.")
    done = []
    for judged in cross_validate(backend, data.examples, folds, seed=seed, options=options):
        done.append(judged)
        right = sum(one.right for one in judged)
        print(f"Fold {len(done)} of {len(folds)}: {right} of {len(judged)} right.")
    return done


def _save_sheet(worst: list["Judged"], file: Path | None) -> Path:
    from solscreen.files import write_atomically
    from solscreen.home import Home
    from solscreen.vision.mistake_sheet import mistake_sheet

    file = file or Home().home / "mistakes.png"
    write_atomically(file, mistake_sheet(worst))
    return file


def _mistake(one: "Judged") -> dict[str, object]:
    return {
        "place": one.example.place,
        "image": one.example.image.name,
        "label": one.example.label,
        "state": one.verdict.state,
        "p_dissolved": one.verdict.p_dissolved,
        "reason": one.verdict.reason,
    }


COMMANDS = (train, evaluate, calibrate, correct, rejudge)
