"""Draws photographs of vials, for the simulator and for training."""
