"""Joining cloths to each other."""

import math
from collections.abc import Callable, Iterable
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints, read_only
from ..core.registry import Entity
from ..geometry import topology
from ..geometry.polylines import distances_along
from ..geometry.shape import PatternShape, Shape
from . import selectors
from .base import Bound
from .checked import Shaped, StateOf, check_form, floats, stored
from .cloth import Cloth
from .cloth_state import BoundState, ClothState
from .selectors import Selector


def _selector(_: str, value: Any) -> Selector:
    return selectors.checked(value)


def _strength(name: str, value: Any) -> float:
    return math.inf if isinstance(value, float) and value == math.inf else checks.positive(name, value)


@dataclass(eq=False)
class LinkState(BoundState):
    """An entry for each stitch."""

    cloths: tuple[Cloth, ...] = stored((), tuple, optional=True)  # the two; empty once released
    first_particles: Ints = stored(lambda: np.zeros(0, np.int64), Shaped(np.int64, (None,)), optional=True)
    second_particles: Ints = stored(lambda: np.zeros((0, 1), np.int64), Shaped(np.int64, (None, None)), optional=True)
    # Of each second particle in the point that a stitch is drawn to; None if they are equal.
    shares: Floats | None = stored(None, floats(None, None), None, optional=True)
    intact: Bools = stored(lambda: np.zeros(0, bool), Shaped(bool, (None,)), optional=True)
    forces: Floats = stored(lambda: np.zeros((3, 0)), floats(3, None), optional=True)  # N, on the first particle
    loads: Floats = stored(lambda: np.zeros((3, 0)), floats(3, None), optional=True)  # N, in the last few cycles
    slack: Floats = stored(lambda: np.zeros(0), floats(None), optional=True)  # m; how far apart the ends may still be
    widths: Floats = stored(lambda: np.zeros(0), floats(None), optional=True)  # m of a seam
    heading: Floats | None = stored(None, floats(3, None), None, optional=True)  # of a `fitting` seam's edges, at first
    found: tuple[Cloth, ...] = ()  # the two, from when it is checked until it joins

    def weights(self) -> Floats:
        """(stitches, k) of the `second_particles`."""
        count = self.second_particles.shape[1]
        return np.full(self.second_particles.shape, 1 / count) if self.shares is None else np.array(self.shares)

    def pairs(self) -> Ints:
        """(k, 2) the particles, of the first cloth and the second, that intact stitches join."""
        ends = np.broadcast_arrays(self.first_particles[:, None], self.second_particles)
        return np.stack(ends, axis=2)[self.intact].reshape(-1, 2)

    def gaps(self) -> Floats:
        """(stitches,) m"""
        first, second = (cloth.positions for cloth in self.cloths)
        targets = np.einsum("sk,skd->sd", self.weights(), second[self.second_particles])
        return np.asarray(np.linalg.norm(first[self.first_particles] - targets, axis=1))


