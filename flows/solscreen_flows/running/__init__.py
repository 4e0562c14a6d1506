"""Carrying out one run: the loop and its parts, with no Prefect."""
