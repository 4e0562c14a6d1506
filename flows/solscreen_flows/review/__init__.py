"""Looking again at stored runs."""
