"""Builds a model of the default backend from photographs and rendered scenes."""
