"""What is in the vial at the moment of a photograph."""

from dataclasses import dataclass

Colour = tuple[float, float, float]
"""Red, green and blue, each from 0 to 1."""

WHITE: Colour = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Contents:
    liquid_ml: float
    solid_mg: float
    grain_um: float = 150.0
    """Fine grains make haze; coarse ones are seen one by one."""
    suspended: float = 0.2
    """The share of the solid that has not settled."""
    solid_colour: Colour = WHITE
    liquid_colour: Colour = WHITE
    """The light that is left after crossing the vial."""
    stirring: bool = False
    layout_seed: int = 0
    """Where grains, droplets and the stir bar lie. Stirring changes it."""
    translucency: float = 0.0
    """From 0 for an opaque powder to 1 for crystals that almost match the liquid."""
