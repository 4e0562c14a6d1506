"""Solubility screening by the excess-solvent method."""
