"""Many titrations from one plan, spread across the benches."""
