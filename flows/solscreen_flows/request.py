"""What the `solubility` subflow takes."""

from solscreen.runs.request import TitrationRequest

__all__ = ["TitrationRequest"]
