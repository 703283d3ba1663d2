"""Plots, with matplotlib. Each takes a world or a run; all but `animate` take `ax=` and return the axes."""

from .film import animate
from .ground import terrain
from .history import strain_history
from .shaded import scene
from .wires import wireframe

__all__ = ["animate", "scene", "strain_history", "terrain", "wireframe"]
