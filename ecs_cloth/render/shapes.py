"""Triangles for things that have none."""

import numpy as np

from ..checks import Floats, Ints
from ..geometry import topology
from ..geometry.rotation import basis

_SIDES = 6
_RING = np.arange(_SIDES)
_NEXT = (_RING + 1) % _SIDES
# Two rings, and then a tip at each end.
_ROD = np.concatenate(
    [
        np.c_[_RING, _NEXT, _NEXT + _SIDES],
        np.c_[_RING, _NEXT + _SIDES, _RING + _SIDES],
        np.c_[_NEXT, _RING, np.full(_SIDES, 2 * _SIDES)],
        np.c_[_RING + _SIDES, _NEXT + _SIDES, np.full(_SIDES, 2 * _SIDES + 1)],
    ]
)
_OCTAHEDRON = np.array([(0, 1, 2), (1, 3, 2), (3, 4, 2), (4, 0, 2), (1, 0, 5), (3, 1, 5), (4, 3, 5), (0, 4, 5)])


def rods(nodes: Floats, edges: Ints, radii: Floats) -> tuple[Floats, Ints, Ints]:
    """Vertices, triangles, and the node that each vertex is at. `radii` is by node, in m."""
    axis = topology.unit(nodes[edges[:, 1]] - nodes[edges[:, 0]])
    first = topology.unit(np.cross(axis, np.eye(3)[np.abs(axis).argmin(axis=1)]))
    angles = _RING[:, None] * 2 * np.pi / _SIDES
    ring = np.cos(angles) * first[:, None] + np.sin(angles) * np.cross(axis, first)[:, None]
    owners = edges[:, [0] * _SIDES + [1] * _SIDES + [0, 1]]
    points = nodes[owners] + radii[owners, None] * np.hstack([ring, ring, -axis[:, None], axis[:, None]])
    return points.reshape(-1, 3), _repeated(_ROD, len(edges)), owners.ravel()


def drops(points: Floats, radius: float) -> tuple[Floats, Ints, Ints]:
    """As `rods`."""
    corners = points[:, None] + radius * np.vstack([np.eye(3), -np.eye(3)])
    return corners.reshape(-1, 3), _repeated(_OCTAHEDRON, len(points)), np.arange(len(points)).repeat(6)


def endless(point: Floats, normal: Floats, eye: Floats, reach: float) -> tuple[Floats, Ints]:
    """A plane, to `reach` from under the `eye`. Its triangles face along `normal`."""
    axes = np.array(basis(normal))
    flat = axes @ (eye - point) + reach * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
    return point + flat @ axes, np.array([(0, 1, 2), (0, 2, 3)])


def inward(points: Floats, triangles: Ints) -> Ints:
    """The triangles of a room, turned to face into it."""
    volume = ((points[triangles[:, 0]] - points.mean(axis=0)) * topology.area_vectors(points, triangles)).sum()
    return triangles[:, ::-1] if volume > 0 else triangles


def sharp_edges(points: Floats, triangles: Ints) -> Ints:
    """(m, 2): where two faces meet at more than 30°."""
    sides = topology.sides(triangles).reshape(-1, 2)
    _, first, which = np.unique(topology.pair_keys(sides, len(points)), return_index=True, return_inverse=True)
    normals = topology.unit(topology.area_vectors(points, triangles)).repeat(3, axis=0)
    return np.asarray(sides[(normals * normals[first[which]]).sum(axis=1) < np.cos(np.pi / 6)])


def _repeated(triangles: Ints, count: int) -> Ints:
    return np.asarray((triangles + (triangles.max() + 1) * np.arange(count)[:, None, None]).reshape(-1, 3))
