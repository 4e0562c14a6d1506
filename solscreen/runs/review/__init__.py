"""A second look at stored runs."""
