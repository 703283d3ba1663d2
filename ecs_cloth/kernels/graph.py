"""Connected pieces, by union-find with path halving."""

from ..checks import Ints
from .jit import inline, kernel


@inline
def _root(parent: Ints, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def join_pieces(parent: Ints, edges: Ints) -> None:
    """Given `parent = arange(n)`, leave in it the lowest index that `edges` (m, 2) connect each node to."""
    for edge in range(len(edges)):
        first, second = _root(parent, edges[edge, 0]), _root(parent, edges[edge, 1])
        parent[max(first, second)] = min(first, second)
    for node in range(len(parent)):
        parent[node] = _root(parent, node)
