"""The visible surface of water."""

import numpy as np

from ecs_cloth.ext import require
from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import padded_copy

from .kernels.sheets import hold_back
from .kernels.smoothing import REACH
from .sorting import bare_faces, cells_for, sheets_near

CUBE, SMOOTHING, LEVEL = 1.2, 1.8, 0.5  # the first two in particle radii; the last is a share of the rest density
FARTHEST = 2000  # spacings from the middle; a drop beyond that is left out, as the lattice would have to reach it


def surface(points: Floats, spacing: float, cloth: Floats, faces: Ints) -> tuple[Floats, Ints, Ints]:
    """Vertices and triangles round particles (n, 3), and the particle nearest to each vertex.

    It is kept to their side of the `faces` (f, 3) of `cloth` (k, 3).
    """
    splashsurf = require("pysplashsurf", "water", "a water surface")
    middle = np.median(points, axis=0) if len(points) else 0.0
    points = np.ascontiguousarray(
        points[kept := np.flatnonzero(np.abs(points - middle).max(axis=1) < FARTHEST * spacing)]
    )
    if not len(points):
        return np.zeros((0, 3)), np.zeros((0, 3), np.int64), kept
    sizes = {"particle_radius": spacing / 2, "smoothing_length": SMOOTHING, "cube_size": CUBE}
    mesh = splashsurf.reconstruct_surface(points, **sizes, iso_surface_threshold=LEVEL, multi_threading=False).mesh
    vertices, triangles = np.array(mesh.vertices).T.copy(), np.array(mesh.triangles, np.int64)
    order, owners, reach = np.empty(len(points), np.int64), np.empty(vertices.shape[1], np.int64), REACH * spacing
    cells, bounds = cells_for(points.T.copy(), len(points), reach, order, np.zeros(3))
    ordered, bare = padded_copy(points[order].T), bare_faces(cloth.T.copy(), faces, np.zeros(len(faces)))
    hold_back(
        vertices, ordered, cells, sheets_near(ordered, len(points), cells, bounds, bare, 1.1 * reach), reach, owners
    )
    return vertices.T, triangles, kept[order[owners]]
