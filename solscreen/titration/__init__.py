"""The rules of a titration, as plain Python with no I/O."""
