"""SOLIS (Pizzuto et al., 2022): a Mask R-CNN finds the vial, and a CNN judges the crop."""
