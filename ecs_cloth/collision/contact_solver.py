"""The contact solver: keeping near pairs apart, with Coulomb friction, by projected Gauss-Seidel.

Each contact starts from the force that it had in the last cycle (Catto, "Iterative Dynamics with Temporal
Coherence", 2005), so a pile at rest has nothing left to solve, and neither sinks nor creeps.
"""

from typing import Any

from ..kernels.jit import inline
from ..kernels.memory import gather, gather_points, load, scatter_add_points, store
from ..kernels.simd import (
    TINY,
    Mask,
    Real,
    Vector,
    absolute,
    bits,
    cross,
    dot,
    length_and_inverse,
    maximum,
    minimum,
    norm,
    spread,
    vector,
    where,
)
from .narrow_phase import Corners, Weights, closest, corners_of
from .nodes import LOOSE, Nodes

# The share of the last cycle's force that a contact starts from. It is under 1, so that a pinch that cannot open
# stays finite. Where the sweeps cannot converge, as with light cloth under a heavy body or beside a pin, the force
# oscillates unless it fades faster than the overlap feeds it.
FIRM, YIELDING = 0.99, 0.97
RIGID = 1.0  # between solids, where what fades would be a heavy body creeping off a light one
RECOVERY = 0.01  # the share of an overlap that a cycle removes
FASTEST_RECOVERY = 40.0  # skins a second; cloth that is laid within its skin must not leap off
SETTLED = 0.02  # of its gap: a contact that a sweep moves by less is done
GRAZING, BEHIND = 0.4, 0.9  # cosines
STALE = 0.03  # rad by which the line between the closest points may turn before they are found again


@inline
def _lying_normal(corners: Corners, batch: Any) -> Vector:
    """For a pair that touches exactly: what can move lies on top of what cannot. Zero if there is no telling."""
    across = cross(corners[1] - (corners[2] if batch.second == 1 else corners[0]), corners[3] - corners[2])
    rise, side = dot(across, vector(1e-3, 2e-3, 1.0)), load(batch.side, 0)
    return across * (where(rise < 0.0, -side, where(rise > 0.0, side, 0.0)) * length_and_inverse(across)[1])


@inline
def _facing(n: Nodes, batch: Any, corners: Corners, weights: Weights, normal: Vector) -> tuple[Mask, Real]:
    """Which pairs are in trouble; and for those, the cosine between the push on the cloth and the collider's normal."""
    marks, inward = spread(0.0), normal * 0.0
    for k, weight in enumerate(weights):
        if batch.low <= k < batch.high:
            marks = maximum(marks, gather(n.trouble, batch.nodes[k], 0))
        else:
            inward += gather_points(n.outward, batch.nodes[k], 0) * weight
    troubled = (marks > LOOSE) & (dot(inward, inward) > 0.01)
    if batch.high == 1:  # a triangle has a normal of its own
        across = cross(corners[2] - corners[1], corners[3] - corners[1])
        inward = where(dot(across, inward) < 0.0, -across, across)
    return troubled, -dot(inward, normal) * length_and_inverse(inward)[1]


@inline
def _is_loose(n: Nodes, batch: Any, first: int, stop: int) -> Mask:
    """At any of these corners."""
    found = gather(n.trouble, batch.nodes[first], 0) == LOOSE
    for k in range(first + 1, stop):
        found = found | (gather(n.trouble, batch.nodes[k], 0) == LOOSE)
    return found


