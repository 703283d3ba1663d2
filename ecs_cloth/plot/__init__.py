"""Plots, with matplotlib. Each takes a world or a run; all but `animate` take `ax=` and return the axes."""

from .current import flow
from .film import animate
from .flat import pattern
from .ground import terrain
from .history import against, strain_history
from .photo import picture
from .shaded import scene
from .wires import wireframe

__all__ = ["against", "animate", "flow", "pattern", "picture", "scene", "strain_history", "terrain", "wireframe"]
