"""Contact between particles and colliders."""

import math
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Bools, Floats
from .crates import packed
from .jit import inline, kernel
from .lane_types import WIDTH
from .lanes import TINY, Real, Vector, bits, cross, dot, first_lanes, maximum, minimum, norm, vector, where
from .memory import add, get, load
from .motion import step_of
from .rows import Particles, Substep


class Shapes(NamedTuple):
    """The colliders of one frame. A sphere is a capsule whose two ends coincide."""

    is_plane: Bools  # (k,)
    start: Floats  # (k, 7) a pose as the frame begins: two ends and a radius, or a point, a normal and 0
    end: Floats  # (k, 7) and as it ends
    spin: Floats  # (3, k) rad, turned in this frame
    friction: Floats  # (k,)
    impulse: Floats  # (3, k) N s, received in this frame


@cache
def no_shapes() -> Shapes:
    poses, vectors = np.zeros((0, 7)), np.zeros((3, 0))
    return packed(Shapes(np.zeros(0, bool), poses, poses, vectors, np.zeros(0), vectors))


@inline
def _pose(poses: Floats, k: int) -> tuple[Vector, Vector, float]:
    return (vector(poses[k, 0], poses[k, 1], poses[k, 2]), vector(poses[k, 3], poses[k, 4], poses[k, 5]), poses[k, 6])


@inline
def probe(shapes: Shapes, k: int, progress: float, point: Vector) -> tuple[Real, Vector, Vector]:
    """Distance to collider `k` part way through the frame, its normal, and its surface's travel in a frame."""
    a0, b0, radius0 = _pose(shapes.start, k)
    a1, b1, radius1 = _pose(shapes.end, k)
    a, b = a0 + (a1 - a0) * progress, b0 + (b1 - b0) * progress
    relative = point - a
    if shapes.is_plane[k]:
        normal = b / maximum(norm(b), TINY) + relative * 0.0  # the same in every lane
        swirl = cross(get(shapes.spin, k), relative)
        return dot(relative, normal), normal, a1 - a0 + swirl - normal * (dot(b1 - b0, relative) + dot(swirl, normal))
    along = minimum(maximum(dot(relative, b - a) * (1.0 / (dot(b - a, b - a) + TINY)), 0.0), 1.0)
    outward = relative - (b - a) * along
    distance = norm(outward)
    normal = where(distance > 0.0, outward / distance, vector(0.0, 0.0, 1.0))
    travel = (a1 - a0) * (1.0 - along) + (b1 - b0) * along + normal * (radius1 - radius0)
    travel += cross(get(shapes.spin, k), outward)
    return distance - (radius0 + (radius1 - radius0) * progress), normal, travel


@inline
def friction_between(body: Any, collider_friction: float) -> float:
    return collider_friction if body.friction < 0.0 else math.sqrt(body.friction * collider_friction)


@inline
def response(depth: Real, normal: Vector, motion: Vector, friction: float) -> tuple[Vector, Vector]:
    """Two corrections for a particle that a step's `motion`, relative to a collider, left `depth` inside it.

    The first undoes this step's share, with Coulomb friction, and changes the velocity. The second lifts
    out the depth that the step began with; as a kick it would make the cloth leap off.
    """
    approach = -dot(motion, normal)
    gained = minimum(depth, maximum(approach, 0.0))
    slide = motion + normal * approach
    grip = minimum(1.0, friction * gained / (norm(slide) + TINY))
    return normal * gained - slide * grip, normal * (depth - gained)


@inline
def _push_out(
    p: Particles, row: int, body: Any, shapes: Shapes, k: int, progress: float, dt: float, share: float
) -> None:
    distance, normal, travel = probe(shapes, k, progress, get(p.position, row))
    motion = get(p.position, row) - get(p.previous, row) - travel * share
    push, lift = response(body.radius - distance, normal, motion, friction_between(body, shapes.friction[k]))
    add(p.position, row, push + lift)
    add(p.travel, row, lift)
    add(shapes.impulse, k, push * (-p.mass[row] / dt))
    # Friction moved it along a tangent, which leaves a curved surface.
    distance, normal, _ = probe(shapes, k, progress, get(p.position, row))
    add(p.position, row, normal * (body.radius - distance))


@kernel
def push_out(p: Particles, bodies: NDArray[Any], shapes: Shapes, substep: Substep) -> None:
    """Move every free particle that is inside a collider to its surface."""
    progress = (substep.number + 1) / substep.total
    for body in bodies:
        dt = step_of(body, substep)
        for k in range(len(shapes.is_plane) if dt > 0.0 else 0):
            for row in range(body.start, body.stop, WIDTH):
                distance, _, _ = probe(shapes, k, progress, load(p.position, row))
                free = first_lanes(body.stop - row) & (load(p.inverse_mass, row) > 0.0)
                inside = bits(free & (distance < body.radius))
                for number in range(WIDTH if inside else 0):
                    if inside >> number & 1:
                        _push_out(p, row + number, body, shapes, k, progress, dt, dt / substep.frame_dt)
