"""Finding the edges that pass through triangles."""

from typing import NamedTuple

import numpy as np

from ..checks import Bools, Floats, Ints, read_only
from ..components.cloth_state import ClothState
from ..components.colliders import Collider, PlaneCollider
from ..components.links import Link
from ..geometry import topology
from ..geometry.shape import Shape
from ..kernels.jit import inline, kernel
from ..kernels.memory import as_vector
from ..kernels.simd import cross, dot, norm, vector
from .tree import by_halves

NUDGE = (1.3e-10, 2.9e-10, 1e-9)  # m; so that no edge goes exactly through a corner, and what lies on a floor is above
IN_PLANE = 1e-7  # the sine of an angle to a triangle, under which an edge lies along it
DEEPEST = 256  # pairs of branches that a descent may have waiting


class Sheet(NamedTuple):
    """A cloth or a collider as it is now, with a binary tree of boxes: node k has the branches 2k and 2k + 1."""

    points: Floats  # (n, 3) m
    triangles: Ints  # (f, 3); an edge of a rope repeats its last corner
    labels: Ints  # (n,) equal for points that are sewn together, and for no others of any sheet
    leaves: Ints  # (a power of two,) triangles, or -1
    boxes: Floats  # (2 x leaves, 2, 3) m


class Pierced(NamedTuple):
    """Edges of one sheet, through triangles of another. In ascending order."""

    ends: Ints  # (k, 2); the second lies behind the triangle
    faces: Ints  # (k,)
    points: Floats  # (k, 3) m


def has_triangles(collider: Collider) -> bool:
    skeleton = collider.get_skeleton()
    return skeleton is not None and len(skeleton.triangles) > 0 and not isinstance(collider, PlaneCollider)


def cloth_sheets(cloths: list[ClothState], links: list[Link]) -> list[Sheet]:
    """Torn faces are left out."""
    starts = np.cumsum([0, *(len(cloth.shape.points) for cloth in cloths)])
    first, sewn = dict(zip((cloth.owner for cloth in cloths), starts, strict=False)), [np.zeros((0, 2), np.int64)]
    for state in (link.run_state for link in links):
        if state.cloths and all(cloth in first for cloth in state.cloths):
            sewn.append(state.pairs() + [first[cloth] for cloth in state.cloths])
    labels = np.split(topology.lowest_connected(starts[-1], np.concatenate(sewn)), starts[1:-1])
    return [
        _sheet(
            cloth.positions,
            *cloth.shape.derived(_parts),
            own,
            cloth.whole_faces() if cloth.shape.has_faces else cloth.live,
        )
        for cloth, own in zip(cloths, labels, strict=False)
    ]


def collider_sheet(collider: Collider, nodes: Floats) -> Sheet:
    state, skeleton = collider.run_state, collider.get_skeleton()
    assert skeleton is not None
    if state.triangle_order is None or state.triangle_order[0] is not skeleton.triangles:
        state.triangle_order = skeleton.triangles, _order(nodes, skeleton.triangles)
    return _sheet(nodes, *state.triangle_order, -1 - np.arange(len(nodes)), np.ones(len(skeleton.triangles), bool))


def _parts(shape: Shape) -> tuple[Ints, Ints]:
    triangles = shape.triangles if shape.has_faces else shape.edges[:, [0, 1, 1]]
    return triangles, _order(shape.points, triangles)


def _order(points: Floats, triangles: Ints) -> Ints:
    return read_only(by_halves(points[triangles].mean(axis=1), np.zeros(len(triangles), np.int64)))


def _sheet(points: Floats, triangles: Ints, order: Ints, labels: Ints, whole: Bools) -> Sheet:
    leaves = np.full(1 << (len(order) - 1).bit_length(), -1)
    leaves[: len(order)] = np.where(whole[order], order, -1)
    arrays = np.array(points, order="C"), np.array(triangles, np.int64, order="C"), labels.copy(), leaves
    _fit(sheet := Sheet(*arrays, np.empty((2 * len(leaves), 2, 3))))
    return sheet


def crossings_of(one: Sheet, other: Sheet) -> tuple[Pierced, Pierced]:
    """Each one's edges through the other's triangles. Of a sheet with itself, all are in the first."""
    found, waiting = np.empty((256, 4), np.int64), np.empty((DEEPEST, 2), np.int64)
    while (count := _search(one, other, one is other, waiting, found)) > len(found):
        found = np.empty((count, 4), np.int64)
    found = np.unique(found[:count], axis=0) if count else found[:0]
    first = (found[:, 0] == 0) | (one is other)
    return _pierced(one, other, found[first, 1:]), _pierced(other, one, found[~first, 1:])


