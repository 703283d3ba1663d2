"""Contact of single particles with planes, balls and bars. Such a contact is solved exactly, eight at a time."""

import math
from typing import Any, NamedTuple

from ..checks import Bools, Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import add, get, load, store_where
from ..kernels.rows import Body, Particles
from ..kernels.simd import (
    TINY,
    Mask,
    Real,
    Vector,
    bits,
    cross,
    dot,
    first_lanes,
    maximum,
    minimum,
    norm,
    spread,
    total,
    vector,
    where,
)
from ..kernels.simd_types import WIDTH
from .poses import Poses, node_at, pivot_at

LOOKOUT = 8  # cycles between searches for the particles that are near a collider
TRIFLING = 1e-6  # m, of lift
# A plane's or a capsule's two nodes, their travel in the frame, its radius and growth, its turn, and which it is.
Surface = tuple[Vector, Vector, Vector, Vector, float, float, Vector, bool]


class Smooth(NamedTuple):
    """Some colliders, against one cloth."""

    poses: Poses
    numbers: Ints  # (k,) in the set
    near: Bools  # (k, eights of particles)
    impulse: Floats  # (3, 2 k) received in this frame: for each, the impulse in N s and its moment in N m s
    clearance: Floats  # (k,) m, kept between each and a particle
    margin: float  # m; a particle at rest this near a collider is watched


@inline
def surface_at(poses: Poses, k: int, progress: float) -> Surface:
    """A plane's second node is the tip of its normal. A sphere is a capsule whose two ends coincide."""
    a, growth = poses.first[k], poses.radius[1, k] - poses.radius[0, k]
    b = min(a + 1, poses.first[k + 1] - 1)
    travel_a, travel_b = get(poses.end, a) - get(poses.start, a), get(poses.end, b) - get(poses.start, b)
    first, second = node_at(poses, k, a, progress, 0.0), node_at(poses, k, b, progress, 0.0)
    return (
        first,
        second,
        travel_a,
        travel_b,
        poses.radius[0, k] + growth * progress,
        growth,
        get(poses.turn, k),
        poses.is_plane[k],
    )


@inline
def probe(surface: Surface, point: Vector) -> tuple[Real, Vector, Vector]:
    """The distance to it, its normal, and its travel there in a whole frame."""
    a, b, travel_a, travel_b, radius, growth, turn, is_plane = surface
    relative, axis = point - a, b - a
    if is_plane:
        normal, swirl = axis / maximum(norm(axis), TINY) + relative * 0.0, cross(turn, relative)
        rise = dot(travel_b - travel_a, relative) + dot(swirl, normal)
        return dot(relative, normal), normal, travel_a + swirl - normal * rise
    along = minimum(maximum(dot(relative, axis) * (1.0 / (dot(axis, axis) + TINY)), 0.0), 1.0)
    outward = relative - axis * along
    distance = norm(outward)
    normal = where(distance > 0.0, outward / distance, vector(0.0, 0.0, 1.0))
    travel = travel_a * (1.0 - along) + travel_b * along + normal * growth + cross(turn, outward)
    return distance - radius, normal, travel


@inline
def friction_between(one: float, other: float) -> float:
    """The geometric mean. A side whose friction is negative has none of its own, and takes the other's."""
    return math.sqrt(one * other) if min(one, other) >= 0.0 else max(one, other, 0.0)


@inline
def response(depth: Real, normal: Vector, motion: Vector, friction: float) -> tuple[Vector, Vector]:
    """Two corrections for a particle that a step's `motion`, relative to a collider, left `depth` inside it.

    The first undoes this step's share, with Coulomb friction (Macklin et al., "Unified Particle Physics", 2014),
    and changes the velocity. The second lifts out the depth that the step began with; as a kick it would make the
    cloth leap off.
    """
    approach = -dot(motion, normal)
    gained = minimum(depth, maximum(approach, 0.0))
    slide = motion + normal * approach
    grip = minimum(1.0, friction * gained / (norm(slide) + TINY))
    return normal * gained - slide * grip, normal * (depth - gained)


@inline
def with_room(smooth: Smooth, index: int, progress: float, position: Vector, lift: Vector) -> Vector:
    """The `lift` out of one collider, or none where that leads into another. Lifting to and fro would tear cloth."""
    if len(smooth.numbers) > 1 and bits(dot(lift, lift) > TRIFLING**2):
        for other, k in enumerate(smooth.numbers):
            if other != index:
                distance, normal, _ = probe(surface_at(smooth.poses, k, progress), position + lift)
                lift = where((distance < smooth.clearance[other]) & (dot(normal, lift) < 0.0), 0.0, lift)
    return lift


@inline
def may_reach(cycle: Any, surface: Surface, position: Vector, velocity: Vector, margin: float) -> Mask:
    """Within `LOOKOUT` cycles, at twice their present speed."""
    distance, _, travel = probe(surface, position)
    return distance < norm(velocity - travel * (1.0 / cycle.frame_dt)) * (2.0 * LOOKOUT * cycle.dt) + margin


@inline
def push_out(cycle: Any, p: Particles, body: Body, smooth: Smooth) -> None:
    """Move every free particle that is inside a collider to its surface."""
    share, looks = cycle.dt / cycle.frame_dt, cycle.is_first or cycle.index % LOOKOUT == 0
    for index, k in enumerate(smooth.numbers):
        surface, given = surface_at(smooth.poses, k, cycle.end), spread(vector(0.0, 0.0, 0.0))
        friction, radius = friction_between(body.friction, smooth.poses.friction[k]), smooth.clearance[index]
        pivot, moment = pivot_at(smooth.poses, k, cycle.end), given
        for eight, row in enumerate(range(body.start, body.stop, WIDTH)):
            if looks and cycle.count > 1:
                near = may_reach(cycle, surface, load(p.position, row), load(p.velocity, row), smooth.margin)
                smooth.near[index, eight] = bits(near) != 0
            if cycle.count > 1 and not smooth.near[index, eight]:
                continue
            position = load(p.position, row)
            distance, normal, travel = probe(surface, position)
            inside = first_lanes(body.stop - row) & (load(p.inverse_mass, row) > 0.0) & (distance < radius)
            if bits(inside):
                motion = position - load(p.previous, row) - travel * share
                push, lift = response(where(inside, radius - distance, 0.0), normal, motion, friction)
                if not body.once_a_frame:
                    lift = with_room(smooth, index, cycle.end, position, lift)
                position += push + lift
                if body.once_a_frame:  # in so long a step friction moves it well along a tangent, and off a curve
                    distance, normal, _ = probe(surface, position)
                    position += normal * (radius - distance)
                store_where(inside, p.position, row, position)
                store_where(inside, p.travel, row, load(p.travel, row) + lift)
                given += where(inside, push * load(p.mass, row), 0.0)
                moment += where(inside, cross(position - pivot, push) * load(p.mass, row), 0.0)
        add(smooth.impulse, 2 * index, total(given) * (-1.0 / cycle.dt))
        add(smooth.impulse, 2 * index + 1, total(moment) * (-1.0 / cycle.dt))
