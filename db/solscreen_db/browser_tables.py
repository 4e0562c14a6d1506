"""Browsers that are paired with the server."""
