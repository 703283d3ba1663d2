"""Numba functions over arrays and scalars. Vectors are stored by axis, in arrays of shape (3, n)."""