def _pierced(edges: Sheet, faces: Sheet, found: Ints) -> Pierced:
    if not len(found):
        return Pierced(found[:, :2], found[:, 2], np.zeros((0, 3)))
    found = np.unique(found, axis=0)
    corners, (start, end) = faces.triangles[found[:, 2]], edges.points[found[:, :2].T]
    normals = topology.area_vectors(faces.points, corners)
    shares = ((faces.points[corners[:, 0]] - start) * normals).sum(axis=1) / ((end - start) * normals).sum(axis=1)
    return Pierced(found[:, :2], found[:, 2], start + (end - start) * shares[:, None])


@kernel
def _fit(s: Sheet) -> None:
    count = len(s.leaves)
    for node in range(2 * count - 1, 0, -1):
        for axis in range(3):
            low, high = np.inf, -np.inf
            if node < count:
                low = min(s.boxes[2 * node, 0, axis], s.boxes[2 * node + 1, 0, axis])
                high = max(s.boxes[2 * node, 1, axis], s.boxes[2 * node + 1, 1, axis])
            elif s.leaves[node - count] >= 0:
                for corner in range(3):
                    value = s.points[s.triangles[s.leaves[node - count], corner], axis]
                    low, high = min(low, value - NUDGE[2]), max(high, value + NUDGE[2])
            s.boxes[node, 0, axis], s.boxes[node, 1, axis] = low, high


@inline
def _pierce(edges: Sheet, own: int, faces: Sheet, face: int, side: int, found: Ints, count: int) -> int:
    """Add the sides of triangle `own` that pass through `face`. Rows are the `side`, the two ends, and the face."""
    corners, nudge = faces.triangles[face], vector(NUDGE[0], NUDGE[1], NUDGE[2]) * (1.0 - 2.0 * side)
    a, b, c = (
        as_vector(faces.points[corners[0]]),
        as_vector(faces.points[corners[1]]),
        as_vector(faces.points[corners[2]]),
    )
    normal = cross(b - a, c - a)
    for k in range(3):
        i, j = edges.triangles[own, k], edges.triangles[own, (k + 1) % 3]
        if dot(as_vector(edges.points[i]) + nudge - a, normal) <= 0.0:
            i, j = j, i
        front, back = as_vector(edges.points[i]) + nudge, as_vector(edges.points[j]) + nudge
        way = back - front
        if not dot(back - a, normal) <= 0.0 < dot(front - a, normal) or -dot(way, normal) <= IN_PLANE * norm(
            way
        ) * norm(normal):
            continue
        through = (
            max(
                dot(way, cross(a - front, b - front)),
                dot(way, cross(b - front, c - front)),
                dot(way, cross(c - front, a - front)),
            )
            < 0.0
        )
        for corner in corners:
            through &= faces.labels[corner] != edges.labels[i] and faces.labels[corner] != edges.labels[j]
        if through and count < len(found):
            found[count, 0], found[count, 1], found[count, 2], found[count, 3] = side, i, j, face
        count += through
    return count


@kernel
def _search(one: Sheet, other: Sheet, same: bool, waiting: Ints, found: Ints) -> int:
    """Returns how many it found, which may be more than fit."""
    waiting[0], depth, count = 1, 1, 0
    while depth:
        depth -= 1
        a, b, near = waiting[depth, 0], waiting[depth, 1], True
        for axis in range(3):
            near &= (one.boxes[a, 0, axis] <= other.boxes[b, 1, axis]) & (
                other.boxes[b, 0, axis] <= one.boxes[a, 1, axis]
            )
        a_ends, b_ends = a >= len(one.leaves), b >= len(other.leaves)
        if near and a_ends and b_ends:
            own, theirs = one.leaves[a - len(one.leaves)], other.leaves[b - len(other.leaves)]
            count = _pierce(other, theirs, one, own, 1, found, _pierce(one, own, other, theirs, 0, found, count))
        elif near:
            for x in range(a if a_ends else 2 * a, a + 1 if a_ends else 2 * a + 2):
                for y in range(b if b_ends else x if same and a == b else 2 * b, b + 1 if b_ends else 2 * b + 2):
                    waiting[depth, 0], waiting[depth, 1], depth = x, y, depth + 1
    return count
