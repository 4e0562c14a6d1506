"""Small things that several commands print."""

import json
from typing import Annotated, Any

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON document on stdout.")]


def print_json(document: Any) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))