class Link(Bound):
    """Stitches, each of which draws one particle to a mean of some others, and then holds it there."""

    speed: float
    run_state = StateOf(LinkState)
    _fixed: ClassVar[tuple[str, ...]] = ()  # the entities and selectors

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed and self.run_state.storage is not None:
            raise ValueError(f"{name} cannot change once a {type(self).__name__} is in a world; add a new one")
        super().__setattr__(name, value)

    @property
    def intact(self) -> Bools:
        """(stitches,) false for each that has ripped, and for all once either cloth has gone."""
        return read_only(self.run_state.intact & bool(self.run_state.cloths))

    def _stitches(self, first: Cloth, second: Cloth) -> tuple[Ints, Ints]:
        """Indices (stitches,) in the first cloth, and (stitches, k) in the second. It may swap those `found`."""
        raise NotImplementedError

    def get_limits(self) -> Floats | float:
        """The force at which each stitch rips, in N."""
        return math.inf

    def _select(self, cloth: Cloth, field: str) -> Ints:
        if not len(chosen := cloth.select(getattr(self, field))):
            raise ValueError(f"{type(self).__name__}: {field} matches no particle")
        return chosen

    def _cloths(self, cloth_of: Callable[[int], Cloth | None]) -> tuple[Cloth, ...]:
        found = []
        for field in self._fixed[::2]:
            if (cloth := cloth_of(getattr(self, field))) is None:
                raise ValueError(f"{type(self).__name__}: {field} is entity {getattr(self, field)}, which has no Cloth")
            found.append(cloth)
        return tuple(found)

    def check_references(self, cloth_of: Callable[[int], Cloth | None]) -> None:
        state = self.run_state
        if state.storage is None:
            state.found = self._cloths(cloth_of)
            state.first_particles, state.second_particles = map(read_only, self._stitches(*state.found))
            if state.found[0] is state.found[1] and (state.second_particles == state.first_particles[:, None]).any():
                raise ValueError(f"{type(self).__name__}: a particle is joined to itself")

    def on_resume(self) -> None:
        state = self.run_state
        for end, indices in zip(state.cloths, (state.first_particles, state.second_particles), strict=False):
            checks.indices("stitches", indices, len(end.run_state.shape.points))
        state.loads = state.loads if state.loads.size else state.forces.copy()  # formats 1 and 2 have none
        check_form("heading", state.heading, floats(3, len(state.first_particles)), None)
        check_form("shares", state.shares, floats(*state.second_particles.shape), None)
        widths = [state.widths] * isinstance(self, Stitching)
        for values in (
            state.second_particles[:, 0],
            state.intact,
            state.slack,
            state.forces[0],
            state.loads[0],
            *widths,
        ):
            check_form("each stitch's entry", values, Shaped(values.dtype, state.first_particles.shape))

    def on_attach(self) -> None:
        state = self.run_state
        state.cloths, count = state.found, len(state.first_particles)
        state.intact, (state.forces, state.loads) = np.ones(count, bool), (np.zeros((3, count)) for _ in range(2))
        state.slack, state.heading = np.full(count, np.inf), None

    def on_detach(self) -> None:
        self.run_state.cloths = ()


class Stitching(Link):
    """A link along a line, which has a strength."""

    strength: float
    fitting: bool

    @property
    def tensions(self) -> Floats:
        """(stitches,) N/m, averaged over the last frame."""
        if not self.run_state.cloths:
            return np.zeros(len(self.run_state.intact))
        tensions: Floats = np.linalg.norm(self.run_state.forces, axis=0) / self.run_state.widths
        return tensions

    @property
    def gaps(self) -> Floats:
        """(stitches,) m between the two ends of each; NaN once either cloth has gone."""
        return self.run_state.gaps() if self.run_state.cloths else np.full(len(self.run_state.intact), np.nan)

    def get_limits(self) -> Floats:
        return self.strength * self.run_state.widths


def is_fitting(link: Link) -> bool:
    return isinstance(link, Stitching) and link.fitting


def fittings(links: Iterable[Link]) -> dict[Link, float]:
    """The `fitting` seams of each garment that is still open, with the most slack among them, in m."""
    seams = [link for link in links if is_fitting(link) and link.run_state.cloths]
    slacks = np.array([link.run_state.slack[link.run_state.intact].max(initial=0.0) for link in seams])
    if not slacks.any():
        return {}
    entities, pairs = np.unique(
        [[c.run_state.entity for c in own.run_state.cloths] for own in seams], return_inverse=True
    )
    garments = topology.lowest_connected(len(entities), pairs.reshape(-1, 2))[pairs.ravel()[::2]]
    np.maximum.at(widest := np.zeros(len(entities)), garments, slacks)
    return {link: float(own) for link, own in zip(seams, widest[garments], strict=True) if own}


def being_fitted(links: Iterable[Link]) -> list[Cloth]:
    return list(dict.fromkeys(cloth for link in fittings(links) for cloth in link.run_state.cloths))


def _widths(shape: Shape, side: Ints) -> Floats:
    """Each stitch stands for half of each edge that runs along the seam from it."""
    along = np.isin(shape.edges, side).all(axis=1)
    widths = np.bincount(shape.edges[along].ravel(), np.repeat(shape.lengths[along] / 2, 2), len(shape.points))[side]
    return read_only(np.where(widths > 0, widths, shape.spacing))


