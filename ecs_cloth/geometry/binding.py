"""Binding points to a surface, so that they follow it as it moves or deforms."""

import numpy as np

from ..checks import Floats, Ints
from ..kernels.jit import kernel

CANDIDATES = 48  # triangles, by their middles, among which the nearest is sought
MOST_SWEEPS, NEAR_ENOUGH = 2000, 1e-4


def bind(points: Floats, nodes: Floats, triangles: Ints) -> tuple[Ints, Floats]:
    """For each point: the nearest triangle's nodes (3, k), and its place (k, 3) along two sides and off the plane."""
    from scipy.spatial import KDTree
    from trimesh.triangles import closest_point

    triangles = triangles[np.abs(np.linalg.det(_axes(nodes[triangles.T]))) > 0]
    count = min(CANDIDATES, len(triangles))
    near = KDTree(nodes[triangles].mean(axis=1)).query(points, count)[1].reshape(len(points), count)
    apart = closest_point(nodes[triangles[near.ravel()]], points.repeat(count, axis=0)) - points.repeat(count, axis=0)
    corners = triangles[near[np.arange(len(points)), (apart**2).sum(axis=1).reshape(-1, count).argmin(axis=1)]].T
    return corners, np.linalg.solve(_axes(nodes[corners]), (points - nodes[corners[0]])[..., None])[..., 0]


def positions_of(corners: Floats, places: Floats) -> Floats:
    """(k, 3) m, from where the `corners` (3, k, 3) are now."""
    return np.asarray(corners[0] + np.einsum("kij,kj->ki", _axes(corners), places))


@kernel
def limit_lengths(points: Floats, pairs: Ints, longest: Floats) -> None:
    """Draw together, in place, the ends of each pair that are too far apart."""
    for _ in range(MOST_SWEEPS):
        worst = 0.0
        for k in range(len(pairs)):
            a, b = points[pairs[k, 0]], points[pairs[k, 1]]
            length = ((b[0] - a[0]) ** 2 + (b[1] - a[1]) ** 2 + (b[2] - a[2]) ** 2) ** 0.5
            if length > longest[k]:
                excess = 1 - longest[k] / length
                for axis in range(3):
                    shift = (b[axis] - a[axis]) * (excess / 2)
                    a[axis], b[axis] = a[axis] + shift, b[axis] - shift
                worst = max(worst, excess)
        if worst < NEAR_ENOUGH:
            return


def _axes(corners: Floats) -> Floats:
    first, second = corners[1:] - corners[0]
    normal = np.cross(first, second)
    return np.stack([first, second, normal / np.maximum(np.linalg.norm(normal, axis=1, keepdims=True), 1e-300)], axis=2)
