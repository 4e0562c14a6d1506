"""The four analyses of a pair of photographs, and the nine features that they give."""

from dataclasses import dataclass

import numpy as np

from solscreen.vision.assnet.homogeneity import Homogeneity, homogeneity
from solscreen.vision.assnet.particles import Particles, particles
from solscreen.vision.assnet.radial import RadialProfile, radial_profile
from solscreen.vision.assnet.region import Grey, levelled, to_grey, without_moire
from solscreen.vision.assnet.superposition import Superposition, superposition
from solscreen.vision.backend import Pixels

ANALYSES = {
    "GHA": ("mmg", "msg", "smg", "ssg"),
    "RPA": ("minimum", "curvature", "mse"),
    "PAA": ("particles",),
    "SA": ("superposition",),
}
NAMES = tuple(name for names in ANALYSES.values() for name in names)


@dataclass(frozen=True)
class Analysis:
    grid: Homogeneity
    radial: RadialProfile
    particles: Particles
    lines: Superposition

    @property
    def features(self) -> dict[str, float]:
        return vars(self.grid) | {
            "minimum": self.radial.minimum,
            "curvature": self.radial.curvature,
            "mse": self.radial.mse,
            "particles": float(self.particles.count),
            "superposition": self.lines.ratio,
        }


def cleaned(square: Pixels, *, remove_moire: bool = True) -> Grey:
    return (without_moire if remove_moire else to_grey)(levelled(square))


def analyse(white: Grey, checked: Grey) -> Analysis:
    return Analysis(
        homogeneity(white), radial_profile(white), particles(white), superposition(checked)
    )


def flipped_features(white: Grey, checked: Grey) -> list[list[float]]:
    """The paper's augmentation: as taken, flipped each way, and flipped both ways."""
    flips = [
        analyse(*(np.ascontiguousarray(np.flip(grey, axes)) for grey in (white, checked)))
        for axes in ((), (0,), (1,), (0, 1))
    ]
    return [list(analysis.features.values()) for analysis in flips]
