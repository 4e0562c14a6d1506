"""Carrying a run out."""
