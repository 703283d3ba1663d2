"""Triangles for drawing colliders, and the box round a 3D plot."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..checks import Floats
from ..components.colliders import Collider, PlaneCollider, RoundCollider
from ..geometry.rotation import basis
from ..systems.contact.sampled import measure


def _patch(points: Floats) -> Floats:
    """(t, 3, 3) triangles over a lattice (rows, columns, 3)."""
    a, b, c, d = points[:-1, :-1], points[:-1, 1:], points[1:, 1:], points[1:, :-1]
    return np.concatenate([np.stack(corners, axis=2).reshape(-1, 3, 3) for corners in ((a, b, c), (a, c, d))])


def _capsule(a: Floats, b: Floats, radius: float) -> Floats:
    radius *= 0.96  # matplotlib sorts whole triangles by depth, so it would show through cloth that lies on it
    length = float(np.linalg.norm(b - a))
    axis = (b - a) / length if length else np.array([0.0, 0.0, 1.0])
    cap, shaft = np.linspace(0, np.pi / 2, 13), np.linspace(0, length, 40 if length else 2)[1:-1]
    height = np.concatenate([-radius * np.cos(cap), shaft, length + radius * np.sin(cap)])
    girth = radius * np.concatenate([np.sin(cap), np.ones_like(shaft), np.cos(cap)])
    angle, (first, second) = np.linspace(0, 2 * np.pi, 49)[:, None], basis(axis)
    return _patch(
        a + height[:, None, None] * axis + girth[:, None, None] * (np.cos(angle) * first + np.sin(angle) * second)
    )


def solid_triangles(collider: Collider, around: Floats) -> Floats:
    """(t, 3, 3). A user's shape is drawn as far as it lies near the points `around`."""
    nodes, skeleton = collider._nodes(), collider._skeleton()
    if skeleton is None:
        return _traced(collider, np.concatenate([around, nodes]))
    if isinstance(collider, RoundCollider):
        return _capsule(nodes[0], nodes[-1], collider.radius)
    if isinstance(collider, PlaneCollider) or getattr(collider, "inside", False):
        return np.zeros((0, 3, 3))
    triangles: Floats = nodes[skeleton.triangles]
    while len(triangles) < 3000:  # small ones, so that sorting by depth works
        a, b, c = triangles.transpose(1, 0, 2)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        triangles = np.concatenate([np.stack(t, axis=1) for t in ((a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca))])
    return triangles


def _traced(collider: Collider, around: Floats, cells: int = 64) -> Floats:
    """The faces between a lattice's inside and outside cells, with their corners drawn onto the surface."""

    def distance(points: Floats) -> tuple[Floats, Floats]:
        return measure(collider, points, collider._pivot(), collider._orientation)

    size = 1.5 * np.ptp(around, axis=0).max() or 2.0
    corner, step = (around.min(axis=0) + around.max(axis=0) - size) / 2, size / cells
    lattice = np.indices((cells,) * 3).reshape(3, -1).T
    inside = (distance(corner + (lattice + 0.5) * step)[0] < 0).reshape((cells,) * 3)
    quads = []
    for axis in range(3):
        normal, u, v = np.roll(np.eye(3), -axis, axis=0)
        quads.append(np.argwhere(np.diff(inside, axis=axis))[:, None] + normal + np.array([0 * u, u, u + v, v]))
    points = corner + np.concatenate(quads)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3) * step
    if len(points):
        distances, normals = distance(points)
        points -= (distances[:, None] + step / 4) * normals
    return np.array(points).reshape(-1, 3, 3)


def plane_corners(plane: PlaneCollider, points: Floats) -> Floats:
    """(4, 3): the part of the plane that lies under `points`, and a little more."""
    first, second = basis(plane.normal)
    flat = (points - plane.point) @ np.stack([first, second], axis=1)
    margin = 0.1 * np.ptp(points, axis=0).max()
    (left, low), (right, high) = flat.min(axis=0) - margin, flat.max(axis=0) + margin
    corners = ((left, low), (right, low), (right, high), (left, high))
    return np.array([plane.point + x * first + y * second for x, y in corners])


def frame_3d(axes: Any, points: Floats) -> None:
    """Fit the axes round `points`, with a metre as long on each."""
    if len(points):
        middle, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        extent = np.maximum(extent, 0.25 * extent.max() or 1.0)
        xlim, ylim, zlim = np.stack([middle - extent / 2, middle + extent / 2], axis=1)
        axes.set(xlim=xlim, ylim=ylim, zlim=zlim)
        axes.set_box_aspect(extent, zoom=0.9 + 0.15 * (extent[2] < 0.4 * extent.max()))
        azimuth, elevation = np.radians([axes.azim, axes.elev])
        sight = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
        on_page = extent * np.sqrt(1 - sight**2)
        for axis, name, size in zip((axes.xaxis, axes.yaxis, axes.zaxis), "xyz", on_page / on_page.max(), strict=True):
            if size < 0.18:  # seen end on, it has no room for numbers
                axis.set_ticks([])
            else:
                axis.set_major_locator(MaxNLocator(max(round(5 * size), 2), steps=[1, 2, 2.5, 5, 10]))
                axis.set_label_text(f"{name} (m)")
                axis.labelpad = 4 + 14 * size**2
    axes.grid(False)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.pane.set_visible(False)
