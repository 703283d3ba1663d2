"""A servo that keeps a rigid body on its path, with a limited force."""

import math
from typing import Any, NamedTuple

from ...checks import Floats
from ...collision.poses import Poses, rotated
from ...kernels.jit import inline
from ...kernels.memory import as_vector, get, put
from ...kernels.simd import TINY, Vector, cross, dot, norm

START, TRAVEL, RAIL, TURN = range(4)
CATCHING_UP = 0.004  # s, in which an error fades; several of a rigid body's longest cycles
STICKING = 0.03  # of its force: how much more it takes to push it back; or two fingers would wander together


class Course(NamedTuple):
    """For one frame."""

    # (3, 4): where the path starts and its travel, in m; the unit direction in which the body lags; the turn, in rad
    vectors: Floats
    axes: Floats  # (3, 3): where the body's own should be at the start, as `Poses.axes` has them
    inertia: Floats  # (3, 3) kg m²
    max_force: float  # N
    is_pressing: bool


@inline
def _limited(vector: Vector, most: float) -> Vector:
    return vector * min(most / (norm(vector) + TINY), 1.0)


@inline
def follow(cycle: Any, poses: Poses, k: int, gravity: Floats, c: Course) -> None:
    """The force is limited along the rail and, apart from that, across it. So a load does not loosen a pinch."""
    most, travel, rail = c.max_force * poses.inverse_mass[k], get(c.vectors, TRAVEL), get(c.vectors, RAIL)
    error = get(c.vectors, START) + travel * cycle.start - get(poses.center, k)
    lag, change = rail * dot(error, rail), travel * (1.0 / cycle.frame_dt) - get(poses.velocity, k)
    for part in (lag, error - lag):  # no faster than it can stop from
        change += _limited(part * (1.0 / CATCHING_UP), math.sqrt(most * norm(part)))
    along = rail * dot(change, rail)
    braking = min(
        max(-dot(get(poses.velocity, k), rail) + dot(travel, rail) / cycle.frame_dt, 0.0), STICKING * most * cycle.dt
    )
    gained = _limited(along, most * cycle.dt + braking * c.is_pressing) + _limited(change - along, most * cycle.dt)
    put(poses.velocity, k, get(poses.velocity, k) + gained - as_vector(gravity) * cycle.dt)

    turn = get(c.vectors, TURN)
    spin, momentum = turn * (1.0 / cycle.frame_dt), turn * 0.0
    for axis in range(3):
        spin += cross(get(poses.axes[axis], k), rotated(get(c.axes, axis), turn * cycle.start)) * (0.5 / CATCHING_UP)
    for axis in range(3):
        turned = get(poses.axes[0], k) * c.inertia[0, axis] + get(poses.axes[1], k) * c.inertia[1, axis]
        momentum += (turned + get(poses.axes[2], k) * c.inertia[2, axis]) * dot(get(poses.axes[axis], k), spin)
    put(poses.momentum, k, momentum)
