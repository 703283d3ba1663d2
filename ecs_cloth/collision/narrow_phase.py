"""The narrow phase: closest points, as in Ericson, "Real-Time Collision Detection" (2005), section 5.1.

Each function gives four weights: the weighted sum of its points runs from one to the other. None of them branches,
so they serve one pair or eight.
"""

from ..checks import Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import gather_points
from ..kernels.simd import TINY, Real, Vector, dot, maximum, minimum, where

Weights = tuple[Real, Real, Real, Real]
Corners = tuple[Vector, Vector, Vector, Vector]


@inline
def _clamp(value: Real) -> Real:
    return minimum(maximum(value, 0.0), 1.0)


@inline
def point_to_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> Weights:
    """1 for the point, and minus the barycentric coordinates of the triangle's nearest."""
    u, v, to = b - a, c - a, point - a
    uu, uv, vv, up, vp = dot(u, u), dot(u, v), dot(v, v), dot(u, to), dot(v, to)
    area, inner_s, inner_t = uu * vv - uv * uv, vv * up - uv * vp, uu * vp - uv * up
    inside, per_area = (inner_s >= 0.0) & (inner_t >= 0.0) & (inner_s + inner_t < area), 1.0 / area
    # Otherwise it is on a side. Each distance here is squared, and less |to|².
    s, t, ww = _clamp(up / (uu + TINY)), _clamp(vp / (vv + TINY)), uu + vv - 2.0 * uv
    wp = vp - up - uv + uu
    r = _clamp(wp / (ww + TINY))
    on_u, on_v, on_w = s * (s * uu - 2.0 * up), t * (t * vv - 2.0 * vp), uu - 2.0 * up + r * (r * ww - 2.0 * wp)
    opposite = on_w < minimum(on_u, on_v)
    s = where(inside, inner_s * per_area, where(opposite, 1.0 - r, where(on_u <= on_v, s, 0.0)))
    t = where(inside, inner_t * per_area, where(opposite, r, where(on_u <= on_v, 0.0, t)))
    return where(inside, 1.0, 1.0), s + t - 1.0, -s, -t


@inline
def segment_to_segment(a: Vector, b: Vector, c: Vector, d: Vector) -> Weights:
    u, v, gap = b - a, d - c, a - c
    uu, uv, vv, ug, vg = dot(u, u), dot(u, v), dot(v, v), dot(u, gap), dot(v, gap)
    skew = uu * vv - uv * uv
    s = where(skew > 1e-10 * uu * vv, _clamp((uv * vg - vv * ug) / skew), 0.5)
    t = _clamp((uv * s + vg) / (vv + TINY))
    s = _clamp((uv * t - ug) / (uu + TINY))
    return 1.0 - s, s, t - 1.0, -t


@inline
def corners_of(points: Floats, nodes: Ints) -> Corners:
    """Of eight pairs, whose `nodes` are (4, 8)."""
    a, b = gather_points(points, nodes[0], 0), gather_points(points, nodes[1], 0)
    return a, b, gather_points(points, nodes[2], 0), gather_points(points, nodes[3], 0)


@inline
def closest(corners: Corners, second: int) -> tuple[Weights, Vector]:
    """The weights, and the vector from the second part to the first. That starts at corner `second`: 1 or 2."""
    a, b, c, d = corners
    w = point_to_triangle(a, b, c, d) if second == 1 else segment_to_segment(a, b, c, d)
    return w, (b - a) * w[1] + (c - a) * w[2] + (d - a) * w[3]
