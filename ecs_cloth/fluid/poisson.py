"""Solving Poisson's equation for the pressure, with rigid bodies and cloth in it."""

import math
from typing import NamedTuple

import numpy as np

from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.simd import TINY

from .contacts import WallContacts
from .kernels import poisson as kernels
from .kernels.cells import Water
from .kernels.walls import Walls, close_in, sway
from .lists import Lists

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

    def __init__(self, lists: Lists, water: Water, walls: Walls, contacts: WallContacts, anchors: Floats) -> None:
        self._lists, self._water, self._walls, self._near = lists, water, walls, (contacts.found, contacts.count)
        self._mobility = water.mobility[:1] if water.is_uniform else water.mobility
        self._is_channel = bool(water.held[: water.size].any())
        self._has_bodies = bool(walls.inverse_mass.any())
        self.diagonal = water.conductance[: water.size] + water.give[: water.size] + anchors

    def times(self, pressure: Floats, out: Floats) -> float:
        """Returns the sum of `pressure` times `out`."""
        summed = self._lists.each(kernels.multiply, self._mobility, self.diagonal, pressure, out)
        if not self._has_bodies:
            return summed
        still = {name: np.zeros_like(self._walls.spin) for name in ("velocity", "spin", "impulse", "twist")}
        water, bodies = self._water._replace(closing=np.zeros(len(out))), self._walls._replace(**still)
        sway(water, bodies, *self._near, pressure, 1.0)
        close_in(water, bodies, *self._near, False)
        out -= water.closing
        return summed - _dot(pressure, water.closing)

    def solve(
        self, source: Floats, start: Floats, given: Bools, is_sealed: bool, enough: float, most: int
    ) -> tuple[Floats, Convergence]:
        """By conjugate gradients, until the RMS residual is under `enough`, or `RESIDUAL_LEFT` of the first.

        The pressures that are `given` stay as they `start`. Of the others, the best multiple is taken to start from:
        all of the last step's would make the water ring.
        """
        size, scale = (
            len(source),
            np.divide(1.0, self.diagonal, where=~given & (self.diagonal > 0), out=np.zeros(len(source))),
        )
        now = kernels.Iterates(start * given, source.copy(), start * ~given, np.empty(size), self.diagonal, scale)
        if now.pressure.any():
            self.times(now.pressure, now.product)
            now.residual[:] -= now.product
        stiffness = self.times(now.direction, now.product)
        length = min(max(_dot(now.direction, now.residual) / stiffness, 0.0), 1.5) if stiffness > 0 else 0.0
        square, before, sweeps = kernels.descend(now, length, is_sealed), 0.0, 1
        goal, groups, inverse = (
            max(enough**2 * size, RESIDUAL_LEFT**2 * square),
            _NO_GROUPS,
            np.zeros((0, 0)),
        )
        # In a channel the energy of the error must fall too. Its long waves hardly show in the residual.
        energy_goal = None if self._is_channel and square > enough**2 * size else math.inf
        while (square > goal or energy_goal != math.inf) and sweeps <= most:
            if sweeps == (1 if self._is_channel else SLOW):
                (groups, inverse), before = self._coarsen(now), 0.0
            lifts = np.einsum("ij,j", inverse, np.bincount(groups, now.residual[: len(groups)], len(inverse)))
            before = kernels.turn(now, before, groups, lifts, is_sealed)
            energy_goal = ENERGY_LEFT * before if energy_goal is None else energy_goal
            if square <= goal and before <= energy_goal:
                break
            if not (stiffness := self.times(now.direction, now.product)) > 0:
                break
            square, sweeps = kernels.descend(now, before / stiffness, is_sealed), sweeps + 1
        return now.pressure, Convergence(sweeps, math.sqrt(square / size), square <= goal)

    def _coarsen(self, now: kernels.Iterates) -> tuple[Ints, Floats]:
        """Each particle's group, a box of them; and the inverse of the matrix for pressures that are even in each.

        A sweep carries news one particle further, and this carries it from end to end.
        """
        water = self._water
        side = water.spacing * max((water.size / GROUPS) ** (1 / 2 if water.flat_axis >= 0 else 1 / 3), SMALLEST)
        boxes = np.floor(water.position[:, : water.size] / side).astype(np.int64)
        boxes -= boxes.min(axis=1, keepdims=True)
        counts = boxes.max(axis=1) + 1
        while counts.prod(dtype=float) > 3 * GROUPS:  # spray shares groups with the rest
            counts[counts.argmax()] = (counts.max() * 3 + 3) // 4 - 1
        groups = np.ravel_multi_index(tuple(boxes), tuple(counts), "wrap")
        groups = (np.bincount(groups) > 0).cumsum()[groups] - 1
        matrix = np.zeros((groups.max() + 1,) * 2)
        self._lists.each_in_turn(kernels.coarsen, water, now, groups, matrix)
        matrix[np.diag_indices_from(matrix)] += 1e-8 * now.diagonal.max() * water.size / len(matrix) + TINY
        return groups, np.linalg.inv(matrix)


def _dot(one: Floats, other: Floats) -> float:
    """Not by BLAS, whose sum depends on its threads."""
    return float((one * other).sum())
