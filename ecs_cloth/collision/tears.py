"""Taking failed and retired edges, and their faces, out of contact."""

from typing import NamedTuple

from ..checks import Floats, Ints
from ..kernels.jit import inline
from .tree import FAR, Tree


class Tears(NamedTuple):
    damage: Floats  # by edge row
    spans: Ints  # (cloths, 2) the island's edge rows
    slots: Ints  # (k,) in the tree, of the cloths' triangles and edges
    needs: Ints  # (k, 6) edge rows: each needs the first three, or else the last three
    pad: Floats  # (k,) m, while it holds


@inline
def count_torn(tears: Tears) -> int:
    count = 0
    for cloth in range(len(tears.spans)):
        own = tears.damage[tears.spans[cloth, 0] : tears.spans[cloth, 1]]
        for edge in range(len(own)):
            count += own[edge] == 1.0
    return count


@inline
def _hold(damage: Floats, rows: Ints, k: int) -> bool:
    return bool(max(max(damage[rows[k]], damage[rows[k + 1]]), damage[rows[k + 2]]) < 1.0)


@inline
def drop_torn(tears: Tears, tree: Tree) -> None:
    for part, slot in enumerate(tears.slots):
        holds = _hold(tears.damage, tears.needs[part], 0) or _hold(tears.damage, tears.needs[part], 3)
        tree.pad[slot] = tears.pad[part] if holds else -FAR
