"""Small data sets whose right scores are known by construction, and the CLI in this process."""

import json
import sys
from itertools import count

import numpy as np
import pytest
from PIL import Image

from solscreen.cli.app import main

_serial = count()


def grey_photo(file, level):
    """Flat below a noisy strip, so that no two are the same file."""
    pixels = np.full((40, 40, 3), level, np.uint8)
    pixels[:8] = np.random.default_rng(next(_serial)).integers(0, 255, (8, 40, 3))
    file.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(file)
    return file


def grey_folders(root, groups=5):
    """In each group, two clear photographs near 60 and two with solid near 160."""
    for group in range(groups):
        for index in range(2):
            grey_photo(root / "dissolved" / f"day{group}" / f"{index}.png", 60 + index)
            grey_photo(root / "particles" / f"day{group}" / f"{index}.png", 160 + index)
    return root


def write_table(file, *lines):
    file.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return file


class Cli:
    def __init__(self, monkeypatch, capsys):
        self._monkeypatch, self._capsys = monkeypatch, capsys

    def __call__(self, *arguments, exit_code=0):
        self._monkeypatch.setattr(sys, "argv", ["solscreen", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        printed = self._capsys.readouterr()
        assert ended.value.code == exit_code, printed
        return printed

    def json(self, *arguments):
        return json.loads(self(*arguments, "--json").out)

    def refused(self, *arguments):
        printed = self(*arguments, exit_code=2)
        assert printed.out == ""
        return printed.err
