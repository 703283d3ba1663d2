"""Choosing the fine particles that become one."""

from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.simd import get, kernel, norm


@kernel
def choose_eights(points: Floats, nearest: Ints, widest: float, taken: Bools, out: Ints) -> int:
    """For `points` (3, n) in turn: the first 8 of each one's `nearest` (n, k) that are free. Returns how many.

    None may be further than `widest` from their middle. A neighbour that is missing is n.
    """
    count = 0
    for i in range(len(nearest)):
        found, middle = 0, get(points, i) * 0.0
        for j in nearest[i]:
            if found < 8 and j < len(nearest) and not (taken[i] or taken[j]):
                out[count, found], found, middle = j, found + 1, middle + get(points, j) / 8.0
        is_tight = found == 8
        for j in out[count, :found]:
            is_tight &= norm(get(points, j) - middle) < widest
        if is_tight:
            taken[out[count]], count = True, count + 1
    return count
