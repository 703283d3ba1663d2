"""What the `Fabric` solver needs to know about a kind of cloth."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ...checks import Floats, Ints
from ...components.cloth_state import ClothState
from ...components.fabric import Fabric
from ...kernels.memory import padded_copy
from ...kernels.simd_types import WIDTH
from ..change_detection import Inputs
from .laws import SolverState
from .measured import Law
from .moduli import Moduli
from .rope_forces import Bars


class Limits(NamedTuple):
    """Bounds on the squared angular frequency, in 1/s², that the solver will follow."""

    hard: float  # set by the cap on cycles
    refinement: float  # how far a mesh's slivers may be above its other triangles, as a multiple of the usual


class Tuning(NamedTuple):
    elements: Any  # the bundle that its kernels take
    stretching: float  # 1/s², a bound on the squared frequency of any vibration without bending
    bending: float  # 1/s², and of bending
    headroom: Floats | float  # by edge: the limit over its squared frequency; below 1, it was softened so much
    bending_capped: bool
    shearing: float = 0.0  # 1/s², the part of `stretching` that `extra_strain` does not soften
    triangle: int | None = None  # of a mesh: the one that sets `stretching`
    usual: float = 0.0  # 1/s², what that would be if a mesh's other triangles set it
    # The rest are for a fabric that needs a `Law`.
    regions: Ints | None = None  # (WAYS, elements)
    weave: Floats = np.zeros((0, 0))
    steepened: Callable[[Floats], float] | None = None  # `stretching`, with moduli (regions, WAYS) times as great


class Model:
    """Turns a material and a cloth's columns into the stiffness of each element."""

    columns: int  # particles in a row; the slots that a row takes; and all slots
    pitch: int
    slots: int
    # The most of a vibration's speed that one kick of bending's viscosity may take. Yarns bend in the
    # cloth's plane too, where a harder kick would drive the stretch of the yarns that cross them.
    bending_loss = 0.12
    longest_stride = 8  # cycles
    edge_work = 6.0  # what an edge costs in a cycle, against a grid's
    kernels: tuple[Any, Any]  # for a cycle, and for the energy
    dashpots: Floats  # as the kernels have them; NaN for one at rest
    places: Mapping[str, Ints] = {}  # by the name of some dashpots: where each id has its own, if not in order
    workers = 1  # threads that can share it
    precision: Any = None  # of its elements' arithmetic; positions and velocities are always double

    def set_precision(self, dtype: DTypeLike) -> None:
        """Make its arrays, before it is tuned. A kind that has only double precision keeps to that."""
        self.precision = dtype

    def tune(self, fabric: Fabric, moduli: Moduli, inputs: Inputs, state: SolverState, limits: Limits) -> Tuning:
        raise NotImplementedError

    def follow_damage(
        self, cloth: ClothState, tuning: Tuning, state: SolverState, is_sound: bool, law: Law | None
    ) -> Any:
        """Weaken the tuned elements as the damage says, and return the bundle with which kernels add to it.

        `is_sound` if no edge can fail, and no live one is damaged.
        """
        raise NotImplementedError

    def mobility(self, state: SolverState) -> Floats:
        """(n,) for a cloth that is one row: the inverse mass, and 0 for a particle that is pinned."""
        return (state.inverse_mass * state.free)[: self.columns]

    def named_dashpots(self) -> dict[str, Floats]:
        """Views, with no padding."""
        raise NotImplementedError

    def unpadded(self, values: Any) -> Any:
        """A view of an array by slot, as (..., rows, columns)."""
        return values[..., : self.slots].reshape(*values.shape[:-1], -1, self.pitch)[..., : self.columns]

    def slot_of(self, particles: Ints) -> Ints:
        slots: Ints = particles // self.columns * self.pitch + particles % self.columns
        return slots


def most_by_region(moduli: Moduli, regions: Ints, values: Floats) -> Floats:
    """(regions,) the greatest of some elements' `values`."""
    most = np.zeros(len(moduli.linear))
    np.maximum.at(most, regions, values)
    return most


def added_up(fastest: float, shares: Floats) -> Callable[[Floats], float]:
    """For `Tuning.steepened`, where each way of each region has a share (regions, WAYS) in the `fastest` vibration."""
    return lambda ratios: fastest + float((shares * (ratios - 1)).max(axis=0).sum())


def softening(frequency: float, limit: float) -> float:
    return min(1.0, limit / frequency) if frequency else 1.0


def sum_at(indices: Ints, values: Floats, count: int) -> Floats:
    """For each index below `count`, the sum of the `values` that go with it; those broadcast to `indices`."""
    return np.bincount(indices.ravel(), np.broadcast_to(values, indices.shape).ravel(), count).astype(float, copy=False)


def make_bars(ends: Ints, rest: Floats, stiffness: Floats) -> Bars:
    return Bars(ends, padded_copy(rest), padded_copy(stiffness), np.ones(-(-len(rest) // WIDTH), bool))
