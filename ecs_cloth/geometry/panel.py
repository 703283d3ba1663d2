"""An even mesh of a flat panel: Qhull's Delaunay triangulation of its outline and of a lattice within it."""

import math

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints
from . import polylines, topology
from .boxes import overlapping
from .shape import MeshShape, check_size

CLEAR = 0.6  # spacings, between the outline and the lattice
LOOSE = 2.2  # spacings from the outline, within which the lattice gives way to it
SMOOTHINGS, MOST_ROUNDS = 5, 30
LEAST_ANGLE = math.radians(24)


def outline_shape(points: object, spacing: object, holes: object, origin: object, u: object, v: object) -> MeshShape:
    size, shift = checks.positive("spacing", spacing), checks.vector("origin", origin)
    axes = np.array([checks.direction("u", u), checks.direction("v", v)])
    if abs(axes[0] @ axes[1]) > 1e-6:
        raise ValueError("u and v must be at right angles")
    if not isinstance(holes, list | tuple | np.ndarray):
        raise TypeError(f"holes must be a list of outlines, not {holes!r}")
    names = ["points", *(f"holes[{k}]" for k in range(len(holes)))]
    loops = [_loop(name, own) for name, own in zip(names, [points, *holes], strict=True)]
    check_loops(loops, ["the outline", *names[1:]])
    check_size(
        round(abs(area_of(loops[0])) / size**2 + sum(polylines.distances_along(own)[-1] for own in loops) / size)
    )
    loops = [_sampled(loop, size) for loop in loops]
    check_loops(loops, [f"at this spacing {name}" for name in ("the outline", *names[1:])])
    flat, triangles = mesh_panel(loops, size, square=False)
    order = np.lexsort((flat[:, 0], -np.round(flat[:, 1] / size, 6)))  # as a grid has them, so that seams match
    flat, triangles = flat[order], np.argsort(order)[triangles]
    uv = (flat - flat.min(axis=0)) / np.ptp(flat, axis=0).max()
    return MeshShape(shift + flat @ axes, triangles, uv[triangles], ())


def _loop(name: str, points: object) -> Floats:
    given = checks.array(name, points, (None, 2))
    checks.tame(name, given)
    steps = np.linalg.norm(given - np.roll(given, 1, axis=0), axis=1)
    if len(loop := given[steps > 1e-9 * steps.max(initial=0.0)]) < 3:
        raise ValueError(f"{name} needs 3 or more different points")
    return np.asarray(loop)


def _sampled(loop: Floats, spacing: float) -> Floats:
    corners = polylines.corners_of(np.vstack([loop, loop[0]]), spacing, closed=True)
    corners = corners if len(corners) else np.array([0])
    twice, ends = np.vstack([loop, loop, loop[0]]), np.append(corners[1:], corners[0] + len(loop))
    sides = (twice[start : end + 1] for start, end in zip(corners, ends, strict=True))
    return np.concatenate([polylines.divided(side, polylines.parts_in(side, spacing))[:-1] for side in sides])


def _cross(a: Floats, b: Floats) -> Floats:
    return np.asarray(a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0])


def area_of(loop: Floats) -> float:
    """Positive if it runs anticlockwise."""
    return float(_cross(loop - loop[0], np.roll(loop, -1, axis=0) - loop[0]).sum() / 2)


def _segments(loops: list[Floats]) -> Ints:
    ids = np.split(np.arange(sum(map(len, loops))), np.cumsum([len(loop) for loop in loops[:-1]], dtype=int))
    return np.concatenate([np.stack([own, np.roll(own, -1)], axis=1) for own in ids])


def _within(loop: Floats, points: Floats) -> Bools:
    from matplotlib.path import Path

    return np.asarray(Path(np.vstack([loop, loop[0]]), closed=True).contains_points(points))


def _inside(loops: list[Floats], points: Floats) -> Bools:
    return np.asarray(np.logical_xor.reduce([_within(loop, points) for loop in loops]))


def check_loops(loops: list[Floats], names: list[str]) -> None:
    """An outline and its holes."""
    segments, owner = _segments(loops), np.repeat(np.arange(len(loops)), [len(loop) for loop in loops])
    ends = np.concatenate(loops)[segments]
    pairs = overlapping(np.pad(np.sort(ends, axis=1), ((0, 0), (0, 0), (0, 1))))
    pairs = pairs[(segments[pairs[:, 0], :, None] != segments[pairs[:, 1], None]).all(axis=(1, 2))]
    (a, b), (c, d) = ends[pairs].transpose(1, 2, 0, 3)
    sides = _cross(d - c, a - c), _cross(d - c, b - c)
    for k in np.flatnonzero((sides[0] * sides[1] <= 0) & (_cross(b - a, c - a) * _cross(b - a, d - a) <= 0))[:1]:
        x, y = a[k] + (b[k] - a[k]) * (sides[0][k] / (sides[0][k] - sides[1][k] or 1.0))
        one, other = owner[pairs[k]]
        raise ValueError(
            f"{names[other]} crosses or touches {'itself' if one == other else names[one]} at ({x:.4g}, {y:.4g})"
        )
    firsts = np.array([loop[0] for loop in loops])
    for k, loop in enumerate(loops):
        if abs(area_of(loop)) <= 1e-9 * np.ptp(loop, axis=0).max() ** 2:
            raise ValueError(f"{names[k]} has no area")
        for hole in (own for own in np.flatnonzero(_within(loop, firsts) == (k > 0)) if own not in (0, k)):
            raise ValueError(f"{names[hole]} lies {'within' if k else 'outside'} {names[k]}")


