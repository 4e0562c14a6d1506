"""A package, so that the server that its tests share stops when they are done."""
