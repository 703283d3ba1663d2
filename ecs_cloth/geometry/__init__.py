"""Shapes at rest: grids, meshes and networks, and how they are read and repaired."""
