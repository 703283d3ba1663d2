"""A mesh on fewer of its own vertices, that stays near it in each of several poses.

Edges are collapsed, short ones first. A vertex that has gone keeps a place on some triangle, so the error is known and
does not build up (Klein, Liebich and Straßer, "Mesh Reduction with Error Control", 1996).
"""

from typing import NamedTuple

import numpy as np

from ..checks import Bools, Floats, Ints, read_only
from ..kernels.jit import inline, kernel
from . import topology

MOST_FACES, MOST_RIDERS = 16, 1024  # round a vertex that may go; and the vertices that have gone, on those
GROWTH = 1.25  # of the longest edge that may collapse, from pass to pass
FLAT = 0.7  # the least cosine by which a triangle may turn


class Decimated(NamedTuple):
    kept: Ints  # (k,) vertices
    triangles: Ints  # (f, 3) and
    edges: Ints  # (m, 2) among those
    corners: Ints  # (n, 3): for every vertex, those of the triangle that it rides on
    weights: Floats  # (n, 3) of each


class _Work(NamedTuple):
    """Its lists are linked, and end in -1."""

    poses: Floats  # (n, poses, 3) m
    triangles: Ints  # (f, 3); one that has gone starts with -1
    first_corner: Ints  # (n,) a list for each vertex, of 3 x triangle + corner
    next_corner: Ints  # (3 f,)
    first_rider: Ints  # (f,) a list for each triangle, of vertices
    next_rider: Ints  # (n,)
    weights: Floats  # (n, 3)
    fans: Ints  # (2, MOST_FACES) working space, as is the rest
    riders: Ints  # (MOST_RIDERS, 2) each, and its new triangle
    places: Floats  # (MOST_RIDERS, 3)


def decimated(poses: Floats, triangles: Ints, tolerance: float, longest: float) -> Decimated:
    """`poses` are (poses, n, 3), in m as the other two are. Borders stay as they are."""
    count, sides = poses.shape[1], topology.sides(triangles)
    fixed = np.zeros(count, bool)
    fixed[sides[topology.sharing(topology.pair_keys(sides, count)) != 2]] = True
    lists = (np.full(size, -1) for size in (count, triangles.size, len(triangles), count))
    space = np.zeros((2, MOST_FACES), np.int64), np.zeros((MOST_RIDERS, 2), np.int64), np.zeros((MOST_RIDERS, 3))
    mesh = poses.swapaxes(0, 1).copy(), triangles.astype(np.int64)
    work = _Work._make([*mesh, *lists, np.full((count, 3), 1 / 3), *space])
    corners, shortest = np.arange(count).repeat(3).reshape(-1, 3), topology.lengths(poses[0], sides[:, 0]).mean()
    _decimate(work, fixed, corners, float(tolerance), max(shortest, 1e-3 * longest), float(longest))
    kept, left = np.unique(work.triangles[work.triangles[:, 0] >= 0], return_inverse=True)
    edges = topology.unique_edges(topology.sides(left := left.reshape(-1, 3)), len(kept))
    return Decimated._make(map(read_only, (kept, left, edges, corners, work.weights)))


@kernel
def greatest_error(points: Floats, corners: Ints, weights: Floats) -> float:
    """The furthest that a vertex is from its place, in m."""
    worst = 0.0
    for vertex in range(len(points)):
        (a, b, c), (u, v, w), square = corners[vertex], weights[vertex], 0.0
        for axis in range(3):
            square += (u * points[a, axis] + v * points[b, axis] + w * points[c, axis] - points[vertex, axis]) ** 2
        worst = max(worst, square)
    return float(np.sqrt(worst))


@inline
def _product(w: _Work, a: int, b: int, c: int, d: int) -> float:
    """(b - a) . (d - c), in the first pose."""
    total = 0.0
    for axis in range(3):
        total += (w.poses[b, 0, axis] - w.poses[a, 0, axis]) * (w.poses[d, 0, axis] - w.poses[c, 0, axis])
    return total


