"""The core plus the default systems."""

from .snapshot import Snapshot
from .world import World

__all__ = ["Snapshot", "World"]
