"""Physical checks against exact answers. `make validate` runs them whole; the tests run small versions."""
