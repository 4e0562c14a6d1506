"""A volume cannot be changed once it is stored, and a slip in it gives a wrong bound."""

import math
from contextlib import suppress

from solscreen.errors import BadInput
from solscreen.titration.questions import Question, Topic


def typed_ml(typed: str) -> float | None:
    with suppress(BadInput):
        return float(Question(Topic.DOSE, "", unit="mL", most=math.inf).read(typed))
    return None


def likely_slip(
    ml: float, asked_ml: float, before_ml: float, capacity_ml: float, *, in_doubt: bool = False
) -> str | None:
    """Any small part of a dose `in_doubt` may have gone in."""
    if before_ml + ml > capacity_ml:
        return f"That would make {before_ml + ml:g} mL in a vial of {capacity_ml:g} mL."
    if ml > 2 * asked_ml or (not in_doubt and ml < asked_ml / 2):
        return f"You typed {ml:g} mL, and {asked_ml:g} mL was asked for."
    return None
