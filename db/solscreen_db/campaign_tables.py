"""Campaigns and their rows."""