def mesh_panel(loops: list[Floats], spacing: float, square: bool) -> tuple[Floats, Ints]:
    """Points (n, 2), those of the `loops` first, and anticlockwise triangles. One family of edges runs along y.

    In a `square` lattice another runs along x, so that a weave can shear freely.
    """
    from scipy.spatial import KDTree

    outline = np.concatenate(loops)
    border = KDTree(np.concatenate([polylines.divided(np.vstack([own, own[0]]), 8 * len(own)) for own in loops]))
    lattice = _lattice(loops[0], spacing, square)
    lattice = lattice[_inside(loops, lattice)]
    depths = border.query(lattice, distance_upper_bound=2 * LOOSE * spacing)[0] / spacing
    panel = _Panel(loops, np.concatenate([outline, lattice[depths > CLEAR]]))
    loose = len(outline) + np.flatnonzero(depths[depths > CLEAR] < LOOSE)
    for _ in range(SMOOTHINGS):
        panel.smooth(loose)
    for _ in range(MOST_ROUNDS):
        if not panel.refine():
            break
    return panel.points, panel.triangles


def _lattice(outline: Floats, spacing: float, square: bool) -> Floats:
    low, extent = outline.min(axis=0), np.ptp(outline, axis=0)
    counts = np.maximum(np.round(extent / (spacing * np.array([1 if square else math.sqrt(0.75), 1]))), 1).astype(int)
    check_size(int(counts.prod()) // 4)
    column, row = np.indices(counts + 1).reshape(2, -1)
    if square:  # each is a little skewed, so that the diagonals alternate from row to row
        return np.asarray(low + np.c_[column + 1e-5 * (row % 2), row] * extent / counts)
    return np.asarray(low + np.c_[column, row + column % 2 / 2] * extent / counts)


class _Panel:
    def __init__(self, loops: list[Floats], points: Floats) -> None:
        self._loops, self._segments, self.points = loops, _segments(loops), points
        self._triangulate()

    def _triangulate(self) -> None:
        """A piece of the outline that is not an edge is halved until it is."""
        from scipy.spatial import Delaunay

        for _ in range(MOST_ROUNDS):
            centred, count = self.points - self.points.mean(axis=0), len(self.points)
            frame = 3 * np.abs(centred).max() * np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)])  # so no side is a hull
            triangles = Delaunay(np.vstack([centred, frame])).simplices.astype(np.int64)
            edges = topology.unique_edges(topology.sides(triangles), count + len(frame))
            if not (missing := topology.find_edges(edges, self._segments, count + len(frame)) < 0).any():
                triangles = triangles[triangles.max(axis=1) < count]
                self.triangles = triangles[_inside(self._loops, self.points[triangles].mean(axis=1))]
                return
            if len(self._segments) > 64 * sum(map(len, self._loops)):
                break
            self._halve(missing)
        x, y = self.points[self._segments[missing][0, 0]]
        raise ValueError(f"the outline comes too close to itself near ({x:.4g}, {y:.4g}) to be meshed")

    def _halve(self, chosen: Bools) -> None:
        (starts, ends), new = self._segments[chosen].T, len(self.points) + np.arange(chosen.sum())
        self.points = np.concatenate([self.points, (self.points[starts] + self.points[ends]) / 2])
        self._segments = np.concatenate([self._segments[~chosen], np.c_[starts, new], np.c_[new, ends]])

    def smooth(self, loose: Ints) -> None:
        corners = self.points[self.triangles]
        areas = _cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
        self.points[loose] = topology.mean_by_vertex(self.triangles, corners.mean(axis=1), areas, len(self.points))[
            loose
        ]
        self._triangulate()

    def refine(self) -> bool:
        """Add the circumcentres of thin triangles, where they are clear of the outline (Chew 1993)."""
        from scipy.spatial import KDTree

        corners = self.points[self.triangles]
        a, b, c = corners[topology.angles_of(corners).min(axis=1) < LEAST_ANGLE].transpose(1, 0, 2)
        turned = (b - a) * ((c - a) ** 2).sum(axis=1)[:, None] - (c - a) * ((b - a) ** 2).sum(axis=1)[:, None]
        arms = turned[:, ::-1] * (-1, 1) / (2 * _cross(b - a, c - a))[:, None]
        centres, radii, ends = a + arms, np.linalg.norm(arms, axis=1), self.points[self._segments]
        apart, nearest = KDTree(ends.mean(axis=1)).query(centres)
        clear = _inside(self._loops, centres) & (apart > 0.4 * topology.lengths(self.points, self._segments)[nearest])
        if not clear.any():
            return False
        centres, radii = centres[clear], radii[clear]
        first = [min(near) for near in KDTree(centres).query_ball_point(centres, radii)]
        self.points = np.concatenate([self.points, centres[first == np.arange(len(first))]])
        self._triangulate()
        return True
