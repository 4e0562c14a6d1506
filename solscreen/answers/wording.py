"""An answer in plain language, for a page or a terminal."""

from solscreen.answers.curves import Curve
from solscreen.answers.pooling import PooledResult
from solscreen.titration.units import span


def bracket(low: float | None, high: float | None, otherwise: str = "") -> str:
    return span(low, high) if low or high else otherwise


def solubility(answer: PooledResult) -> str:
    return bracket(
        answer.low_mg_ml, answer.high_mg_ml, "no bound" if answer.disagree else "no result"
    )


def correction(low: float | None, high: float | None) -> str:
    """Given the original bounds."""
    return f"corrected, was {bracket(low, high, 'no bound')}"


def rank(answer: PooledResult) -> str:
    if answer.best_rank == answer.worst_rank:
        return str(answer.best_rank or "")
    return f"{answer.best_rank} to {answer.worst_rank}"


def replicates(answer: PooledResult) -> str:
    spread = "" if answer.spread_percent is None else f", spread {answer.spread_percent:g}%"
    return f"{answer.replicates}{spread}"


def threshold(answer: PooledResult) -> str:
    if answer.threshold_mg_ml is None or answer.kind is None:
        return ""
    verb = {True: "reaches", False: "does not reach", None: "cannot be told from"}
    return f"{verb[answer.reaches_threshold]} {answer.threshold_mg_ml:g} mg/mL"


def truth(answer: PooledResult) -> str:
    if answer.true_mg_ml is None:
        return ""
    where = {True: " (inside)", False: " (OUTSIDE)", None: ""}[answer.holds_truth]
    return true_value(answer) + where


def true_value(answer: PooledResult) -> str:
    return f"{float(f'{answer.true_mg_ml:.3g}'):g}"


def enthalpy(curve: Curve) -> str:
    low, high = curve.low_enthalpy_kj_mol, curve.high_enthalpy_kj_mol
    if not curve.straight:
        return "No van 't Hoff line passes through all the brackets."
    if low is None:
        if high is None:
            return "The brackets set no limit on the enthalpy of solution."
        amount = f"at most {high:g}"
    else:
        amount = f"at least {low:g}" if high is None else f"{low:g} to {high:g}"
    return f"Apparent enthalpy of solution: {amount} kJ/mol."
