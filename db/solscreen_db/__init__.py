"""The record of every run: SQL tables and the image store."""
