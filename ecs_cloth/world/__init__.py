"""A world: its contents, its clock, and its frame."""

from .snapshot import Snapshot
from .state import WorldState, state_of
from .world import World

__all__ = ["Snapshot", "World", "WorldState", "state_of"]
