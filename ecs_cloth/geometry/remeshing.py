"""Meshing a curved surface afresh, after Botsch and Kobbelt, "A Remeshing Approach to Multiresolution Modeling" (2004).

Borders, UV seams and edges that more than two faces share are lines that the new mesh follows.
"""

import math

import numpy as np

from ..checks import Floats, Ints
from . import editing, topology
from .editing import Draft
from .original import Original
from .shape import MeshShape, check_size

ROUNDS, FINISHES, MOST_STEPS, TRIALS = 5, 3, 200, 24
THIN, THINNEST = math.radians(26), math.radians(22)
WIDEST_EAR = math.radians(80)
MOST_SWELLING = 1.5  # of the depth by which edges cut through the old surface


def remeshed(mesh: MeshShape, spacing: float) -> MeshShape:
    check_size(round(mesh.areas.sum() / (math.sqrt(0.75) * spacing**2)))
    if spacing > (size := np.ptp(mesh.points, axis=0).max()) / 2:
        raise ValueError(f"spacing is {spacing:g} m, which is too coarse for a mesh {size:.3g} m across")
    original, rng = Original(mesh, spacing), np.random.default_rng(0)
    draft = original.draft()
    for number in range(ROUNDS + FINISHES):
        finishing = number >= ROUNDS  # then shape matters more than size
        longest = (1.8 if finishing else 4 / 3) * spacing
        while editing.split(draft, longest):
            pass
        for _ in range(MOST_STEPS):
            if not editing.collapse(draft, (0.4 if finishing else 0.8) * spacing, longest, THIN * finishing, rng):
                break
        for _ in range(2):
            for _ in range(MOST_STEPS):
                if not editing.flip(draft):
                    break
            _relax(draft, original, careful=finishing)
    editing.split(draft, np.inf, WIDEST_EAR)
    _widen(draft, original, spacing, rng)
    uv = original.uv_of(draft)
    _swell(draft, original, float(mesh.areas.sum()))
    used, triangles = np.unique(draft.triangles, return_inverse=True)
    return MeshShape(draft.points[used], triangles, uv, mesh.repairs)


def _relax(draft: Draft, original: Original, careful: bool) -> None:
    """Slide each vertex toward the middle of its neighbours, over the old surface or along its line."""
    old, triangles, count = draft.points, draft.triangles, len(draft.points)
    areas, normals = topology.area_vectors(old, triangles), draft.normals()
    shift = topology.mean_by_vertex(triangles, old[triangles].mean(axis=1), np.linalg.norm(areas, axis=1), count) - old
    shift -= normals * (shift * normals).sum(axis=1, keepdims=True)
    new, free = old.copy(), np.setdiff1d(triangles, draft.lines)
    if len(free):
        charts = _by_vertex(triangles, draft.charts, count)
        new[free] = original.onto_faces((old + shift)[free], normals[free], charts[free])[0]
    if len(sliding := np.setdiff1d(draft.lines, np.flatnonzero(draft.fixed))):
        lengths = topology.lengths(old, draft.lines)
        middles = topology.mean_by_vertex(draft.lines, old[draft.lines].mean(axis=1), lengths, count)
        new[sliding] = original.onto_lines(middles[sliding], _by_vertex(draft.lines, draft.curves, count)[sliding])
    _move(draft, new, THIN if careful else 0.1)


def _widen(draft: Draft, original: Original, spacing: float, rng: np.random.Generator) -> None:
    """In pleats that are finer than the spacing some triangles stay thin. Their corners try places nearby."""
    for _ in range(TRIALS):
        editing.flip(draft)
        points, triangles, count = draft.points, draft.triangles, len(draft.points)
        thin = triangles[topology.angles_of(points[triangles]).min(axis=1) < THINNEST]
        if not len(tried := np.setdiff1d(thin, np.flatnonzero(draft.fixed))):
            return
        near = triangles[np.isin(triangles, tried).any(axis=1)]
        for _ in range(TRIALS):
            ranks, new = np.zeros(count), points.copy()
            ranks[tried] = rng.uniform(1, 2, len(tried))
            moved = np.setdiff1d(tried, near[ranks[near] < ranks[near].max(axis=1, keepdims=True)])  # no two neighbours
            new[moved] += rng.normal(0, 0.04 * spacing, (len(moved), 3))
            if len(sliding := np.intersect1d(moved, draft.lines)):
                new[sliding] = original.onto_lines(new[sliding], _by_vertex(draft.lines, draft.curves, count)[sliding])
            least = np.full((2, count), THIN)
            for own, places in zip(least, (points, new), strict=True):
                np.minimum.at(own, near, topology.angles_of(places[near]).min(axis=1, keepdims=True))
            better = moved[least[1, moved] > least[0, moved]]
            points[better] = new[better]


def _move(draft: Draft, new: Floats, least: float) -> None:
    """But not the corners of a triangle that would turn over, or get an angle under `least` that is worse."""
    old, triangles = draft.points, draft.triangles
    areas, floor = (
        topology.area_vectors(old, triangles),
        np.minimum(topology.angles_of(old[triangles]).min(axis=1), least),
    )
    while True:
        turned = (topology.area_vectors(new, triangles) * areas).sum(axis=1) < 0
        if not len(spoilt := triangles[turned | (topology.angles_of(new[triangles]).min(axis=1) < floor)]):
            draft.points = new
            return
        new[spoilt] = old[spoilt]


def _swell(draft: Draft, original: Original, area: float) -> None:
    """Flat triangles cut across curves, and so lose cloth. Each vertex goes outward, by the depth of the cut."""
    points, triangles, normals = draft.points, draft.triangles, draft.normals()
    middles, facing = points[triangles].mean(axis=1), topology.unit(topology.area_vectors(points, triangles))
    cuts = original.onto_faces(middles, facing, draft.charts)[0] - middles
    depths = (topology.mean_by_vertex(triangles, cuts, np.ones(len(cuts)), len(points)) * normals).sum(axis=1)
    outward, shares = normals * depths[:, None], np.linspace(0, MOST_SWELLING, 31)
    areas = [np.linalg.norm(topology.area_vectors(points + own * outward, triangles), axis=1).sum() for own in shares]
    _move(draft, points + shares[np.abs(np.array(areas) - area).argmin()] * outward, THINNEST)


def _by_vertex(elements: Ints, labels: Ints, count: int) -> Ints:
    found = np.zeros(count, np.int64)
    found[elements] = labels[:, None]
    return found
