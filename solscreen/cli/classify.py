"""`classify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from solscreen.cli.output import AsJson, print_json
from solscreen.cli.titrate import ModelPath
from solscreen.errors import BadInput
from solscreen.titration.verdict import Verdict, unusable


def classify(
    images: Annotated[list[Path], typer.Argument(metavar="IMAGE...", help="Side views of a vial.")],
    backend: Annotated[str, typer.Option(help="What judges the photographs.")] = "default",
    model: ModelPath = None,
    region: Annotated[
        tuple[int, int, int, int] | None,
        typer.Option(metavar="X0 Y0 X1 Y1", help="Look only here, if several vials are in view."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Judge photographs: dissolved, undissolved, unsure or unusable."""
    if missing := [str(image) for image in images if not image.is_file()]:
        raise BadInput(f"There is no such file: {', '.join(missing)}.")
    if region and not (0 <= region[0] <= region[2] - 32 and 0 <= region[1] <= region[3] - 32):
        raise BadInput("--region is X0 Y0 X1 Y1 in pixels, at least 32 wide and high.")
    from solscreen.home import Home
    from solscreen.vision.images import MAX_BYTES
    from solscreen.vision.registry import load_backend
    from solscreen_db.store import Store
    from solscreen_flows.eye import Eye

    judge = load_backend(backend, model)
    eye = Eye(Store(Home()), judge)

    def verdict_on(image: Path) -> Verdict:
        try:
            if image.stat().st_size > MAX_BYTES:
                return unusable(f"the file is over the limit of {MAX_BYTES // 10**6} MB")
            data = image.read_bytes()
        except OSError as error:
            return unusable(f"the file cannot be read ({error.strerror})")
        return eye.judge_file(typer.format_filename(image), [data], region)

    if as_json:
        print_json([_document(image, verdict_on(image)) for image in images])
        return
    for image in images:
        print(f"{typer.format_filename(image)}: {_words(verdict_on(image))}", flush=True)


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
