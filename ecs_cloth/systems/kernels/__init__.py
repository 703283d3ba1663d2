"""The kernels of the built-in systems."""
