"""Contact with a shape that is known only by its `distance`: at particles, and the middles of edges and faces."""

import math
from typing import NamedTuple

import numpy as np

from .. import checks
from ..checks import Floats, Ints
from ..components.cloth_state import ClothState
from ..components.colliders import Collider
from ..core.jobs import Cycle, Job
from ..kernels.jit import inline, kernel
from ..kernels.memory import add, get, put
from ..kernels.rows import Body, Particles
from ..kernels.simd import Vector, cross, dot
from .colliders import Colliders, Solid
from .poses import Poses, node_at
from .smooth import friction_between, response


def distances_to(collider: Collider, points: Floats, center: Floats, orientation: Floats) -> tuple[Floats, Floats]:
    """A collider's `distance`, with the shape at another place and turned, and with its answer checked."""
    answer = collider.distance(collider.get_pivot() + (points - center) @ orientation)
    name = f"{type(collider).__name__}.distance"
    if not isinstance(answer, tuple | list) or len(answer) != 2:
        raise TypeError(f"{name} must return distances and normals")
    distances, normals = np.asarray(answer[0], float), np.asarray(answer[1], float)
    if distances.shape != (len(points),) or normals.shape != points.shape:
        raise ValueError(f"{name} must return shapes (n,) and (n, 3), not {distances.shape} and {normals.shape}")
    if not math.isfinite(normals.sum()) and np.isfinite(points).all():
        checks.array(f"{name}'s normals", normals)
    return np.ascontiguousarray(distances), normals @ orientation.T


class Samples(NamedTuple):
    """Each is a weighted mean of three rows."""

    rows: Ints  # (k, 3)
    weights: Floats  # (k, 3)
    points: Floats  # (3, k + 1) m; the last is the shape's centre
    sides: Ints  # (k, 3) the edge ids that it needs, or -1
    damage: Floats  # (m,)


def sampled_job(colliders: Colliders, solid: Solid, cloth: ClothState, travel: float) -> Job | None:
    """For the part of the cloth that can reach the shape in this frame, if there is any. It runs in Python."""
    points, start, turn = cloth.positions, solid.start[0], colliders.arrays.turn[:, solid.number]
    swept = np.linalg.norm(solid.end[0] - start) + np.linalg.norm(np.cross(turn, points - start), axis=1)
    distances = distances_to(solid.collider, points, start, colliders.orientation_at(solid, 0.0))[0]
    if not (near := (distances < travel + swept + 2 * cloth.shape.spacing) & cloth.shape.keep).any():
        return None
    faces, shape = cloth.whole_faces(), cloth.shape
    by_edge, by_face = cloth.live & near[shape.edges].any(axis=1), faces & near[shape.triangles].any(axis=1)
    parts = np.flatnonzero(near)[:, None], shape.edges[by_edge], shape.triangles[by_face]
    needs = np.full((len(parts[0]), 1), -1), np.flatnonzero(by_edge)[:, None], shape.triangle_edges[by_face]
    rows, sides = (np.concatenate([a[:, np.arange(3) % a.shape[1]] for a in own]).copy("C") for own in (parts, needs))
    weights = np.repeat(np.tri(3) / [[1], [2], [3]], [len(part) for part in parts], axis=0)
    samples = Samples(rows + cloth.rows.start, weights, np.zeros((3, len(rows) + 1)), sides, cloth.damage().damage)
    p, body = cloth.stores.p, cloth.body()

    def meet(cycle: Cycle) -> None:
        _place(p.position, colliders.arrays, solid.number, cycle.end, samples)
        places, orientation = samples.points.T, colliders.orientation_at(solid, cycle.end)
        distances, normals = distances_to(solid.collider, places[:-1], places[-1], orientation)
        step = cycle.dt, cycle.dt / cycle.frame_dt
        received = colliders.impulse, colliders.twist
        _push(p, body, colliders.arrays, solid.number, samples, distances, normals.T.copy(), step, received)

    return Job(None, (), (cloth.entity,), resume=meet)


@inline
def _at(values: Floats, s: Samples, k: int) -> Vector:
    a, b, c = get(values, s.rows[k, 0]), get(values, s.rows[k, 1]), get(values, s.rows[k, 2])
    return a * s.weights[k, 0] + b * s.weights[k, 1] + c * s.weights[k, 2]


@kernel
def _place(position: Floats, poses: Poses, number: int, progress: float, s: Samples) -> None:
    for k in range(len(s.rows)):
        put(s.points, k, _at(position, s, k))
    put(s.points, len(s.rows), node_at(poses, number, poses.first[number], progress, 0.0))


@kernel
def _push(
    p: Particles,
    body: Body,
    poses: Poses,
    number: int,
    s: Samples,
    distances: Floats,
    normals: Floats,
    step: tuple[float, float],
    received: tuple[Floats, Floats],
) -> None:
    """`step` is the cycle's length in s, and as a share of the frame."""
    (dt, share), friction = step, friction_between(body.friction, poses.friction[number])
    shift = get(poses.end, poses.first[number]) - get(poses.start, poses.first[number])
    for k in range(len(s.rows)):
        normal, position, mobility = get(normals, k), _at(p.position, s, k), 0.0
        depth = body.radius - distances[k] - dot(position - get(s.points, k), normal)
        for corner in range(3):
            mobility += s.weights[k, corner] ** 2 * p.inverse_mass[s.rows[k, corner]]
            if s.sides[k, corner] >= 0 and s.damage[s.sides[k, corner]] == 1.0:
                depth = 0.0
        if depth > 0.0 and mobility > 0.0:
            travel = (shift + cross(get(poses.turn, number), get(s.points, k) - get(s.points, len(s.rows)))) * share
            push, lift = response(depth, normal, position - _at(p.previous, s, k) - travel, friction)
            impulse = push * (-1.0 / (mobility * dt))
            add(received[0], number, impulse)
            add(received[1], number, cross(position - get(s.points, len(s.rows)), impulse))
            for corner in range(3):
                row = s.rows[k, corner]
                part = s.weights[k, corner] * p.inverse_mass[row] / mobility
                add(p.position, row, (push + lift) * part)
                add(p.travel, row, lift * part)
                if p.pinned[row]:
                    add(p.pull, row, push * (s.weights[k, corner] / (mobility * dt)))
