"""Normals for smooth shading."""

from typing import Any

from ...checks import Floats
from ...kernels.jit import kernel
from ...kernels.memory import get_point, put_point
from ...kernels.simd import cross, dot, norm, vector

SMOOTH = 0.5  # on a mesh with no creases, a face within this cosine of the mean at its corner takes that mean


@kernel
def corner_normals(points: Floats, faces: Any, creases: Any, first: Any, later: Any, room: Floats, out: Any) -> None:
    """`out` (3, f, 4): the mean of the faces round each corner, but for those beyond a crease.

    `creases` is by face: the least cosine that is smoothed over. The others are to work in: `first` (v,) and `later`
    (3 f,) list each vertex's corners, and `room` (f + v, 4) holds the faces' normals and weights, and the vertices'.
    """
    flat, means = room[: len(faces)], room[len(faces) :]
    first[:], means[:] = -1, 0.0
    for face in range(len(faces)):
        a = get_point(points, faces[face, 0])
        normal = cross(get_point(points, faces[face, 1]) - a, get_point(points, faces[face, 2]) - a)
        size = norm(normal)
        normal = normal * (1.0 / size) if size > 0.0 else vector(0.0, 0.0, 0.0)
        put_point(flat, face, normal)
        flat[face, 3] = weight = size**0.5 if size > 0.0 else 0.0
        for k in range(3):
            vertex = faces[face, k]
            later[3 * face + k], first[vertex] = first[vertex], 3 * face + k
            put_point(means, vertex, get_point(means, vertex) + normal * weight)
    for vertex in range(len(means)):
        put_point(means, vertex, get_point(means, vertex) * (1.0 / max(norm(get_point(means, vertex)), 1e-100)))
    for face in range(len(faces)):
        own = get_point(flat, face)
        for k in range(3):
            total, corner = get_point(means, faces[face, k]), first[faces[face, k]]
            if creases[face] > 0.0 or dot(own, total) < SMOOTH:
                total = own * 1e-30
                while corner >= 0:
                    other = get_point(flat, corner // 3)
                    if dot(own, other) > creases[face]:
                        total = total + other * flat[corner // 3, 3]
                    corner = later[corner]
                total = total * (1.0 / max(norm(total), 1e-100))
            put_point(out[k], face, total)
