"""Laplacian smoothing, as a force."""

from ...checks import Bools, Floats
from ...kernels.jit import kernel
from ...kernels.memory import add, get, put
from ...kernels.rows import Edges, Particles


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
