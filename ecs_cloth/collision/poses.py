"""Where each collider is during a frame: along a set path, or as a rigid body. Cloth, bodies and water all ask here."""

import math
from typing import Any, NamedTuple

from ..checks import Bools, Floats, Ints
from ..kernels.jit import frame_kernel, inline
from ..kernels.memory import add, as_vector, get, put
from ..kernels.simd import TINY, Vector, cross, dot, norm, vector

RIGID = 1e-6  # a squared length that changes by a smaller share has only been rounded


class Poses(NamedTuple):
    """An entry for each collider. Only a rigid body has an inverse mass, and what follows that."""

    first: Ints  # (k + 1,) where each one's nodes start
    start: Floats  # (3, nodes) m, as the frame begins and ends
    end: Floats
    radius: Floats  # (2, k) m, likewise
    turn: Floats  # (3, k) rad, in this frame
    is_plane: Bools
    friction: Floats
    inverse_mass: Floats  # (k,) 1/kg
    inverse_inertia: Floats  # (3, 3, k) 1/(kg m²), as the frame began
    most_inverse_inertia: Floats  # (k,) about any axis
    drag: Floats  # (k,) 1/s
    origin: Floats  # (3, k) m: its centre as the frame began; these two are also any other's pivot, at start and end
    center: Floats  # (3, k) m, as the cycle began
    axes: Floats  # (3, 3, k): where x, y and z had turned to by then
    velocity: Floats  # (3, k) m/s
    momentum: Floats  # (3, k) kg m²/s, angular
    flight: Floats  # (k,) s for which it moves in this cycle; 0 between cycles
    shift: Floats  # (3, k) m, and rad, that contact adds in this cycle
    twist: Floats
    moment: Floats  # (3, k) N m s², which causes that twist


@inline
def _mapped(columns: Floats, k: int, by: Vector) -> Vector:
    x, y, z = vector(1.0, 0.0, 0.0), vector(0.0, 1.0, 0.0), vector(0.0, 0.0, 1.0)
    return get(columns[0], k) * dot(by, x) + get(columns[1], k) * dot(by, y) + get(columns[2], k) * dot(by, z)


@inline
def turned_by(poses: Poses, k: int, torque: Vector) -> Vector:
    """A body's present inverse inertia, applied."""
    axes = poses.axes
    own = vector(dot(get(axes[0], k), torque), dot(get(axes[1], k), torque), dot(get(axes[2], k), torque))
    return _mapped(axes, k, _mapped(poses.inverse_inertia, k, own))


@inline
def spin_of(poses: Poses, k: int) -> Vector:
    """The turn, in rad, that a body's own momentum gives it in this cycle."""
    return turned_by(poses, k, get(poses.momentum, k)) * poses.flight[k]


@inline
def node_at(poses: Poses, k: int, node: int, progress: float, flown: float) -> Vector:
    """On its path when a share `progress` of the frame is done; or a body's, after a share `flown` of this cycle."""
    start = get(poses.start, node)
    if poses.inverse_mass[k] == 0.0:
        return start + (get(poses.end, node) - start) * progress
    arm = _mapped(poses.axes, k, start - get(poses.origin, k))
    return (
        get(poses.center, k) + arm + (get(poses.velocity, k) * poses.flight[k] + cross(spin_of(poses, k), arm)) * flown
    )


@inline
def pivot_at(poses: Poses, k: int, progress: float) -> Vector:
    origin, center = get(poses.origin, k), get(poses.center, k)
    return center if poses.inverse_mass[k] > 0.0 else origin + (center - origin) * progress


@frame_kernel
def place_nodes(poses: Poses, progress: float, out: Floats) -> None:
    """Fill `out` (3, nodes) for every collider."""
    for k in range(len(poses.friction)):
        for node in range(poses.first[k], poses.first[k + 1]):
            put(out, node, node_at(poses, k, node, progress, 0.0))


@frame_kernel
def changes_shape(poses: Poses, k: int) -> bool:
    """In this frame: by each node's distance from the one before, and from the first."""
    for node in range(poses.first[k] + 1, poses.first[k + 1]):
        for other in (node - 1, poses.first[k]):
            before, after = (
                get(poses.start, node) - get(poses.start, other),
                get(poses.end, node) - get(poses.end, other),
            )
            if abs(dot(after, after) - dot(before, before)) > RIGID * dot(before, before) + RIGID**2:
                return True
    return False


@inline
def fly(cycle: Any, poses: Poses, k: int, gravity: Floats) -> None:
    """Set a rigid body off through a cycle, by symplectic Euler. `land` ends it, once contact has had its say."""
    retained = math.exp(-poses.drag[k] * cycle.dt)
    put(poses.velocity, k, get(poses.velocity, k) * retained + as_vector(gravity) * cycle.dt)
    put(poses.momentum, k, get(poses.momentum, k) * retained)
    poses.flight[k] = cycle.dt


@inline
def land(cycle: Any, poses: Poses, k: int) -> None:
    turn = spin_of(poses, k) + get(poses.twist, k)
    add(poses.center, k, get(poses.velocity, k) * poses.flight[k] + get(poses.shift, k))
    add(poses.velocity, k, get(poses.shift, k) * (1.0 / cycle.dt))
    add(poses.momentum, k, get(poses.moment, k) * (1.0 / cycle.dt))
    for axis in range(3):
        put(poses.axes[axis], k, rotated(get(poses.axes[axis], k), turn))
    for added in (poses.shift, poses.twist, poses.moment):
        put(added, k, 0.0)
    poses.flight[k] = 0.0


@inline
def rotated(point: Vector, by: Vector) -> Vector:
    """Rodrigues' formula."""
    angle = norm(by) + TINY
    across = cross(by, point) * (1.0 / angle)
    return point + across * math.sin(angle) + cross(by, across) * ((1.0 - math.cos(angle)) / angle)
