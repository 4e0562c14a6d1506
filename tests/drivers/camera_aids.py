"""What the tests of the cameras and the arm share."""

import importlib
import os
from io import BytesIO

import numpy as np
import pytest
from PIL import Image


class Stopped(Exception):
    """What the clock raises when the operator stops the bench."""


class StoppedClock:
    def now(self):
        return 0.0

    def sleep(self, seconds):
        raise Stopped


def need(module):
    try:
        return importlib.import_module(module)
    except ImportError as error:
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up(f"needs {module}: {error}")


def photo(seed, kind="JPEG", **options):
    pixels = np.random.default_rng(seed).integers(0, 256, (48, 64, 3), dtype=np.uint8)
    file = BytesIO()
    Image.fromarray(pixels).save(file, kind, **options)
    return file.getvalue()


def colour(data):
    """The red, green and blue of a plain picture."""
    return Image.open(BytesIO(data)).getpixel((10, 10))
