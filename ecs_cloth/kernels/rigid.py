"""Moving colliders through a frame: along a set path, or as rigid bodies."""

import math
from typing import NamedTuple

from ..checks import Floats
from .jit import frame_kernel, inline
from .lanes import TINY, Vector, cross, dot, norm, vector
from .memory import add, get, put
from .pairs import Nodes


class Bodies(NamedTuple):
    """An entry for each group of `Nodes`. Only a rigid body has an inverse mass."""

    friction: Floats  # (groups,); negative: take the other side's
    is_set: Floats  # (groups,) 1 for a collider whose path is given, and otherwise 0
    inverse_mass: Floats  # (groups,) 1/kg
    inverse_inertia: Floats  # (3, 3, groups) 1/(kg m²), as the frame began
    most_inverse_inertia: Floats  # (groups,) about any axis
    drag: Floats  # (groups,) 1/s
    center: Floats  # (3, groups) m
    velocity: Floats  # (3, groups) m/s
    momentum: Floats  # (3, groups) kg m²/s, angular
    axes: Floats  # (3, 3, groups): where x, y and z have turned to since the frame began
    spin: Floats  # (3, groups) rad in this step, before contact
    shift: Floats  # (3, groups) m, and rad, that contact adds in this step
    twist: Floats
    moment: Floats  # (3, groups) N m s², which causes that twist
    impulse: Floats  # (3, groups) N s, received in this frame


class Paths(NamedTuple):
    first: int  # node
    start: Floats  # (3, collider nodes) m, as the frame begins; for a rigid body, from its centre
    end: Floats


@inline
def _mapped(columns: Floats, body: int, by: Vector) -> Vector:
    x, y, z = vector(1.0, 0.0, 0.0), vector(0.0, 1.0, 0.0), vector(0.0, 0.0, 1.0)
    return get(columns[0], body) * dot(by, x) + get(columns[1], body) * dot(by, y) + get(columns[2], body) * dot(by, z)


@inline
def turned_by(b: Bodies, body: int, torque: Vector) -> Vector:
    """The present inverse inertia, applied."""
    own = vector(
        dot(get(b.axes[0], body), torque), dot(get(b.axes[1], body), torque), dot(get(b.axes[2], body), torque)
    )
    return _mapped(b.axes, body, _mapped(b.inverse_inertia, body, own))


@inline
def _rotated(point: Vector, by: Vector) -> Vector:
    angle = norm(by) + TINY
    across = cross(by, point) * (1.0 / angle)
    return point + across * math.sin(angle) + cross(by, across) * ((1.0 - math.cos(angle)) / angle)


@frame_kernel
def start_bodies(n: Nodes, b: Bodies, paths: Paths, gravity: Floats, before: float, after: float, dt: float) -> None:
    """Place the colliders' nodes for a step between two fractions of the frame."""
    for body in range(len(b.inverse_mass)):
        if b.inverse_mass[body] > 0.0:
            retained = math.exp(-b.drag[body] * dt)
            put(b.velocity, body, get(b.velocity, body) * retained + get(gravity, 0) * dt)
            put(b.momentum, body, get(b.momentum, body) * retained)
            put(b.spin, body, turned_by(b, body, get(b.momentum, body)) * dt)
    for index in range(paths.start.shape[1]):
        node, start = paths.first + index, get(paths.start, index)
        body = n.group[node]
        if b.inverse_mass[body] > 0.0:
            arm = _mapped(b.axes, body, start)
            put(n.previous, node, get(b.center, body) + arm)
            put(n.position, node, get(n.previous, node) + get(b.velocity, body) * dt + cross(get(b.spin, body), arm))
        else:
            put(n.previous, node, start + (get(paths.end, index) - start) * before)
            put(n.position, node, start + (get(paths.end, index) - start) * after)


@frame_kernel
def finish_bodies(b: Bodies, dt: float) -> None:
    for body in range(len(b.inverse_mass)):
        if b.inverse_mass[body] > 0.0:
            add(b.velocity, body, get(b.shift, body) * (1.0 / dt))
            add(b.center, body, get(b.velocity, body) * dt)
            add(b.momentum, body, get(b.moment, body) * (1.0 / dt))
            for axis in range(3):
                put(b.axes[axis], body, _rotated(get(b.axes[axis], body), get(b.spin, body) + get(b.twist, body)))
            put(b.shift, body, 0.0)
            put(b.twist, body, 0.0)
            put(b.moment, body, 0.0)
