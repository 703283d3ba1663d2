"""Which points of a lattice a surface encloses."""

import math

from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.simd import along, cross, get, kernel, maximum, minimum, norm, point_to_triangle, vector


@kernel
def mark_faces(points: Floats, faces: Ints, crossed: Ints, near: Bools) -> None:
    """On the lattice of whole numbers: count the faces just below each point, and mark those within a half of one."""
    for face in faces:
        a, b, c = get(points, face[0]), get(points, face[1]), get(points, face[2])
        low, high = minimum(minimum(a, b), c) - 0.5, maximum(maximum(a, b), c) + 0.5
        for i in range(max(math.ceil(along(low, 0)), 0), min(int(along(high, 0)) + 1, near.shape[0])):
            for j in range(max(math.ceil(along(low, 1)), 0), min(int(along(high, 1)) + 1, near.shape[1])):
                ray = vector(i + 1.3e-7, j + 0.7e-7, 0.0)  # aside, so that it meets no edge exactly
                u, v = along(cross(b - ray, c - ray), 2), along(cross(c - ray, a - ray), 2)
                w = along(cross(a - ray, b - ray), 2)
                if min(u, v, w) > 0.0 or max(u, v, w) < 0.0:
                    height = along(a * u + b * v + c * w, 2) / (u + v + w)
                    crossed[i, j, min(max(math.ceil(height), 0), near.shape[2] - 1)] += 1
                for k in range(max(math.ceil(along(low, 2)), 0), min(int(along(high, 2)) + 1, near.shape[2])):
                    point = vector(float(i), float(j), float(k))
                    weights = point_to_triangle(point, a, b, c)
                    near[i, j, k] |= norm(point + a * weights[1] + b * weights[2] + c * weights[3]) < 0.4999
