"""Pumps, stirrers, cameras and the benches made of them."""
