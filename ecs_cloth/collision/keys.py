"""The keys by which contacts are known from one frame to the next, and in checkpoints.

A key is two numbers: a node and a triangle, or two edges. Triangles and edges go by their rank along a Morton curve,
group by group. The second number has a power of two added that is no less than their count.
"""

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints
from .batches import KEY_BITS


class Keys:
    def __init__(self, rest: Floats, group: Ints, faces: list[Ints], edges: list[Ints]) -> None:
        """`faces` and `edges` hold the nodes of each group's."""
        self._orders = [np.arange(len(group))]  # for nodes, faces and edges: which has each rank
        for corners in map(np.concatenate, (faces, edges)):
            own = group[corners[:, 0]]
            self._orders.append(np.lexsort((_along_curve(rest[corners].mean(axis=1), own), own)))
        self.ranks = [np.argsort(order) for order in self._orders]
        sizes = [np.bincount(group).tolist(), *([len(own) for own in parts] for parts in (faces, edges))]
        self._firsts = [np.cumsum([0, *own]) for own in sizes]
        above = [1 << max(len(order) - 1, 1).bit_length() for order in self._orders]
        self.offsets = np.array([[0, above[1]], [len(group), above[2]]])  # by kind of pair, and side

    def decode(self, keys: Ints) -> tuple[Ints, Ints, Ints]:
        """Each (2, k), for a pair's two sides: whether it is a node, face or edge; its group; its number there."""
        kinds, groups, parts = np.zeros((3, 2, len(keys)), np.int64)
        ranks = np.stack(np.divmod(keys, 1 << KEY_BITS))
        are_edges = ranks[0] >= self.offsets[1, 0]
        kinds[:], ranks = np.where(are_edges, 2, [[0], [1]]), ranks - self.offsets[are_edges * 1].T
        for kind, (order, firsts) in enumerate(zip(self._orders, self._firsts, strict=True)):
            own = kinds == kind
            numbers = order[checks.indices("contacts", ranks[own], len(order))]
            groups[own] = np.searchsorted(firsts, numbers, side="right") - 1
            parts[own] = numbers - firsts[groups[own]]
        return kinds, groups, parts

    def encode(self, kinds: Ints, groups: Ints, parts: Ints) -> tuple[Ints, Bools]:
        """The keys, and which pairs of edges now come the other way round."""
        ranks, are_edges = np.zeros(kinds.shape, np.int64), kinds[0] == 2
        for kind, firsts in enumerate(self._firsts):
            own = kinds == kind
            ranks[own] = self.ranks[kind][firsts[groups[own]] + parts[own]]
        swapped = are_edges & (ranks[0] > ranks[1])
        first, second = np.where(swapped, ranks[::-1], ranks) + self.offsets[are_edges * 1].T
        return (first << KEY_BITS) + second, swapped


def _along_curve(points: Floats, groups: Ints) -> Ints:
    """Morton codes within each group's own box. The groups come in order."""
    if not len(points):
        return groups
    first = np.flatnonzero(starts := np.diff(groups, prepend=-1) > 0)
    lowest, own = np.minimum.reduceat(points, first), np.cumsum(starts) - 1
    sizes = (np.maximum.reduceat(points, first) - lowest).max(axis=1, keepdims=True)
    cells = ((points - lowest[own]) / np.where(sizes > 0, sizes, 1.0)[own] * 1023).astype(np.int64)
    return sum(((cells[:, axis] >> bit & 1) << 3 * bit + axis for bit in range(10) for axis in range(3)), groups * 0)
