"""The built-in pressure solvers, one a file."""
