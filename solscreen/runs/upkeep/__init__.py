"""Work on a bench outside a run."""
