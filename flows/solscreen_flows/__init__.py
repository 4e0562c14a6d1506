"""Joins bench, vision and store into Prefect flows."""
