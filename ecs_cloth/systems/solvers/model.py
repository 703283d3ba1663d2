"""What the `Fabric` solver needs to know about a kind of cloth."""

from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats, Ints
from ...components.cloth import Cloth
from ...components.fabric import Fabric
from ...kernels.elastic import Motion
from ...kernels.lane_types import WIDTH
from ...kernels.memory import padded_copy
from ...kernels.rope import Bars
from ...kernels.upkeep import Inputs


class Limits(NamedTuple):
    """Bounds on the squared angular frequency, in 1/s², that the solver will follow."""

    hard: float  # set by the cap on cycles
    refinement: float  # how far a mesh's slivers may be above its other triangles, as a multiple of the usual


class Tuning(NamedTuple):
    elements: Any  # a bundle of `kernels.cycles`
    stretching: float  # 1/s², a bound on the squared frequency of any vibration without bending
    bending: float  # 1/s², and of bending
    headroom: Floats | float  # by edge: the limit over its squared frequency; below 1, it was softened so much
    bending_capped: bool


class Model:
    """Turns a material and a cloth's columns into the stiffness of each element."""

    columns: int  # particles in a row; the slots that a row takes; and all slots
    pitch: int
    slots: int
    # The most of a vibration's speed that one kick of bending's viscosity may take. Yarns bend in the
    # cloth's plane too, where a harder kick would drive the stretch of the yarns that cross them.
    bending_loss = 0.12
    longest_stride = 8  # cycles
    edge_rate = 7e7  # edge updates in a second of real time, roughly
    runners = 1  # threads that can share it

    def tune(self, fabric: Fabric, inputs: Inputs, motion: Motion, limits: Limits) -> Tuning:
        raise NotImplementedError

    def mobility(self, motion: Motion) -> Floats:
        """(n,) for a cloth that is one row: the inverse mass, and 0 for a particle that is pinned."""
        return (motion.inverse_mass * motion.free)[: self.columns]

    def slot_of(self, particles: Ints) -> Ints:
        slots: Ints = particles // self.columns * self.pitch + particles % self.columns
        return slots


def inputs_of(cloth: Cloth) -> Inputs:
    p, e, rows, edges = cloth._stores.p, cloth._stores.e, cloth._rows, cloth._edge_rows
    return Inputs(
        p.mass[rows].copy(),
        p.pinned[rows].copy(),
        e.rest_length[edges].copy(),
        e.stiffness_scale[edges].copy(),
        e.live[edges].copy(),
    )


def softening(frequency: float, limit: float) -> float:
    return min(1.0, limit / frequency) if frequency else 1.0


def sum_at(indices: Ints, values: Floats, count: int) -> Floats:
    """For each index below `count`, the sum of the `values` that go with it; those broadcast to `indices`."""
    return np.bincount(indices.ravel(), np.broadcast_to(values, indices.shape).ravel(), count).astype(float, copy=False)


def make_bars(ends: Ints, rest: Floats, stiffness: Floats) -> Bars:
    groups = np.unique(np.flatnonzero(stiffness) // WIDTH) * WIDTH
    return Bars(ends, padded_copy(rest), padded_copy(stiffness), groups.astype(np.int64))
