"""Backends that judge a photograph of a vial."""
