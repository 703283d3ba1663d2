"""Triangles for drawing colliders."""

import numpy as np

from ..checks import Floats, Ints
from ..collision.sampled import distances_to
from ..components.colliders import Collider
from ..geometry.rotation import basis


def capsule(a: Floats, b: Floats, radius: float, sides: int = 48) -> tuple[Floats, Ints]:
    """A closed mesh of rings between two poles. No triangle is without area, as it would have no normal."""
    length = float(np.linalg.norm(b - a))
    axis = (b - a) / length if length else np.array([0.0, 0.0, 1.0])
    cap, shaft = (
        np.linspace(0, np.pi / 2, sides // 4 + 1)[1:],
        np.linspace(0, length, 5 * sides // 6 if length else 1)[1:],
    )
    height = np.concatenate([-radius * np.cos(cap), shaft, length + radius * np.sin(cap[:-1])])
    girth = radius * np.concatenate([np.sin(cap), np.ones_like(shaft), np.cos(cap[:-1])])
    angle, (first, second) = np.linspace(0, 2 * np.pi, sides, endpoint=False)[:, None], basis(axis)
    rings = a + height[:, None, None] * axis + girth[:, None, None] * (np.cos(angle) * first + np.sin(angle) * second)
    points = np.concatenate([[a - radius * axis], rings.reshape(-1, 3), [b + radius * axis]])
    ids = np.pad(np.arange(1, len(points) - 1).reshape(rings.shape[:2]), ((1, 1), (0, 0)))
    ids[-1] = len(points) - 1
    beside = np.roll(ids, -1, axis=1)
    lower, upper = np.dstack([ids[:-1], beside[:-1], beside[1:]]), np.dstack([ids[:-1], beside[1:], ids[1:]])
    return points, np.concatenate([lower[1:], upper[:-1]]).reshape(-1, 3)


def traced(collider: Collider, around: Floats, cells: int = 64) -> tuple[Floats, Ints]:
    """A user's shape, as far as it lies near the points `around`, about its own centre and unturned.

    These are the faces between a lattice's inside and outside cells, with their corners drawn onto the surface.
    """

    def distance(points: Floats) -> tuple[Floats, Floats]:
        return distances_to(collider, points, np.zeros(3), np.eye(3))

    around = np.concatenate([(around - collider.get_pivot()) @ collider.run_state.orientation, np.zeros((1, 3))])
    size = 1.5 * np.ptp(around, axis=0).max() or 2.0
    corner, step = (around.min(axis=0) + around.max(axis=0) - size) / 2, size / cells
    lattice = np.indices((cells,) * 3).reshape(3, -1).T
    inside = (distance(corner + (lattice + 0.5) * step)[0] < 0).reshape((cells,) * 3)
    quads = []
    for axis in range(3):
        normal, u, v = np.roll(np.eye(3, dtype=int), -axis, axis=0)
        rise = np.diff(inside.astype(np.int8), axis=axis)
        square = normal + np.array([0 * u, u, u + v, v])
        quads += [np.argwhere(rise < 0)[:, None] + square, np.argwhere(rise > 0)[:, None] + square[::-1]]
    places, triangles = np.unique(
        np.concatenate(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3), axis=0, return_inverse=True
    )
    points = corner + places * step
    if len(points):
        distances, normals = distance(points)
        points -= (distances[:, None] + step / 4) * normals
    return points, triangles.reshape(-1, 3)


def plane_patch(point: Floats, normal: Floats, around: Floats) -> tuple[Floats, Ints]:
    """The part of the plane that lies under the points `around`, and a little more."""
    first, second = basis(normal)
    around = around if len(around) else point + np.array([first + second, -first - second])
    flat = (around - point) @ np.stack([first, second], axis=1)
    margin = 0.1 * np.ptp(around, axis=0).max()
    (left, low), (right, high) = flat.min(axis=0) - margin, flat.max(axis=0) + margin
    corners = ((left, low), (right, low), (right, high), (left, high))
    return np.array([point + x * first + y * second for x, y in corners]), np.array([(0, 1, 2), (0, 2, 3)])
