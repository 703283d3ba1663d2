"""Shallow water over a heightfield."""