@dataclass(eq=False)
class Seam(Stitching):
    """Sews two rows of particles together, first to first and last to last. They may be of one cloth or two.

    Sides that start apart are drawn together at `speed`. Of unequal rows, each particle of the one with more is sewn
    as far along the other as it is along its own.
    """

    first: Entity  # with a Cloth
    first_side: Selector
    second: Entity
    second_side: Selector
    strength: float = math.inf  # N for each metre of seam; a stitch that carries more rips
    speed: float = 0.5  # m/s
    _: KW_ONLY
    fitting: bool = False  # until it has closed: its cloths have no weight or friction, and it slows under load
    _fixed: ClassVar = ("first", "first_side", "second", "second_side")
    field_checks: ClassVar = {
        **dict.fromkeys(("first", "second"), checks.count),
        **dict.fromkeys(("first_side", "second_side"), _selector),
        "strength": _strength,
        "speed": checks.positive,
        "fitting": checks.flag,
    }

    def _stitches(self, first: Cloth, second: Cloth) -> tuple[Ints, Ints]:
        one, other, state = self._select(first, "first_side"), self._select(second, "second_side"), self.run_state
        if len(one) < len(other):
            first, second, one, other, state.found = second, first, other, one, state.found[::-1]
        state.widths, state.shares = _widths(first.run_state.shape, one), None
        if len(one) == len(other):
            return one, other[:, None]
        if len(other) < 2:
            raise ValueError(f"Seam: a side of {len(one)} particles cannot be sewn along a single one; use a Tie")
        places = np.interp(_progress(first, one), _progress(second, other), np.arange(len(other)))
        before = np.minimum(places.astype(np.int64), len(other) - 2)
        state.shares = read_only(np.c_[before + 1 - places, places - before])
        return one, np.c_[other[before], other[before + 1]]


def _progress(cloth: Cloth, side: Ints) -> Floats:
    """From 0 to 1, by distance at rest."""
    along = distances_along((shape := cloth.run_state.shape).points[side])
    if along[-1] > 2 * _tour(shape, side):
        raise ValueError(
            'Seam: the particles of unequal sides must be in order along them; select {"along": [start, end]}'
        )
    return np.asarray(along / (along[-1] or 1.0))


def _tour(shape: Shape, side: Ints) -> float:
    """About how long the line through these particles is, in whatever order they come."""
    from scipy.spatial import KDTree

    return float(KDTree(shape.points[side]).query(shape.points[side], [min(3, len(side))])[0].sum())


@dataclass(eq=False)
class Sewing(Stitching):
    """Sews the stitches of the pattern on its entity. The settings are a `Seam`'s."""

    strength: float = math.inf  # N for each metre of seam; a stitch that carries more rips
    speed: float = 0.5  # m/s, at which they close
    fitting: bool = True
    field_checks: ClassVar = {"strength": _strength, "speed": checks.positive, "fitting": checks.flag}

    def check_fit(self, cloth: ClothState | None) -> None:
        if cloth is None or not isinstance(cloth.shape, PatternShape) or not len(cloth.shape.stitches):
            raise ValueError(
                "a Sewing needs a Cloth.from_pattern that has stitches on its entity; use a Seam for others"
            )

    def check_references(self, cloth_of: Callable[[int], Cloth | None]) -> None:
        """It has none."""

    def on_resume(self) -> None:
        super().on_resume()
        for cloth in self.run_state.cloths:
            cloth.run_state.knows_of_stitches = True

    def on_attach(self) -> None:
        state = self.run_state
        assert state.cloth is not None and isinstance(state.cloth.shape, PatternShape)
        (one, other), state.cloth.knows_of_stitches = state.cloth.shape.stitches.T.copy(), True
        state.found, state.first_particles, state.second_particles = (
            (state.cloth.owner,) * 2,
            read_only(one),
            read_only(other[:, None]),
        )
        state.widths = read_only(np.full(len(one), state.cloth.shape.spacing))
        super().on_attach()


@dataclass(eq=False)
class Tie(Link):
    """Knots one particle of a rope to the mean of one or many particles of a cloth. Each pulls the other."""

    rope: Entity  # with a Cloth
    end: Selector
    cloth: Entity
    particles: Selector
    speed: float = 0.5  # m/s, at which they are drawn together if they start apart
    _fixed: ClassVar = ("rope", "end", "cloth", "particles")
    field_checks: ClassVar = {
        **dict.fromkeys(("rope", "cloth"), checks.count),
        **dict.fromkeys(("end", "particles"), _selector),
        "speed": checks.positive,
    }

    @property
    def force(self) -> Floats:
        """(3,) N: the cloth's pull on the rope, averaged over the last frame."""
        force: Floats = self.run_state.forces.sum(axis=1) * bool(self.run_state.cloths)
        return force

    def _stitches(self, first: Cloth, second: Cloth) -> tuple[Ints, Ints]:
        if len(end := self._select(first, "end")) != 1:
            raise ValueError(f"Tie: end must be one particle, but matches {len(end)}")
        return end, self._select(second, "particles")[None]
