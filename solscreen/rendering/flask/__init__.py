"""A round flask on a tablet, seen from above against the screen's light."""
