"""How kernels are written, compiled and called, and those that every cloth needs."""
