"""Runs and campaigns as HTML, for the browser and for reports."""
