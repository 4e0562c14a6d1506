"""Faults that we can foresee. Each message is written for the user."""


class SolscreenError(Exception):
    """Shown without a traceback; the command exits with 1."""


class BadInput(SolscreenError):
    """Found before anything moved or was stored; the command exits with 2."""
