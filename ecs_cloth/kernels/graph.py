"""Kernels that follow edges from particle to particle."""

from ..checks import Bools, Floats, Ints
from .jit import inline, kernel
from .memory import add, get, put
from .rows import Edges, Particles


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


@kernel
def add_curvature(
    p: Particles, e: Edges, start: int, edge_rows: tuple[int, int], active: Bools, strength: float, sums: Floats
) -> None:
    """Accelerate active particles toward the mean of their neighbours. `sums` (4, n) is zero, and is left so."""
    for row in range(edge_rows[0], edge_rows[1]):
        if e.live[row]:
            i, j = e.i[row] - start, e.j[row] - start
            span = get(p.position, e.j[row]) - get(p.position, e.i[row])
            add(sums, i, span)
            add(sums, j, -span)
            sums[3, i] += 1.0
            sums[3, j] += 1.0
    for particle in range(len(active)):
        if active[particle] and sums[3, particle] > 0.0:
            row = start + particle
            add(p.force, row, get(sums, particle) * (strength * p.mass[row] / sums[3, particle]))
        put(sums, particle, 0.0)
        sums[3, particle] = 0.0
