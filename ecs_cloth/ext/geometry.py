"""Functions of triangle meshes and directions."""

from ..components.colliders import Skeleton
from ..geometry.editing import refined
from ..geometry.placement import Placement
from ..geometry.reading import blaming
from ..geometry.repair import first_copies, wound_backwards
from ..geometry.rotation import basis
from ..geometry.topology import area_vectors, borders, distinct_rows, lowest_connected, pair_keys, sharing, sides
from ..geometry.volume import VolumeShape

__all__ = [
    "Placement",
    "Skeleton",
    "VolumeShape",
    "area_vectors",
    "basis",
    "blaming",
    "borders",
    "distinct_rows",
    "first_copies",
    "lowest_connected",
    "pair_keys",
    "refined",
    "sharing",
    "sides",
    "wound_backwards",
]
