"""Rebuilds the files that ship: `python -m solscreen.vision.assnet.shipping FLASKS.csv`."""

from pathlib import Path

import typer

from solscreen.vision.assnet.backend import SHIPPED, load
from solscreen.vision.assnet.measuring import write_table
from solscreen.vision.assnet.training import train
from solscreen.vision.datasets import read_examples
from solscreen.vision.model_folder import write_card

_SOURCES = [
    "Twelve pairs of photographs from github.com/Jeon-Minwoo/swcon_capstone_design at e245a51, "
    "by ASSNet's first author, with that author's labels. The source states no licence, and "
    "none of its photographs is included here.",
    "Flasks rendered by solscreen.rendering.flask.",
]


def main(flasks: Path, render: bool = True) -> None:
    if render:
        write_table()
    train(read_examples(flasks), SHIPPED, seed=0, options={})
    write_card(SHIPPED, {**load().model.card, "sources": _SOURCES})


if __name__ == "__main__":
    typer.run(main)
