"""A rig: its lock, its emergency stop, its stations and what stands in them."""
