"""Queues and workers, for a server and the computers at its benches."""
