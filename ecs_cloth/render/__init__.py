"""Pictures with a depth buffer, which need no display or GPU."""
