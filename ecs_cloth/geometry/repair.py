"""Turning the polygons that people have into a mesh that can be simulated."""

import itertools

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints
from . import topology
from .polygons import Polygons, tally, triangulate
from .shape import MeshShape, check_size

COINCIDENT = 1e-6  # of the mesh's size: about what float32, or six decimals, can tell apart
FLAT = 1e-6  # a triangle lower than this share of its base has no area


def check_weld(weld: object) -> bool | float | None:
    return weld if weld is None or isinstance(weld, bool) else checks.positive("weld", weld)


def repair(mesh: Polygons, weld: bool | float | None) -> MeshShape:
    """`weld` is None to close open seams only, True or a distance to merge all that coincides, or False."""
    corners = triangulate(mesh)
    points, triangles = mesh.vertices, mesh.corners[corners]
    unused = len(points) - len(np.unique(mesh.corners))
    reach = weld if isinstance(weld, float) else COINCIDENT * float(np.ptp(points[mesh.corners], axis=0).max())
    welded = 0
    if weld is not False and reach > 0 and len(triangles):
        merged = _coincident(points, np.unique(triangles), reach) if weld else _stitch(points, triangles, reach)
        welded, triangles = int((merged != np.arange(len(points))).sum()), merged[triangles]

    solid = _has_area(points, triangles)
    corners, triangles = corners[solid], triangles[solid]
    if not len(triangles):
        raise ValueError("the mesh has no face with any area")
    first = first_copies(triangles)
    repeats, corners, triangles = len(triangles) - len(first), corners[first], triangles[first]
    turned = wound_backwards(triangles, len(points))
    corners[turned], triangles[turned] = corners[turned, ::-1], triangles[turned, ::-1]
    used, renumbered = np.unique(triangles, return_inverse=True)
    check_size(len(used))

    uv = None if mesh.uv is None else mesh.uv[corners]
    done = tally(
        ("coincident vertices welded", welded),
        ("faces with fewer than three corners dropped", int((mesh.sizes < 3).sum())),
        ("faces with no area dropped", int((~solid).sum())),
        ("repeated faces dropped", repeats),
        ("unused vertices dropped", max(unused, len(points) - len(used) - welded)),
        ("faces turned to match their neighbours", int(turned.sum())),
        ("corners whose UV is not finite given zero", 0 if uv is None else int((~np.isfinite(uv)).any(axis=2).sum())),
    )
    uv = None if uv is None else np.nan_to_num(uv, posinf=0.0, neginf=0.0)
    return MeshShape(points[used], renumbered.reshape(-1, 3), uv, (*mesh.notes, *done))


def _coincident(points: Floats, among: Ints, reach: float) -> Ints:
    """For each point, the lowest that it coincides with. Only those `among` are compared."""
    pairs = []
    # Two points within `reach` share a cell in at least one of these eight staggered grids.
    for offset in itertools.product((0.0, 0.5), repeat=3):
        cells = np.floor(points[among] / (2 * reach) + offset)
        order = np.lexsort(cells.T)
        together = (cells[order[1:]] == cells[order[:-1]]).all(axis=1)
        pairs.append(among[np.stack([order[:-1], order[1:]], axis=1)[together]])
    near = np.concatenate(pairs)
    return topology.lowest_connected(len(points), near[topology.lengths(points, near) <= reach])


def _stitch(points: Floats, triangles: Ints, reach: float) -> Ints:
    """Merge the ends of edges of no length, and of open edges that meet one other edge and no more.

    That joins UV seams and loose triangles, and leaves layers that only lie on each other apart.
    """
    count, sides = len(points), topology.sides(triangles).reshape(-1, 2)
    collapsed = sides[topology.lengths(points, sides) <= reach]
    triangles = topology.lowest_connected(count, collapsed)[triangles]
    triangles = triangles[_has_area(points, triangles)]
    triangles = triangles[first_copies(triangles)]
    sides = topology.sides(triangles).reshape(-1, 2)
    place = _coincident(points, np.unique(sides[topology.sharing(topology.pair_keys(sides, count)) == 1]), reach)
    one, other = topology.twins(topology.pair_keys(place[sides], count)).T
    apex = place[triangles].ravel()
    keys = topology.pair_keys(sides, count)
    apart = keys[one] != keys[other]
    seams = sides[one[apart & (apex[one] != apex[other])]]  # two layers of one face are no seam
    loose = len(seams) and np.mean(topology.sharing(keys) == 1) > 0.9  # as in an STL file
    sewn = np.arange(count) if loose else np.flatnonzero(np.isin(place, place[seams]))
    return topology.lowest_connected(count, np.concatenate([collapsed, np.stack([sewn, place[sewn]], axis=1)]))


def _has_area(points: Floats, triangles: Ints) -> Bools:
    base = topology.lengths(points, topology.sides(triangles)).max(axis=1, initial=0.0)
    solid: Bools = 2 * np.linalg.norm(topology.area_vectors(points, triangles), axis=1) > FLAT * base**2
    return solid


def first_copies(triangles: Ints) -> Ints:
    return np.sort(np.unique(np.sort(triangles, axis=1), axis=0, return_index=True)[1])


def wound_backwards(triangles: Ints, count: int) -> Bools:
    """The triangles that wind against most of their piece. A one-sided piece is left as it is."""
    sides = topology.sides(triangles).reshape(-1, 2)
    one, other = topology.twins(topology.pair_keys(sides, count)).T
    clash = sides[one, 0] == sides[other, 0]
    if not clash.any():
        return np.zeros(len(triangles), bool)
    # Node 2t is the front of triangle t, and node 2t + 1 its back.
    fronts = np.stack([one // 3 * 2, other // 3 * 2 + clash], axis=1)
    front, back = topology.lowest_connected(2 * len(triangles), np.concatenate([fronts, fronts ^ 1])).reshape(-1, 2).T
    votes = np.bincount(front, minlength=2 * len(triangles))
    turned: Bools = (votes[front] < votes[back]) | ((votes[front] == votes[back]) & (front > back))
    return turned
