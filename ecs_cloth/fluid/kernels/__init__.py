"""Numba functions for water. Lengths in them are in metres, and `q` is a distance in spacings."""
