"""Plots, with matplotlib. Each function takes `ax=` and returns the axes."""

from .history import strain_history
from .shaded import scene
from .wires import wireframe

__all__ = ["scene", "strain_history", "wireframe"]
