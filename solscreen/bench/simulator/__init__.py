"""A bench with no hardware: a model of a vial, and rendered photographs of it."""
