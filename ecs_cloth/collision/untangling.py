"""Drawing cloth out of cloth.

Cloth has no inside, so the lines along which it crosses are shortened until they vanish (Volino and
Magnenat-Thalmann, "Resolving Surface Collisions through Intersection Contour Minimization", 2006). Contact is left
out round them meanwhile, or it would hold the layers as they are.
"""

from typing import NamedTuple

import numpy as np

from ..checks import Bools, Floats, Ints
from ..components.cloth_state import ClothState
from ..geometry import topology
from .crossings import Pierced, Sheet, crossings_of
from .recovery import FASTEST, Drawn

STRIDE = 0.15  # of the spacing, in a frame
CORNER = 0.06  # m, from where three or more panels meet


class Knot(NamedTuple):
    """The crossings of two cloths, or of one with itself."""

    cloths: tuple[int, int]  # in their island
    pierced: tuple[Pierced, Pierced]  # each one's edges

    @property
    def places(self) -> Floats:
        return np.concatenate([own.points for own in self.pierced])


def knots_among(sheets: list[Sheet], meets: Bools) -> list[Knot]:
    pairs = np.argwhere(np.triu(meets[:, : len(sheets)])).tolist()
    knots = (Knot((one, other), crossings_of(sheets[one], sheets[other])) for one, other in pairs)
    return [knot for knot in knots if len(knot.places)]


def loosen(cloths: list[ClothState], sheets: list[Sheet], knots: list[Knot], dt: float) -> list[Drawn]:
    """For each cloth."""
    labels, p = np.concatenate([sheet.labels for sheet in sheets]), cloths[0].stores.p
    ways, drifts, counts = np.zeros((len(labels), 3)), np.zeros((len(labels), 3)), np.zeros(len(labels))
    found = [(np.zeros((0, 5), int), np.zeros((0, 5), int), np.zeros((0, 3)))]  # an edge's ends, and a face's corners
    for knot in knots:
        for (own, other), pierced in zip((knot.cloths, knot.cloths[::-1]), knot.pierced, strict=True):
            corners = sheets[other].triangles[pierced.faces]
            rows = np.c_[pierced.ends + cloths[own].rows.start, corners + cloths[other].rows.start]
            sewn = np.c_[sheets[own].labels[pierced.ends], sheets[other].labels[corners]]
            found.append((rows, sewn, _shortening(sheets[own], sheets[other], pierced)))
    rows, sewn, way = map(np.concatenate, zip(*found, strict=True))
    # A line that ends where both layers are pinned cannot vanish, and to draw on it would only shake the cloth.
    lines = topology.lowest_connected(len(labels), sewn[:, [0, 1, 0, 2, 0, 3, 0, 4]].reshape(-1, 2))[sewn[:, 0]]
    is_held = p.pinned[rows[:, :2]].any(axis=1) & p.pinned[rows[:, 2:]].any(axis=1)
    rows, sewn, way = (own[~np.isin(lines, lines[is_held])] for own in (rows, sewn, way))
    np.add.at(ways, sewn, way[:, None] * np.array([1 / 2, 1 / 2, -1 / 3, -1 / 3, -1 / 3])[:, None])
    np.add.at(drifts, sewn, p.velocity[:, rows].mean(axis=2).T[:, None])
    np.add.at(counts, sewn, 1)
    drawn = []
    for cloth, sheet in zip(cloths, sheets, strict=True):
        chosen = np.flatnonzero(counts[sheet.labels])
        way = topology.unit(ways[joined := sheet.labels[chosen]])
        speeds = min(STRIDE * cloth.shape.spacing / dt, FASTEST) + (drifts[joined] * way).sum(axis=1) / counts[joined]
        drawn.append(Drawn(chosen + cloth.rows.start, way.T.copy(), speeds))
    return drawn


def _shortening(edges: Sheet, faces: Sheet, pierced: Pierced) -> Floats:
    """(k, 3) unit vectors along which to move each edge. The line runs on into the triangles beside it."""
    sides, count = topology.sides(edges.triangles), len(edges.points)
    order = np.argsort(keys := topology.pair_keys(sides, count).ravel())
    first, stop = (keys[order].searchsorted(topology.pair_keys(pierced.ends, count), end) for end in ("left", "right"))
    normal = topology.unit(topology.area_vectors(faces.points, faces.triangles[pierced.faces]))
    start, end = edges.points[pierced.ends.T]
    along, onward = topology.unit(end - start), np.zeros_like(start)
    for beside in (edges.triangles[order[own] // 3] for own in (first, stop - 1)):
        inward = edges.points[beside].mean(axis=1) - start
        inward -= along * _dots(inward, along)
        onward += topology.unit(np.cross(normal, np.cross(inward, along)) * np.sign(_dots(along, normal)))
    slope = _dots(along, normal)
    return topology.unit(onward * np.abs(slope) - normal * _dots(along, onward) * np.sign(slope))


def _dots(one: Floats, other: Floats) -> Floats:
    return np.asarray((one * other).sum(axis=1, keepdims=True))


def about_corners(cloth: ClothState, sheet: Sheet, sharing: Ints) -> Ints:
    """The sewn particles near where three or more meet. `sharing` counts the particles that have each label.

    Two seams that close side by side, as in an armpit, would interlock there if they could not pass through each other.
    """
    sewn, corners = (np.flatnonzero(sharing[sheet.labels] > least) for least in (1, 2))
    if not len(corners):
        return corners
    from scipy.spatial import KDTree

    return np.extract(KDTree(cloth.shape.points[corners]).query(cloth.shape.points[sewn])[0] < CORNER, sewn)