@inline
def _describe(n: Nodes, batch: Any, corners: Corners, kept: float) -> Real:
    """Find the closest points, and all that follows from them. Returns their distance."""
    weights, between = closest(corners, batch.second)
    (distance, inverse), gap = length_and_inverse(between), load(batch.gap, 0)
    normal, touching = between * inverse, distance <= 1e-6 * gap + 1e-14
    if bits(touching):
        normal = where(touching, _lying_normal(corners, batch), normal)
    slipped = (distance < gap) & (dot(normal, load(batch.normal, 0)) < -0.9)  # through: take it back
    aside = slipped & ~slipped
    if batch.is_troubled and batch.high - batch.low == 4:
        aside = _is_loose(n, batch, 0, batch.second) & _is_loose(n, batch, batch.second, 4)
        slipped = slipped & ~aside
    elif batch.is_troubled:  # then the collider says which side is out, and what would only hook the cloth is left out
        troubled, facing = _facing(n, batch, corners, weights, normal)
        behind = facing < (-BEHIND if batch.high == 1 else -2.0)
        slipped, aside = (troubled & behind) | (~troubled & slipped), troubled & ~behind & (facing < GRAZING)
    normal, distance = where(slipped, -normal, normal), where(slipped, -distance, distance)

    mobility, lightest, drift = spread(0.0), spread(0.0), cross(normal, load(batch.spin, 0))
    for k, weight in enumerate(weights):
        store(batch.weights[k], 0, weight)
        if batch.low <= k < batch.high:
            inverse_mass = gather(n.inverse_mass, batch.nodes[k], 0)
            store(batch.shares[k], 0, weight * inverse_mass)
            mobility, lightest = mobility + weight * weight * inverse_mass, maximum(lightest, inverse_mass)
        else:
            drift += gather_points(n.motion, batch.nodes[k], 0) * weight
    beside_pin = mobility < 0.1 * lightest
    mobility = maximum(mobility, 0.1 * lightest)  # next to a pin, the free end must not be levered away
    acts = (dot(normal, normal) > 0.5) & (mobility + batch.is_rigid > 0.0) & ~aside
    store(batch.normal, 0, where(dot(normal, normal) > 0.5, normal, load(batch.normal, 0)))
    store(batch.drift, 0, drift)
    store(batch.mobility, 0, mobility)
    store(batch.mass, 0, where(acts, 1.0 / mobility, 0.0))
    store(batch.kept, 0, where(acts, where(beside_pin, YIELDING, kept), 0.0))
    store(batch.recovery, 0, where(beside_pin, 0.0, RECOVERY))
    return distance


@inline
def look(n: Nodes, batch: Any, afresh: bool, kept: float, dt: float) -> None:
    """As a cycle begins: how much room each pair has, and the push that it starts from."""
    corners, gap, w = corners_of(n.previous, batch.nodes), load(batch.gap, 0), batch.weights
    between = (corners[1] - corners[0]) * load(w[1], 0) + (corners[2] - corners[0]) * load(w[2], 0)
    between += (corners[3] - corners[0]) * load(w[3], 0)
    distance = dot(between, load(batch.normal, 0))
    square = distance * distance
    afresh |= batch.is_round != 0 and batch.is_pressed != 0  # on a curve, a normal that lags sets it chattering
    if afresh or bits(dot(between, between) - square > maximum(square, gap * gap) * STALE**2):
        distance = _describe(n, batch, corners, kept)
    fastest = (load(batch.skin, 0) - minimum(distance, 0.0) * 10.0) * (FASTEST_RECOVERY * dt)
    recovery = minimum(load(batch.recovery, 0) * (gap - distance), fastest)
    store(batch.needed, 0, where(distance > gap, gap - distance, recovery))
    if batch.high - batch.low < 4:
        store(batch.depth, 0, 1.0 - distance / gap)
    push = load(batch.push, 0) * load(batch.kept, 0)
    store(batch.push, 0, push)
    batch.is_pressed = bits(dot(push, push) > 0.0)


@inline
def give(n: Nodes, batch: Any, push: Vector) -> None:
    for k in range(batch.low, batch.high):
        scatter_add_points(n.motion, batch.nodes[k], 0, push * load(batch.shares[k], 0))


@inline
def coulomb(
    old: Vector,
    motion: Vector,
    normal: Vector,
    needed: Real,
    mass: Real,
    sliding_mass: Real,
    friction: Real,
    most: Real,
) -> tuple[Vector, Real]:
    """The push that takes the place of `old`, given the relative motion with it; and the change along the normal."""
    opening, pressed = dot(motion, normal), dot(old, normal)
    pressing = minimum(maximum(pressed + (needed - opening) * mass, 0.0), most)
    grip = old - normal * pressed - (motion - normal * opening) * sliding_mass
    held = minimum(friction * pressing / (norm(grip) + TINY), 1.0)
    return normal * pressing + grip * held, absolute(pressing - pressed)


@inline
def solve(n: Nodes, batch: Any) -> bool:
    """Returns whether all eight have settled."""
    motion, old, mass = load(batch.drift, 0), load(batch.push, 0), load(batch.mass, 0)
    for k in range(batch.low, batch.high):
        motion += gather_points(n.motion, batch.nodes[k], 0) * load(batch.weights[k], 0)
    normal, needed = load(batch.normal, 0), load(batch.needed, 0)
    if not (batch.is_pressed or bits((dot(motion, normal) < needed) & (mass > 0.0))):
        return True
    new, change = coulomb(old, motion, normal, needed, mass, mass, load(batch.friction, 0), load(batch.most, 0))
    give(n, batch, new - old)
    store(batch.push, 0, new)
    batch.is_pressed = 1
    return not bits(change * load(batch.mobility, 0) > SETTLED * load(batch.gap, 0))
