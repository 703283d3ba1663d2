"""A scene or a run in the browser."""

from .session import Live, Replay
from .window import Window

__all__ = ["Live", "Replay", "Window"]
