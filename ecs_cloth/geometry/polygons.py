"""A mesh as it is given, and how its polygons become triangles."""

from typing import NamedTuple

import numpy as np

from .. import checks
from ..checks import Floats, Ints
from .shape import check_size
from .text import decode


class Polygons(NamedTuple):
    vertices: Floats  # (n, 3)
    corners: Ints  # (c,) the vertex at each corner, face after face
    sizes: Ints  # (f,) corners in each face
    uv: Floats | None = None  # (c, 2)
    notes: tuple[str, ...] = ()  # what the reader passed over
    clips: tuple[str, ...] = ()  # the name of each of the file's animations, or its number if it has none


def mesh_text(data: bytes) -> str:
    """Without what tools leave in it: NUL padding, DOS's end mark, and the BOMs of files that were joined."""
    return decode(data).replace("\0", "").replace("\x1a", "").replace("\ufeff", "")


def tally(*counts: tuple[str, int]) -> tuple[str, ...]:
    """A note for each thing that was done at least once."""
    return tuple(f"{what}: {count}" for what, count in counts if count)


def strip_triangles(strip: Ints) -> Ints:
    """(t, 3), all wound as the first."""
    triangles = np.stack([strip[:-2], strip[1:-1], strip[2:]], axis=1)
    triangles[1::2] = triangles[1::2, ::-1]
    return triangles


def from_arrays(vertices: object, faces: object, uv: object) -> Polygons:
    given = checks.as_array("vertices", vertices)
    if not given.size:
        raise ValueError("vertices is empty")
    check_size(len(np.atleast_1d(given)))
    points = checks.array("vertices", given, (None, 3))
    corners: object
    if isinstance(faces, np.ndarray) and faces.ndim == 2:
        corners, sizes = faces.ravel(), np.full(len(faces), faces.shape[1])
    elif isinstance(faces, list | tuple | np.ndarray) and all(np.ndim(face) == 1 for face in faces):
        corners, sizes = [index for face in faces for index in face], np.array([len(face) for face in faces])
    else:
        raise TypeError("faces must be a list of faces, each a list of vertex indices")
    if not len(sizes):
        raise ValueError("faces is empty")
    if sizes.min() < 3:
        raise ValueError(f"faces: face {sizes.argmin()} has {sizes.min()} corners, and needs 3 or more")
    indices = checks.indices("faces", corners, len(points))
    if uv is None:
        return Polygons(points, indices, sizes)
    coordinates = checks.array("uv", uv)
    if coordinates.shape == (len(points), 2):
        return Polygons(points, indices, sizes, coordinates[indices])
    if coordinates.shape in ((len(indices), 2), (len(sizes), sizes[0], 2)):
        return Polygons(points, indices, sizes, coordinates.reshape(-1, 2))
    raise ValueError(f"uv must have a pair for each vertex or each corner, but has shape {coordinates.shape}")


def triangulate(mesh: Polygons) -> Ints:
    """(t, 3) positions in `mesh.corners`, in the faces' order and with their winding."""
    starts = np.cumsum(mesh.sizes) - mesh.sizes
    parts = [starts[mesh.sizes == 3, None] + np.arange(3), _split_quads(mesh, starts[mesh.sizes == 4])]
    for face in np.flatnonzero(mesh.sizes > 4):
        start = starts[face]
        parts.append(start + _clip_ears(mesh.vertices[mesh.corners[start : start + mesh.sizes[face]]]))
    triangles = np.concatenate(parts)
    return triangles[np.argsort(triangles.min(axis=1), kind="stable")]


def _split_quads(mesh: Polygons, starts: Ints) -> Ints:
    """Cut along the diagonal whose smaller triangle is larger: on a concave quad, the one inside."""
    points = mesh.vertices[mesh.corners[starts[:, None] + np.arange(4)]]
    normal = np.cross(points[:, 2] - points[:, 0], points[:, 3] - points[:, 1])
    ears = np.cross(np.roll(points, -1, axis=1) - points, np.roll(points, 1, axis=1) - points)
    areas = np.einsum("qck,qk->qc", ears, normal)
    turned = areas[:, [0, 2]].min(axis=1) > areas[:, [1, 3]].min(axis=1) + 1e-6 * areas.sum(axis=1)
    corners: Ints = starts[:, None] + (turned[:, None] + [0, 1, 2, 0, 2, 3]) % 4
    return corners.reshape(-1, 3)


def _clip_ears(points: Floats) -> Ints:
    import mapbox_earcut

    centred = points - points.mean(axis=0)
    normal = np.cross(centred, np.roll(centred, -1, axis=0)).sum(axis=0)
    flat = np.ascontiguousarray(np.delete(centred, np.abs(normal).argmax(), axis=1))
    found = mapbox_earcut.triangulate_float64(flat, np.array([len(flat)], np.uint32))
    triangles = np.asarray(found, np.int64).reshape(-1, 3)
    a, b, c = centred[triangles.T]
    return np.where((np.cross(b - a, c - a) @ normal < 0)[:, None], triangles[:, ::-1], triangles)
