"""A cloth's shape at rest. It never changes, so cloths and snapshots share it."""

from collections.abc import Callable
from functools import cached_property
from typing import Any, Self, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints, read_only
from . import lumping, topology

MAX_PARTICLES = 2048 * 2048
_T = TypeVar("_T")


def check_size(particles: int) -> None:
    if particles > MAX_PARTICLES:
        raise ValueError(f"a cloth of {particles:,} particles is over the limit of {MAX_PARTICLES:,}")


_DERIVED: "WeakKeyDictionary[Shape, dict[Any, Any]]" = WeakKeyDictionary()


class Shape:
    """Points and edges only: a rope or a net. Meshes and grids add faces."""

    repairs: tuple[str, ...] = ()
    has_faces = is_solid = False

    def __init__(self, points: Floats, edges: Ints, keep: Bools | None = None) -> None:
        self.points = read_only(points)  # (n, 3) m
        self.edges = read_only(edges)  # (m, 2) ascending, i < j
        self.keep = read_only(np.ones(len(points), bool) if keep is None else keep)
        self.lengths = read_only(topology.lengths(points, edges))  # (m,) m

    def __deepcopy__(self, _: object) -> Self:
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Pickling forgets that an array was read-only."""
        fixed = ("points", "edges", "keep", "lengths", *["triangles"] * isinstance(self, MeshShape))
        vars(self).update(state, **{name: read_only(state[name]) for name in fixed})

    def derived(self, make: Callable[..., _T], *settings: Any) -> _T:
        """`make(self, *settings)`, worked out again only for other settings. It must not hold on to the shape."""
        known = _DERIVED.setdefault(self, {})
        if (last := known.get(make)) is None or last[0] != settings:
            last = known[make] = settings, make(self, *settings)
        result: _T = last[1]
        return result

    @cached_property
    def triangles(self) -> Ints:
        """(f, 3)"""
        return np.empty((0, 3), np.int64)

    @cached_property
    def triangle_edges(self) -> Ints:
        """(f, 3) the edge opposite each corner; -1 for the diagonal of a grid's cell."""
        return topology.find_edges(self.edges, topology.sides(self.triangles), len(self.points))

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.edges.ravel(), minlength=len(self.points))

    @cached_property
    def interior(self) -> Bools:
        """The particles with neighbours all round."""
        return self.degrees >= 2

    @cached_property
    def exposed(self) -> Bools:
        """The particles that other cloth can touch."""
        return self.keep

    @cached_property
    def spacing(self) -> float:
        """A typical edge's length, in m."""
        return float(np.median(self.lengths))

    @cached_property
    def outward(self) -> int:
        """1, or -1 if the faces wind so that they enclose a negative volume."""
        centred = self.points - self.points.mean(axis=0)
        areas = topology.area_vectors(centred, self.triangles)
        volume = (centred[self.triangles[:, 0]] * areas).sum() / 3
        return -1 if volume < -0.01 * np.linalg.norm(areas, axis=1).sum() ** 1.5 else 1

    def shares(self) -> Floats:
        """(n,) how much of the whole each particle stands for: in m, or with faces in m²."""
        shares = np.bincount(self.edges.ravel(), np.repeat(self.lengths / 2, 2), len(self.points))
        return np.where(shares > 0, shares, self.lengths.max() or 1.0)  # a lone particle still needs a mass

    @property
    def balanced_shares(self) -> Floats:
        """The same, but with more for a particle that is too light for its stiffness."""
        return self.shares()

    def corner_uv(self) -> Floats:
        """(f, 3, 2). Unless a mesh brought its own, the flat view, fitted to the unit square."""
        view = self.flat_view()
        uv: Floats = (view - view.min(axis=0)) / np.maximum(np.ptp(view, axis=0), 1e-300)
        return uv[self.triangles]

    def side(self, name: str) -> Bools:
        """The particles along "top", "bottom", "left" or "right"."""
        across, up = self.flat_view().T
        height = {"top": up, "bottom": -up, "left": -across, "right": across}[name]
        along: Bools = height >= height.max() - 0.25 * self.spacing
        return along

    def flat_view(self) -> Floats:
        """(n, 2) coordinates to the right and up: x and z, with y in place of one that the shape lacks."""
        extent = np.ptp(self.points, axis=0)
        has_x, _, has_z = extent > 1e-6 * extent.max()
        return self.points[:, [0, 2] if has_x and has_z else [1, 2] if has_z else [0, 1]]

    def center(self) -> int:
        middle = (self.points.min(axis=0) + self.points.max(axis=0)) / 2
        return self._nearest(self.points, middle)

    def corner(self, right: bool, top: bool) -> int:
        view = self.flat_view()
        return self._nearest(view, np.where([right, top], view.max(axis=0), view.min(axis=0)))

    def _nearest(self, points: Floats, target: Floats) -> int:
        return int(np.where(self.keep, ((points - target) ** 2).sum(axis=1), np.inf).argmin())


class MeshShape(Shape):
    has_faces = True

    def __init__(self, points: Floats, triangles: Ints, uv: Floats | None, repairs: tuple[str, ...]) -> None:
        super().__init__(points, topology.unique_edges(topology.sides(triangles), len(points)))
        self.triangles = read_only(triangles)
        self.uv = uv  # (f, 3, 2), by corner, so that a seam needs no extra particle
        self.repairs = repairs

    @cached_property
    def areas(self) -> Floats:
        """(f,) m²"""
        areas: Floats = np.linalg.norm(topology.area_vectors(self.points, self.triangles), axis=1)
        return areas

    def corner_uv(self) -> Floats:
        return super().corner_uv() if self.uv is None else self.uv

    def shares(self) -> Floats:
        return np.bincount(self.triangles.ravel(), np.repeat(self.areas / 3, 3)).astype(float)

    @cached_property
    def balanced_shares(self) -> Floats:
        return lumping.balanced(self.shares(), self.points, self.triangles, self.edges)

    @cached_property
    def interior(self) -> Bools:
        inside = np.ones(len(self.points), bool)
        inside[self.edges[np.bincount(self.triangle_edges.ravel()) == 1]] = False
        return inside


class PatternShape(MeshShape):
    """Flat panels in their places round a body. The warp of each runs along the v of its UVs."""

    def __init__(
        self, points: Floats, triangles: Ints, uv: Floats, names: tuple[str, ...], panels: Ints, stitches: Ints
    ) -> None:
        super().__init__(points, triangles, uv, ())
        self.names = names
        self.panels = read_only(panels)  # (n,) the place of each particle's among the `names`
        self.stitches = read_only(stitches)  # (k, 2) particles


def network(points: object, edges: object) -> Shape:
    check_size(len(np.atleast_1d(checks.as_array("points", points))))
    positions = checks.array("points", points, (None, 3))
    pairs = checks.indices("edges", edges, len(positions))
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not len(pairs):
        raise ValueError(f"edges must be one or more pairs of indices, but has shape {pairs.shape}")
    if (loops := pairs[pairs[:, 0] == pairs[:, 1], 0]).size:
        raise ValueError(f"edges: an edge joins particle {loops[0]} to itself")
    return Shape(positions, topology.unique_edges(pairs, len(positions)))
