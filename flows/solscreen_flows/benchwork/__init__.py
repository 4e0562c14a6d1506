"""Work on a bench outside any run: checks, upkeep, rehearsals and stops."""
