"""Contact with a shape that is known only by its distance at sample points."""

from typing import NamedTuple

from ..checks import Floats, Ints
from .contact import response
from .jit import inline, kernel
from .lanes import Vector, dot
from .memory import add, get, put
from .rows import Particles


class Samples(NamedTuple):
    """Each is a weighted mean of three rows: a particle, the middle of an edge or of a face."""

    rows: Ints  # (k, 3)
    weights: Floats  # (k, 3)
    radius: Floats  # (k,) m
    friction: Floats  # (k,)


@inline
def _at(values: Floats, s: Samples, k: int) -> Vector:
    a, b, c = get(values, s.rows[k, 0]), get(values, s.rows[k, 1]), get(values, s.rows[k, 2])
    return a * s.weights[k, 0] + b * s.weights[k, 1] + c * s.weights[k, 2]


@kernel
def place_samples(position: Floats, s: Samples, points: Floats) -> None:
    for k in range(len(s.radius)):
        put(points, k, _at(position, s, k))


@kernel
def push_samples(
    p: Particles,
    s: Samples,
    points: Floats,
    distances: Floats,
    normals: Floats,
    travel: Floats,
    dt: float,
    impulse: Floats,
) -> None:
    """`travel` (3, k) is the surface's in this step. `impulse` (3, 1) is added to."""
    for k in range(len(s.radius)):
        normal, position, mobility = get(normals, k), _at(p.position, s, k), 0.0
        depth = s.radius[k] - distances[k] - dot(position - get(points, k), normal)
        for corner in range(3):
            mobility += s.weights[k, corner] ** 2 * p.inverse_mass[s.rows[k, corner]]
        if depth > 0.0 and mobility > 0.0:
            push, lift = response(depth, normal, position - _at(p.previous, s, k) - get(travel, k), s.friction[k])
            add(impulse, 0, push * (-1.0 / (mobility * dt)))
            for corner in range(3):
                row = s.rows[k, corner]
                share = s.weights[k, corner] * p.inverse_mass[row] / mobility
                add(p.position, row, (push + lift) * share)
                add(p.travel, row, lift * share)
                if p.pinned[row]:
                    add(p.pull, row, push * (s.weights[k, corner] / (mobility * dt)))
