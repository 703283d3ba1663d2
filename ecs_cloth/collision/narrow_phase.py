"""The narrow phase: closest points, as in Ericson, "Real-Time Collision Detection" (2005), section 5.1.

Each function gives four weights: the weighted sum of its points runs from one to the other.
"""

from ..kernels.jit import inline
from ..kernels.simd import TINY, Vector, dot

Weights = tuple[float, float, float, float]


@inline
def _clamp(value: float) -> float:
    return min(max(value, 0.0), 1.0)


@inline
def point_to_triangle(point: Vector, a: Vector, b: Vector, c: Vector) -> Weights:
    """1 for the point, and minus the barycentric coordinates of the triangle's nearest."""
    u, v, to = b - a, c - a, point - a
    uu, uv, vv, up, vp = dot(u, u), dot(u, v), dot(v, v), dot(u, to), dot(v, to)
    area = uu * vv - uv * uv
    s, t = vv * up - uv * vp, uu * vp - uv * up
    if s >= 0.0 and t >= 0.0 and s + t < area:
        return 1.0, (s + t) / area - 1.0, -s / area, -t / area
    # Otherwise it is on a side. Each distance here is squared, and less |to|².
    s, t, ww = _clamp(up / (uu + TINY)), _clamp(vp / (vv + TINY)), uu + vv - 2.0 * uv
    wp = vp - up - uv + uu
    r = _clamp(wp / (ww + TINY))
    on_u, on_v, on_w = s * (s * uu - 2.0 * up), t * (t * vv - 2.0 * vp), uu - 2.0 * up + r * (r * ww - 2.0 * wp)
    if on_w < min(on_u, on_v):
        return 1.0, 0.0, r - 1.0, -r
    return (1.0, s - 1.0, -s, 0.0) if on_u <= on_v else (1.0, t - 1.0, 0.0, -t)


@inline
def segment_to_segment(a: Vector, b: Vector, c: Vector, d: Vector) -> Weights:
    u, v, gap = b - a, d - c, a - c
    uu, uv, vv, ug, vg = dot(u, u), dot(u, v), dot(v, v), dot(u, gap), dot(v, gap)
    skew = uu * vv - uv * uv
    s = _clamp((uv * vg - vv * ug) / skew) if skew > 1e-10 * uu * vv else 0.5
    t = _clamp((uv * s + vg) / (vv + TINY))
    s = _clamp((uv * t - ug) / (uu + TINY))
    return 1.0 - s, s, t - 1.0, -t
