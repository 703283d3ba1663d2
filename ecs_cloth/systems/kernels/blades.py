"""Whether two moving segments pass through each other, by the cubic of coplanarity (Provot 1997)."""

import math

from ...checks import Bools, Floats
from ...kernels.jit import inline, kernel
from ...kernels.memory import get
from ...kernels.rows import Edges
from ...kernels.simd import Vector, cross, dot


@inline
def _value(cubic: tuple[float, ...], t: float) -> float:
    return cubic[0] + t * (cubic[1] + t * (cubic[2] + t * cubic[3]))


@inline
def _turning_points(cubic: tuple[float, ...]) -> tuple[float, float]:
    """Two times in [0, 1], in order, between which and the ends the cubic is monotonic."""
    a, b, c = 3.0 * cubic[3], 2.0 * cubic[2], cubic[1]
    discriminant = b * b - 4.0 * a * c
    if discriminant <= 0.0:
        return 0.0, 0.0
    q = -0.5 * (b + math.copysign(math.sqrt(discriminant), b))
    first, second = min(max(q / a, 0.0), 1.0), min(max(c / q, 0.0), 1.0)
    return min(first, second), max(first, second)


@inline
def _meet(u: Vector, v: Vector, gap: Vector) -> bool:
    """Whether two segments in one plane cross: `u` from the origin, and `v` from `gap`."""
    normal = cross(u, v)
    size = dot(normal, normal)
    return bool(size > 0.0 and 0.0 <= dot(cross(gap, v), normal) <= size and 0.0 <= dot(cross(gap, u), normal) <= size)


@inline
def segments_cross(before: tuple[Vector, Vector, Vector], after: tuple[Vector, Vector, Vector]) -> bool:
    """Each argument is `(u, v, gap)` as for `_meet`. They can only meet when their triple product is zero."""
    u, v, gap = before
    du, dv, dgap = after[0] - u, after[1] - v, after[2] - gap
    still, mixed, moving = cross(u, v), cross(du, v) + cross(u, dv), cross(du, dv)
    cubic = (
        dot(gap, still),
        dot(dgap, still) + dot(gap, mixed),
        dot(dgap, mixed) + dot(gap, moving),
        dot(dgap, moving),
    )
    first, second = _turning_points(cubic)
    for early, late in ((0.0, first), (first, second), (second, 1.0)):
        positive = _value(cubic, early) > 0.0
        if positive != (_value(cubic, late) > 0.0):
            low, high = early, late
            for _ in range(52):
                middle = 0.5 * (low + high)
                low, high = (middle, high) if (_value(cubic, middle) > 0.0) == positive else (low, middle)
            if _meet(u + du * low, v + dv * low, gap + dgap * low):
                return True
    return False


@kernel
def mark_cut_edges(before: Floats, after: Floats, e: Edges, blade: Floats, cut: Bools) -> None:
    """`blade` (3, 4) holds its two ends before, and then after."""
    for row in range(len(cut)):
        if e.live[row]:
            i0, j0, i1, j1 = (get(before, e.i[row]), get(before, e.j[row]), get(after, e.i[row]), get(after, e.j[row]))
            a0, b0, a1, b1 = get(blade, 0), get(blade, 1), get(blade, 2), get(blade, 3)
            cut[row] |= segments_cross((j0 - i0, b0 - a0, a0 - i0), (j1 - i1, b1 - a1, a1 - i1))
