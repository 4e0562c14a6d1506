"""Sheets in, queued runs, pooled answers out."""
