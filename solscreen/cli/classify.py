"""`classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from solscreen.cli.output import AsJson, print_json
from solscreen.cli.titrate import ModelPath
from solscreen.errors import BadInput
from solscreen.titration.verdict import REGION_RULE, Verdict, is_region, unusable


def classify(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Side views of a vial.")],
    checked: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="For assnet: the same flask on the checked background."),
    ] = None,
    backend: Annotated[str, typer.Option(help="What judges the photographs.")] = "default",
    model: ModelPath = None,
    region: Annotated[
        tuple[int, int, int, int] | None,
        typer.Option(metavar="X0 Y0 X1 Y1", help="Look only here, if several vials are in view."),
    ] = None,
    explain: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Draw what the backend saw, in this folder.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Judge photographs: dissolved, undissolved, unsure or unusable."""
    second = [checked] if checked else []
    if missing := [str(image) for image in images + second if not image.is_file()]:
        raise BadInput(f"There is no such file: {', '.join(missing)}.")
    if checked and len(images) > 1:
        raise BadInput(f"--checked belongs to one white photograph, and {len(images)} were given.")
    if region and not is_region(region):
        raise BadInput(f"--region is {REGION_RULE}.")
    from solscreen.home import Home
    from solscreen.vision.backend import PairBackend
    from solscreen.vision.explanations import Explainer
    from solscreen.vision.registry import load_backend
    from solscreen_db.store import Store
    from solscreen_flows.running.eye import Eye

    judge = load_backend(backend, model)
    if isinstance(judge, PairBackend) and not checked:
        raise BadInput(
            f"{backend} needs the same flask on the checked background too: give --checked IMAGE."
        )
    if checked and not isinstance(judge, PairBackend):
        raise BadInput(f"The {backend} backend judges one photograph, and takes no --checked.")
    explainer = Explainer(judge, explain, keep=images + second) if explain else None
    eye = Eye(Store(Home()), judge)

    documents = []
    for image in images:
        name, pictures = typer.format_filename(image), []
        try:
            photographs = [_read(file) for file in [image, *second]]
        except BadInput as error:
            verdict = unusable(str(error))
        else:
            verdict = eye.judge_file(name, photographs, region)
            pictures = explainer.draw(image.stem, photographs, region) if explainer else []
        drawn = {"explanation": list(map(str, pictures))} if explainer else {}
        documents.append(_document(image, verdict) | drawn)
        if not as_json:
            lines = [f"{name}: {_words(verdict)}", *map(typer.format_filename, pictures)]
            print("\n  ".join(lines), flush=True)
    if as_json:
        print_json(documents)


def _read(file: Path) -> bytes:
    from solscreen.vision.images import MAX_BYTES

    try:
        if file.stat().st_size > MAX_BYTES:
            raise BadInput(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"the file cannot be read ({error.strerror})") from error


def _document(image: Path, verdict: Verdict) -> dict[str, Any]:
    shown = ("state", "detail", "reason", "p_dissolved", "box", "solid")
    return {
        "image": str(image),
        **{name: getattr(verdict, name) for name in shown},
        "features": dict(verdict.features),
    }


def _words(verdict: Verdict) -> str:
    chance = verdict.p_dissolved
    remarks = [verdict.detail, verdict.reason, chance is not None and f"P(dissolved) {chance:.2f}"]
    return "; ".join(filter(None, [verdict.state, *(remark or None for remark in remarks)]))


COMMANDS = (classify,)
