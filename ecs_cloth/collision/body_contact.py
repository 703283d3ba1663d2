"""Contacts that move a rigid body. Those of one batch may share it, so they are solved one after another."""

from typing import Any

from ..kernels.jit import inline
from ..kernels.memory import add, get, get_point, put, put_point
from ..kernels.simd import Vector, cross, dot, norm
from .contact_solver import SETTLED, coulomb
from .nodes import Groups, Nodes
from .poses import turned_by

# m/s: a contact between solids that a sweep changes by less is done. A sweep passes on only a light body's share of
# a heavy one's weight, so with a looser bound a stack would sway.
STILL = 1e-5
# Cloth that a body squeezes passes on only its own mass's share in a sweep. So the deeper the body sinks, the more
# sweeps it gets: so many for each gap of depth, past the first part.
FIRMING, SHALLOW = 120.0, 0.1


@inline
def are_solids(batch: Any) -> bool:
    """Whether neither side is cloth."""
    return bool(batch.low == batch.high)


@inline
def _groups(n: Nodes, batch: Any, lane: int) -> tuple[int, int]:
    return n.group[batch.nodes[0, lane]], n.group[batch.nodes[3, lane]]


@inline
def _give(n: Nodes, g: Groups, batch: Any, lane: int, push: Vector) -> None:
    poses = g.poses
    for k in range(batch.low, batch.high):
        node = batch.nodes[k, lane]
        put_point(n.motion, node, get_point(n.motion, node) + push * batch.shares[k, lane])
    for side, group in enumerate(_groups(n, batch, lane)):
        body, given = g.body[group], push * (1 - 2 * side)
        if body >= 0:
            moment = cross(get(batch.point, lane) - get(poses.center, body), given)
            add(poses.shift, body, given * poses.inverse_mass[body])
            add(poses.moment, body, moment)
            add(poses.twist, body, turned_by(poses, body, moment))


@inline
def take_spins(n: Nodes, g: Groups, batch: Any) -> None:
    """Before `look`."""
    for lane in range(batch.size):
        a, b = _groups(n, batch, lane)
        put(batch.spin, lane, get(g.spin, a) * g.radius[a] + get(g.spin, b) * g.radius[b])


@inline
def start_with_bodies(n: Nodes, g: Groups, batch: Any, greatest: float) -> None:
    """After `look`: add the bodies' own mobility, and apply the pushes; between solids, up to the `greatest`."""
    poses = g.poses
    for lane in range(batch.size):
        groups, normal = _groups(n, batch, lane), get(batch.normal, lane)
        point, sliding = normal * -g.radius[groups[0]], batch.mobility[lane]
        for k in range(batch.second):
            point += get_point(n.previous, batch.nodes[k, lane]) * batch.weights[k, lane]
        for group in groups:
            body = g.body[group]
            if body >= 0:
                arm = point - get(poses.center, body)
                lever = cross(arm, normal)
                batch.mobility[lane] += poses.inverse_mass[body] + dot(lever, turned_by(poses, body, lever))
                sliding += poses.inverse_mass[body] + dot(arm, arm) * poses.most_inverse_inertia[body]
        acts = batch.kept[lane] > 0.0
        batch.mass[lane], batch.sliding_mass[lane] = acts / batch.mobility[lane], acts / sliding
        put(batch.point, lane, point)
        if batch.is_pressed >> lane & 1:
            push = get(batch.push, lane)
            if are_solids(batch) and norm(push) > 0.5 * greatest:  # a pinch that tried to open would walk
                put(batch.push, lane, push * min(greatest / norm(push), 1.0))
                batch.needed[lane] = min(batch.needed[lane], 0.0)
            _give(n, g, batch, lane, get(batch.push, lane))


@inline
def solve_with_bodies(n: Nodes, g: Groups, batch: Any, sweep: int, dt: float) -> bool:
    """Returns whether all have settled."""
    poses, settled = g.poses, True
    for lane in range(batch.size):
        motion, old, normal = get(batch.drift, lane), get(batch.push, lane), get(batch.normal, lane)
        for k in range(batch.low, batch.high):
            motion += get_point(n.motion, batch.nodes[k, lane]) * batch.weights[k, lane]
        for side, group in enumerate(_groups(n, batch, lane)):
            body = g.body[group]
            if body >= 0:
                arm = get(batch.point, lane) - get(poses.center, body)
                motion += (get(poses.shift, body) + cross(get(poses.twist, body), arm)) * (1 - 2 * side)
        if dot(old, old) > 0.0 or dot(motion, normal) < batch.needed[lane]:
            mass, sliding_mass, friction = batch.mass[lane], batch.sliding_mass[lane], batch.friction[lane]
            new, change = coulomb(
                old, motion, normal, batch.needed[lane], mass, sliding_mass, friction, batch.most[lane]
            )
            _give(n, g, batch, lane, new - old)
            put(batch.push, lane, new)
            if are_solids(batch):
                settled &= dot(new - old, new - old) * batch.mobility[lane] ** 2 < (STILL * dt) ** 2
            else:
                moved, is_firm = change * batch.mobility[lane], sweep >= FIRMING * (batch.depth[lane] - SHALLOW)
                settled &= moved < SETTLED * batch.gap[lane] and (is_firm or moved < 0.2 * batch.needed[lane])
            batch.is_pressed = 1
    return settled