@inline
def _gather(w: _Work, vertex: int, fan: Ints) -> int:
    """Its corners, as far as they fit, and their count. Those that have gone are dropped from its list."""
    count, corner, w.first_corner[vertex] = 0, w.first_corner[vertex], -1
    while corner >= 0:
        following = w.next_corner[corner]
        if w.triangles[corner // 3, 0] >= 0:
            w.next_corner[corner], w.first_corner[vertex] = w.first_corner[vertex], corner
            fan[min(count, MOST_FACES - 1)], count = corner, count + 1
        corner = following
    return count


@inline
def _others(w: _Work, corner: int) -> tuple[int, int]:
    return w.triangles[corner // 3, (corner + 1) % 3], w.triangles[corner // 3, (corner + 2) % 3]


@inline
def _stays_sound(w: _Work, gone: int, kept: int, fan: Ints, longest: float) -> bool:
    """Whether the two share just two neighbours (Dey 1999), and no triangle would fold over or grow too long."""
    count, shared = _gather(w, kept, w.fans[1]), 0
    if count + len(fan) - 4 > MOST_FACES - 4 or len(fan) < 3 or count + len(fan) < 7:
        return False
    for corner in fan:
        b, c = _others(w, corner)
        for theirs in w.fans[1, :count]:
            d, e = _others(w, theirs)
            shared += int(b == d) + int(b == e) + int(c == d) + int(c == e)
        if b != kept and c != kept:  # the products of their normals, by Binet and Cauchy
            base, old, new = _product(w, b, c, b, c), _product(w, b, c, b, gone), _product(w, b, c, b, kept)
            both = base * _product(w, b, gone, b, kept) - old * new
            before = base * _product(w, b, gone, b, gone) - old * old
            after = base * _product(w, b, kept, b, kept) - new * new
            reach = max(_product(w, b, kept, b, kept), _product(w, c, kept, c, kept))
            if (
                both * abs(both) < FLAT**2 * before * after
                or after < 0.01 * max(base, reach) ** 2
                or reach > longest**2
            ):
                return False
    return shared == 8  # each is in two triangles of both


@inline
def _seat(w: _Work, k: int, kept: int, fan: Ints, tolerance: float) -> bool:
    """Put a rider on the triangle that it lies most within. Returns whether it is near enough in every pose."""
    rider, best = w.riders[k, 0], -np.inf
    for corner in fan:
        b, c = _others(w, corner)
        if b != kept and c != kept and best < 0.0:
            bb, bc, cc = _product(w, kept, b, kept, b), _product(w, kept, b, kept, c), _product(w, kept, c, kept, c)
            rb, rc, area = _product(w, kept, b, kept, rider), _product(w, kept, c, kept, rider), bb * cc - bc * bc
            s, t = (cc * rb - bc * rc) / area, (bb * rc - bc * rb) / area
            if min(s, t, 1.0 - s - t) > best:
                best, w.riders[k, 1], own = (
                    min(s, t, 1.0 - s - t),
                    corner,
                    (max(1.0 - s - t, 0.0), max(s, 0.0), max(t, 0.0)),
                )
                for turn in range(3):
                    w.places[k, turn] = own[turn] / (own[0] + own[1] + own[2])
    if best == -np.inf:
        return False
    (b, c), (r, s, t) = _others(w, w.riders[k, 1]), w.places[k]
    for pose in range(w.poses.shape[1]):
        square = 0.0
        for axis in range(3):
            place = r * w.poses[kept, pose, axis] + s * w.poses[b, pose, axis] + t * w.poses[c, pose, axis]
            square += (place - w.poses[rider, pose, axis]) ** 2
        if square > tolerance**2:
            return False
    return True


@inline
def _collapse(w: _Work, gone: int, kept: int, fan: Ints, tolerance: float) -> bool:
    count, w.riders[0, 0] = 1, gone
    for corner in fan:
        rider = w.first_rider[corner // 3]
        while rider >= 0:
            if count == MOST_RIDERS:
                return False
            w.riders[count, 0], count, rider = rider, count + 1, w.next_rider[rider]
    for k in range(count):
        if not _seat(w, k, kept, fan, tolerance):
            return False
    for corner in fan:
        (b, c), w.first_rider[corner // 3] = _others(w, corner), -1
        if b == kept or c == kept:
            w.triangles[corner // 3, 0] = -1
        else:
            w.triangles[corner // 3, corner % 3] = kept
            w.next_corner[corner], w.first_corner[kept] = w.first_corner[kept], corner
    for k in range(count):
        rider, corner = w.riders[k]
        w.next_rider[rider], w.first_rider[corner // 3] = w.first_rider[corner // 3], rider
        for turn in range(3):
            w.weights[rider, (corner + turn) % 3] = w.places[k, turn]
    w.first_corner[gone] = -1
    return True


@kernel
def _decimate(w: _Work, fixed: Bools, corners: Ints, tolerance: float, limit: float, longest: float) -> None:
    for corner in range(w.triangles.size):
        vertex = w.triangles[corner // 3, corner % 3]
        w.next_corner[corner], w.first_corner[vertex] = w.first_corner[vertex], corner
    while limit < GROWTH * longest:
        for gone in range(len(fixed)):
            count = _gather(w, gone, w.fans[0])
            if not fixed[gone] and count <= MOST_FACES:
                fan = w.fans[0, :count]
                for corner in fan:
                    kept = _others(w, corner)[0]
                    is_short = _product(w, gone, kept, gone, kept) < limit**2
                    if (
                        is_short
                        and _stays_sound(w, gone, kept, fan, longest)
                        and _collapse(w, gone, kept, fan, tolerance)
                    ):
                        break
        limit *= GROWTH
    for face, rider in enumerate(w.first_rider):
        while rider >= 0:
            for k in range(3):
                corners[rider, k] = w.triangles[face, k]
            rider = w.next_rider[rider]
