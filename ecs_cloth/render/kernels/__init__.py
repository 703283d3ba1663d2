"""The renderer's compiled loops."""
