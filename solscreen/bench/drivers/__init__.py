"""Drivers for real instruments: one plain class to a file."""
