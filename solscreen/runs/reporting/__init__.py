"""Runs whose hardware a caller owns: it asks what is next, and reports what it did."""
