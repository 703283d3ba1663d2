"""Joining cloths to each other."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from .. import checks
from ..checks import Bools, Floats, Ints, read_only
from ..core.registry import Entity
from ..core.stored import Shaped, Stored, check_form, floats
from . import selectors
from .base import Bound
from .selectors import Selector

if TYPE_CHECKING:
    from .cloth import Cloth
    from .tables import Tables


def _selector(_: str, value: Any) -> Selector:
    return selectors.checked(value)


def _strength(name: str, value: Any) -> float:
    return math.inf if isinstance(value, float) and value == math.inf else checks.positive(name, value)


class Link(Bound):
    """Stitches, each of which draws one particle to the mean of some others, and then holds it there."""

    speed: float
    _stored: ClassVar = {
        "cloths": Stored("_ends", tuple),
        "first_particles": Stored("_first", Shaped(np.int64, (None,))),
        "second_particles": Stored("_second", Shaped(np.int64, (None, None))),
        "intact": Stored("_intact", Shaped(bool, (None,))),
        "forces": Stored("_forces", floats(3, None)),
        "slack": Stored("_slack", floats(None)),
        "widths": Stored("_widths", floats(None)),
    }
    _derived: ClassVar = ("_found",)
    _fixed: ClassVar[tuple[str, ...]] = ()  # the entities and selectors
    _ends: tuple[Cloth, ...] = ()  # the two cloths; empty once released
    _intact: Bools = read_only(np.zeros(0, bool))
    _forces: Floats = read_only(np.zeros((3, 0)))  # (3, stitches) N, on the first particle of each
    _first: Ints = read_only(np.zeros(0, np.int64))  # (stitches,)
    _second: Ints = read_only(np.zeros((0, 1), np.int64))  # (stitches, k)
    _slack: Floats = read_only(np.zeros(0))  # (stitches,) m; how far apart the ends may still be
    _widths: Floats = read_only(np.zeros(0))  # (stitches,) m of a seam

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._fixed and self._tables is not None:
            raise ValueError(f"{name} cannot change once a {type(self).__name__} is in a world; add a new one")
        super().__setattr__(name, value)

    @property
    def intact(self) -> Bools:
        """(stitches,) false for each that has ripped, and for all once either cloth has gone."""
        return read_only(self._intact & bool(self._ends))

    def _stitches(self, first: Cloth, second: Cloth) -> tuple[Ints, Ints]:
        """Indices (stitches,) in the first cloth, and (stitches, k) in the second."""
        raise NotImplementedError

    def _limits(self) -> Floats | float:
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

    def _check_references(self, cloth_of: Callable[[int], Cloth | None]) -> None:
        if self._tables is None:
            self._found = self._cloths(cloth_of)
            self._first, self._second = map(read_only, self._stitches(*self._found))
            if self._found[0] is self._found[1] and (self._second == self._first[:, None]).any():
                raise ValueError(f"{type(self).__name__}: a particle is joined to itself")

    def _resume(self, cloth: Cloth | None) -> None:
        for end, indices in zip(self._ends, (self._first, self._second), strict=False):
            checks.indices("stitches", indices, len(end._shape.points))
        widths = [self._widths] * isinstance(self, Seam)
        for values in (self._second[:, 0], self._intact, self._slack, self._forces[0], *widths):
            check_form("each stitch's entry", values, Shaped(values.dtype, self._first.shape))

    def _attach(self, tables: Tables, entity: int, cloth: Cloth | None) -> None:
        super()._attach(tables, entity, cloth)
        self._ends, count = self._found, len(self._first)
        self._intact, self._forces = np.ones(count, bool), np.zeros((3, count))
        self._slack = np.full(count, np.inf)

    def _detach(self) -> None:
        super()._detach()
        self._ends = ()


@dataclass(eq=False)
class Seam(Link):
    """Sews two rows of particles together, first to first. They may be of one cloth or two.

    Sides that start apart are drawn together at `speed`.
    """

    first: Entity  # with a Cloth
    first_side: Selector
    second: Entity
    second_side: Selector
    strength: float = math.inf  # N for each metre of seam; a stitch that carries more rips
    speed: float = 0.5  # m/s
    _fixed: ClassVar = ("first", "first_side", "second", "second_side")
    _checks: ClassVar = {
        **dict.fromkeys(("first", "second"), checks.count),
        **dict.fromkeys(("first_side", "second_side"), _selector),
        "strength": _strength,
        "speed": checks.positive,
    }

    @property
    def tensions(self) -> Floats:
        """(stitches,) N/m, averaged over the last frame."""
        if not self._ends:
            return np.zeros(len(self._intact))
        tensions: Floats = np.linalg.norm(self._forces, axis=0) / self._widths
        return tensions

    def _stitches(self, first: Cloth, second: Cloth) -> tuple[Ints, Ints]:
        one, other = self._select(first, "first_side"), self._select(second, "second_side")
        if len(one) != len(other):
            raise ValueError(f"Seam: its sides must be equal, but have {len(one)} and {len(other)} particles")
        # Each stitch stands for half of each edge that runs along the seam from it.
        shape = first._shape
        along = np.isin(shape.edges, one).all(axis=1)
        widths = np.bincount(shape.edges[along].ravel(), np.repeat(shape.lengths[along] / 2, 2), len(shape.points))[one]
        self._widths = read_only(np.where(widths > 0, widths, shape.spacing))
        return one, other[:, None]

    def _limits(self) -> Floats:
        return self.strength * self._widths


@dataclass(eq=False)
class Tie(Link):
    """Knots one particle of a rope to the mean of one or many particles of a cloth. Each pulls the other."""

    rope: Entity  # with a Cloth
    end: Selector
    cloth: Entity
    particles: Selector
    speed: float = 0.5  # m/s, at which they are drawn together if they start apart
    _fixed: ClassVar = ("rope", "end", "cloth", "particles")
    _checks: ClassVar = {
        **dict.fromkeys(("rope", "cloth"), checks.count),
        **dict.fromkeys(("end", "particles"), _selector),
        "speed": checks.positive,
    }

    @property
    def force(self) -> Floats:
        """(3,) N: the cloth's pull on the rope, averaged over the last frame."""
        force: Floats = self._forces.sum(axis=1) * bool(self._ends)
        return force

    def _stitches(self, first: Cloth, second: Cloth) -> tuple[Ints, Ints]:
        if len(end := self._select(first, "end")) != 1:
            raise ValueError(f"Tie: end must be one particle, but matches {len(end)}")
        return end, self._select(second, "particles")[None]
