"""The local steps of remeshing. Each takes many at once, chosen so that no two touch the same triangle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..checks import Bools, Floats, Ints
from . import topology
from .topology import unit


@dataclass
class Draft:
    """A mesh as it is being changed. Vertices that have been removed stay in `points`."""

    points: Floats  # (n, 3) m
    triangles: Ints  # (f, 3)
    charts: Ints  # (f,) the part of the surface, between its borders and seams, that each lies in
    lines: Ints  # (k, 2) the edges along those
    curves: Ints  # (k,) the run of them, from corner to corner, that each belongs to
    fixed: Bools  # (n,) the corners

    def edges(self) -> tuple[Ints, Ints]:
        """(m, 2); and (f, 3) the one opposite each corner."""
        keys, sides = np.unique(
            topology.pair_keys(topology.sides(self.triangles), len(self.points)), return_inverse=True
        )
        return np.stack(np.divmod(keys, len(self.points)), axis=1), sides

    def are_lines(self, pairs: Ints) -> Bools:
        return np.isin(topology.pair_keys(pairs, len(self.points)), topology.pair_keys(self.lines, len(self.points)))

    def normals(self) -> Floats:
        """(n, 3)"""
        areas = topology.area_vectors(self.points, self.triangles)
        return unit(topology.mean_by_vertex(self.triangles, areas, np.ones(len(areas)), len(self.points)))


def incidence(elements: Ints, count: int) -> Any:
    """A sparse matrix (count, k): whether each of the `elements` (k, c) holds each vertex."""
    from scipy.sparse import csr_array

    owners = np.arange(len(elements)).repeat(elements.shape[1])
    return csr_array((np.ones(elements.size, np.int32), (elements.ravel(), owners)), (count, len(elements)))


def _winners(owners: Ints, claims: Ints, priorities: Floats) -> Bools:
    """By candidate: whether it comes first for all that it claims. `owners` (k,) says whose each claim is."""
    ranks, first = (
        np.argsort(np.argsort(priorities, kind="stable")),
        np.full(claims.max(initial=0) + 1, len(priorities)),
    )
    np.minimum.at(first, claims, ranks[owners])
    return np.asarray(np.bincount(owners, first[claims] != ranks[owners], len(priorities)) == 0)


def split(draft: Draft, longest: float, widest: float = np.inf) -> bool:
    """Halve edges that are longer, or that face a wider angle between two lines. Returns whether there were any."""
    edges, sides = draft.edges()
    chosen = (lengths := topology.lengths(draft.points, edges)) > longest
    if widest < np.pi:
        is_line = draft.are_lines(edges)[sides]
        is_ear = ~is_line & (is_line.sum(axis=1, keepdims=True) == 2)
        chosen[sides[is_ear & (topology.angles_of(draft.points[draft.triangles]) > widest)]] = True
    if not chosen.any():
        return False
    chosen &= _winners(sides.ravel(), np.arange(sides.size) // 3, -lengths * chosen)
    middles = np.full(len(edges), -1)
    middles[chosen] = len(draft.points) + np.arange(chosen.sum())
    on_lines = middles[topology.find_edges(edges, draft.lines, len(draft.points))]
    face, corner = np.nonzero(chosen[sides])
    halves = draft.triangles[face]
    halves[np.arange(len(face)), (corner + 1) % 3] = draft.triangles[face, (corner + 2) % 3] = middles[
        sides[face, corner]
    ]
    draft.triangles, draft.charts = (
        np.concatenate([draft.triangles, halves]),
        np.append(draft.charts, draft.charts[face]),
    )
    cut = on_lines >= 0
    draft.lines, draft.curves = (
        np.vstack([draft.lines, np.c_[on_lines, draft.lines[:, 1]][cut]]),
        np.append(draft.curves, draft.curves[cut]),
    )
    draft.lines[np.flatnonzero(cut), 1] = on_lines[cut]
    draft.points = np.concatenate([draft.points, draft.points[edges[chosen]].mean(axis=1)])
    draft.fixed = np.pad(draft.fixed, (0, chosen.sum()))
    return True


def collapse(draft: Draft, shortest: float, longest: float, thinnest: float, rng: np.random.Generator) -> bool:
    """Take one end of each edge that is shorter to its other end, unless that makes an edge `longest`.

    It also removes the corners of triangles with an angle under `thinnest`, where that makes things better.
    """
    (edges, sides), points, count = draft.edges(), draft.points, len(draft.points)
    quality = topology.angles_of(points[draft.triangles]).min(axis=1)
    lengths, is_thin = topology.lengths(points, edges), np.bincount(sides.ravel(), (quality < thinnest).repeat(3)) > 0
    ids = np.tile(np.flatnonzero((lengths < shortest) | is_thin), 2)
    gone, kept = np.concatenate([edges[ids[: len(ids) // 2]], edges[ids[: len(ids) // 2], ::-1]]).T
    may = ~draft.fixed[gone] & (~np.isin(gone, draft.lines) | draft.are_lines(edges[ids]))
    if not len(ids := ids[may]):
        return False
    gone, kept, ends = gone[may], kept[may], incidence(edges, count)
    rings, faces = (ends @ ends.T).astype(bool), np.bincount(sides.ravel())[ids]  # each ring holds its own centre
    shared, degrees = (rings[gone] * rings[kept]).sum(axis=1) - 2, rings.sum(axis=1) - 1
    sound = (shared == faces) & (degrees[gone] + degrees[kept] - shared - 2 > faces)  # the link condition (Dey 1999)

    owner, face = incidence(draft.triangles, count)[gone].nonzero()
    before, after = np.full((2, len(ids)), np.pi)
    np.minimum.at(before, owner, quality[face])
    stays = (draft.triangles[face] != kept[owner, None]).all(axis=1)
    owner, old = owner[stays], draft.triangles[face[stays]]
    new = np.where(old == gone[owner, None], kept[owner, None], old)
    np.minimum.at(after, owner, topology.angles_of(points[new]).min(axis=1))
    turned = (unit(topology.area_vectors(points, old)) * unit(topology.area_vectors(points, new))).sum(axis=1) < 0.3
    reach = np.linalg.norm(points[new] - points[kept[owner], None], axis=2).max(axis=1, initial=0.0)
    sound &= np.bincount(owner, turned | (reach > longest), len(ids)) == 0
    sound &= after > np.where(lengths[ids] < shortest, np.minimum(before / 2, 0.2), before + 0.01)
    if not sound.any():
        return False
    gone, kept = gone[sound], kept[sound]
    target, priorities = np.arange(count), lengths[ids[sound]] * rng.uniform(1, 1.5, len(gone))
    while len(gone):
        owners, claimed = (claims := rings[gone]).nonzero()
        chosen = _winners(owners, claimed, priorities)
        target[gone[chosen]] = kept[chosen]
        gone, kept, priorities = (own[claims @ claims[chosen].sum(axis=0) == 0] for own in (gone, kept, priorities))
    triangles, lines = target[draft.triangles], target[draft.lines]
    whole, long = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1), lines[:, 0] != lines[:, 1]
    draft.triangles, draft.charts, draft.lines, draft.curves = (
        triangles[whole],
        draft.charts[whole],
        lines[long],
        draft.curves[long],
    )
    return True


def flip(draft: Draft) -> bool:
    """Swap the diagonal of two triangles where that widens their least angle, and does not crease the surface."""
    (edges, sides), points, corners = draft.edges(), draft.points, draft.triangles.ravel()
    pairs = topology.twins(sides.ravel())
    (b, c), (a, d) = topology.sides(draft.triangles).reshape(-1, 2)[pairs[:, 0]].T, corners[pairs].T
    old, new = draft.triangles[pairs // 3], np.stack([np.c_[a, b, d], np.c_[a, d, c]], axis=1)
    before, after = (topology.angles_of(points[own.reshape(-1, 3)]).reshape(-1, 6).min(axis=1) for own in (old, new))
    was, becomes = (unit(topology.area_vectors(points, own.reshape(-1, 3))).reshape(-1, 2, 3) for own in (old, new))
    smooth = becomes.prod(axis=1).sum(axis=1) > np.minimum(was.prod(axis=1).sum(axis=1), 0.3)
    free = ~draft.are_lines(np.c_[b, c]) & (topology.find_edges(edges, np.c_[a, d], len(points)) < 0) & (a != d)
    if not len(good := np.flatnonzero(free & smooth & (after > before + 1e-6))):
        return False
    diagonals = np.unique(topology.pair_keys(np.c_[a, d][good], len(points)), return_inverse=True)[1]
    claims = np.c_[pairs[good] // 3, len(draft.triangles) + diagonals]
    chosen = good[_winners(np.arange(claims.size) // 3, claims.ravel(), before[good])]
    draft.triangles[pairs[chosen] // 3] = new[chosen]
    return True


def refined(points: Floats, triangles: Ints, longest: float) -> tuple[Floats, Ints, Ints]:
    """The same surface with no edge over `longest`: its points, its triangles, and the one that each is part of.

    The points that were given come first.
    """
    none = np.zeros((0, 2), np.int64)
    draft = Draft(points, triangles.copy(), np.arange(len(triangles)), none, none[:, 0], np.zeros(len(points), bool))
    while split(draft, longest):
        pass
    return draft.points, draft.triangles, draft.charts
