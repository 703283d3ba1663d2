"""Functions of triangle meshes and directions."""

from ..components.colliders import Skeleton
from ..geometry.repair import first_copies, wound_backwards
from ..geometry.rotation import basis
from ..geometry.topology import pair_keys, sharing, sides

__all__ = ["Skeleton", "basis", "first_copies", "pair_keys", "sharing", "sides", "wound_backwards"]
