"""An exact test for edges that pass through triangles. It shares no code with ecs_cloth."""

from fractions import Fraction

import numpy as np
from scipy.spatial import cKDTree


def _orientation(a, b, c, d):
    """The sign of a tetrahedron's volume; in rational arithmetic wherever floats leave any doubt."""
    u, v, w = b - a, c - a, d - a
    volume = np.einsum("ij,ij->i", np.cross(u, v), w)
    doubtful = np.abs(volume) <= 1e-13 * np.abs(u).sum(axis=1) * np.abs(v).sum(axis=1) * np.abs(w).sum(axis=1)
    for k in np.flatnonzero(doubtful):
        p, q, r = ([Fraction(x) - Fraction(y) for x, y in zip(end[k], a[k], strict=True)] for end in (b, c, d))
        exact = sum(r[i] * (p[i - 2] * q[i - 1] - p[i - 1] * q[i - 2]) for i in range(3))
        volume[k] = (exact > 0) - (exact < 0)
    return np.sign(volume)


def crossings(points, faces):
    """How many times a triangle's side passes through a triangle with which it shares no corner."""
    edges = np.unique(np.sort(faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0)
    ends, corners = points[edges], points[faces]
    reach = sum(np.linalg.norm(part - part.mean(axis=1, keepdims=True), axis=2).max() for part in (ends, corners))
    near = cKDTree(ends.mean(axis=1)).sparse_distance_matrix(
        cKDTree(corners.mean(axis=1)), reach, output_type="ndarray"
    )
    edge, face = near["i"], near["j"]
    for axis in range(3):
        low, high = ends[..., axis].min(axis=1), ends[..., axis].max(axis=1)
        keep = (low[edge] <= corners[..., axis].max(axis=1)[face]) & (
            high[edge] >= corners[..., axis].min(axis=1)[face]
        )
        edge, face = edge[keep], face[keep]
    apart = (edges[edge][:, :, None] != faces[face][:, None]).all(axis=(1, 2))
    (p, q), (a, b, c) = ends[edge[apart]].transpose(1, 0, 2), corners[face[apart]].transpose(1, 0, 2)
    through = _orientation(a, b, c, p) * _orientation(a, b, c, q) < 0
    p, q, a, b, c = (part[through] for part in (p, q, a, b, c))
    turns = np.stack([_orientation(p, q, *side) for side in ((a, b), (b, c), (c, a))])
    return int(((turns >= 0).all(axis=0) | (turns <= 0).all(axis=0)).sum())


def merged(*meshes):
    """One mesh from several `(points, faces)`."""
    offsets = np.cumsum([0, *(len(points) for points, _ in meshes)])
    return np.concatenate([m[0] for m in meshes]), np.concatenate(
        [m[1] + k for m, k in zip(meshes, offsets, strict=False)]
    )
