"""Solving Poisson's equation for the pressure, with rigid bodies and cloth in it."""

import math
from typing import NamedTuple

import numpy as np

from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.simd import TINY

from .contacts import WallContacts
from .kernels import poisson as kernels
from .kernels.cells import Water
from .kernels.poisson import Iterates
from .kernels.walls import Walls, close_in, sway
from .lists import Lists
from .ranks import Ranks

RESIDUAL_LEFT, ENERGY_LEFT = 0.1, 1e-3
SLOW = 12  # sweeps, after which a coarse solve is worth its cost
_NO_GROUPS: Ints = np.zeros(0, np.int64)
GROUPS, SMALLEST = 150, 4.0  # in that, about; and the least side of one, in spacings


class Convergence(NamedTuple):
    """How a solve ended."""

    sweeps: int
    residual: float  # the change of fill in a step that it left unanswered, as a mean
    converged: bool


class Poisson:
    """The matrix that turns pressures into the fill that they take away in a step, over the step squared."""

    def __init__(
        self, lists: Lists, water: Water, walls: Walls, contacts: WallContacts, anchors: Floats, ranks: Ranks
    ) -> None:
        self._lists, self._water, self._walls, self._near = lists, water, walls, (contacts.found, contacts.count)
        self._mobility, self._ranks = water.mobility[:1] if water.is_uniform else water.mobility, ranks
        self._is_channel = ranks.any(water.held[: water.size].any())
        self._has_bodies = bool(walls.inverse_mass.any())
        self._diagonal = water.conductance[: water.size] + water.give[: water.size] + anchors

    def solve(
        self, source: Floats, start: Floats, given: Bools, is_sealed: bool, enough: float, most: int
    ) -> tuple[Floats, Convergence]:
        """By conjugate gradients, until the RMS residual is under `enough`, or `RESIDUAL_LEFT` of the first.

        The pressures that are `given` stay as they `start`. Of the others, the best multiple is taken to start from:
        all of the last step's would make the water ring.
        """
        ranks, volumes, is_free = self._ranks, self._water.volume[: len(source)], ~given & (self._diagonal > 0)
        scale = np.divide(1.0, self._diagonal, where=is_free, out=np.zeros(len(source)))
        now = Iterates(
            start * given, source.copy(), start * ~given, np.empty(len(source)), self._diagonal, scale, volumes
        )
        size, free = ranks.steady_total(np.array([volumes.sum(dtype=float), volumes.sum(dtype=float, where=is_free)]))
        # In sealed water only differences of pressure count, so the residual is kept at a mean of zero.
        evening = is_sealed / (free or 1.0)

        def descend(length: float) -> tuple[float, float]:
            summed, square = ranks.steady_total(np.array(kernels.descend(now, length)))
            return summed * evening, max(square - summed**2 * evening, 0.0)

        if ranks.any(now.pressure.any()):
            self._multiply(now, now.pressure)
            now.residual[:] -= now.product
        stiffness, pull = (
            self._multiply(now, now.direction),
            ranks.steady_total(_dot(now.direction, now.residual, volumes)),
        )
        (mean, square), before, sweeps = descend(min(max(pull / stiffness, 0.0), 1.5) if stiffness > 0 else 0.0), 0.0, 1
        goal, groups, lifts = max(enough**2 * size, RESIDUAL_LEFT**2 * square), _NO_GROUPS, np.zeros(0)
        # In a channel the energy of the error must fall too. Its long waves hardly show in the residual.
        energy_goal = None if self._is_channel and square > enough**2 * size else math.inf
        while (square > goal or energy_goal != math.inf) and sweeps <= most:
            if sweeps == (1 if self._is_channel else SLOW):
                (groups, inverse), before = self._coarsen(now), 0.0
            if len(groups):
                sums = np.bincount(groups, (now.residual - mean * is_free) * volumes, len(inverse))
                lifts = np.einsum("ij,j", inverse, ranks.steady_total(sums.astype(float)))
            level, energy = ranks.steady_total(np.array(kernels.precondition(now, mean, groups, lifts)))
            kernels.turn(now, level * evening, energy / before if before else 0.0)
            before, energy_goal = energy, ENERGY_LEFT * energy if energy_goal is None else energy_goal
            if square <= goal and energy <= energy_goal:
                break
            if not (stiffness := self._multiply(now, now.direction)) > 0:
                break
            (mean, square), sweeps = descend(energy / stiffness), sweeps + 1
        return now.pressure, Convergence(sweeps, math.sqrt(square / size), bool(square <= goal))

    def _multiply(self, now: Iterates, pressure: Floats) -> float:
        """Into the product. Returns its sum with `pressure`."""
        summed, ranks = self._lists.each(kernels.multiply, self._mobility, now, pressure), self._ranks
        ranks.share(now.product)
        if self._has_bodies:
            still = {name: np.zeros_like(self._walls.spin) for name in ("velocity", "spin", "impulse", "twist")}
            water, bodies = self._water._replace(closing=np.zeros(len(pressure))), self._walls._replace(**still)
            sway(water, bodies, *self._near, pressure, 1.0)
            close_in(water, ranks.whole(bodies), *self._near, False)
            now.product[:] -= water.closing
            summed -= _dot(pressure, water.closing, now.volume)
        return ranks.steady_total(summed)

    def _coarsen(self, now: Iterates) -> tuple[Ints, Floats]:
        """Each particle's group, a box of them; and the inverse of the matrix for pressures that are even in each.

        A sweep carries news one particle further, and this carries it from end to end.
        """
        water, ranks = self._water, self._ranks
        size = ranks.steady_total(float(now.volume.sum(dtype=float)))
        side = water.spacing * max((size / GROUPS) ** (1 / 2 if water.flat_axis >= 0 else 1 / 3), SMALLEST)
        boxes = np.floor(water.position[:, : water.size] / side)
        boxes += ranks.greatest(-boxes.min(axis=1, keepdims=True))
        counts = ranks.greatest(boxes.max(axis=1)).astype(np.int64) + 1
        while counts.prod(dtype=float) > 3 * GROUPS:  # spray shares groups with the rest
            counts[counts.argmax()] = (counts.max() * 3 + 3) // 4 - 1
        groups = np.ravel_multi_index(tuple(boxes.astype(np.int64)), tuple(counts), "wrap")
        is_used = ranks.steady_total(np.bincount(groups, None, counts.prod()).astype(float)) > 0
        groups, matrix = is_used.cumsum()[groups] - 1, np.zeros((is_used.sum(),) * 2)
        self._lists.each_in_turn(kernels.coarsen, water, now, groups, matrix)
        matrix, stiffest = ranks.steady_total(matrix), ranks.greatest(float(now.diagonal.max()))
        matrix[np.diag_indices_from(matrix)] += 1e-8 * stiffest * size / len(matrix) + TINY
        return groups, np.asarray(np.linalg.inv(matrix), float)


def _dot(one: Floats, other: Floats, weights: Floats) -> float:
    """Not by BLAS, whose sum depends on its threads."""
    return float((one * other * weights).sum())
