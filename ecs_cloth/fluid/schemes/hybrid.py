"""Jacobi's sweeps to find the surface, then conjugate gradients under it (Takahashi, Dobashi, Nishita and Lin 2018)."""

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext.checks import Bools, Floats
from ecs_cloth.ext.simd import TINY

from ..kernels.other_sums import spiky_fills
from ..kernels.pressure import WARM, Demand
from ..poisson import Convergence
from ..step import WaterStep
from ..store import water_store
from .base import Limits, Scheme
from .smooth import CRUST, flow_excess, layer_weight, pockets_of, project
from .sweeps import ENCLOSED_SLACK, both, excess_over, sweep

SORTING_SWEEPS = 3
SPIKY_WALL = 0.757  # what a wall adds to the spiky fill, over what it adds to the spline's


class Hybrid(Scheme):
    """The Laplacian cannot see crowding from one particle to the next, so a few sweeps for the density follow it."""

    name = "hybrid"
    columns = ("warm_smooth", "warm_rough")

    def solve(self, world: World, step: WaterStep, limits: Limits) -> Convergence:
        store, rows, water, size = water_store(world), step.rows, step.water, step.water.size
        step.accelerate()
        step.lists.each(spiky_fills, water, step.cells, spiky := np.empty(size))
        mixed, last = (
            (step.fills + spiky + SPIKY_WALL * (1 - step.spare[:size])) / 2,
            store.warm_smooth[rows].astype(float),
        )
        excess = flow_excess(step, last, (mixed - 1) * (1 - step.exposures))[0]
        whole, first = project(step, last, excess, _surface(step, last, excess) | pockets_of(step), limits)
        smooth = np.maximum(whole - CRUST * layer_weight(step) * (not step.is_enclosed), 0.0)
        step.apply_smoothly(smooth, np.array(step.exposures))

        least, usual = (step.pressures - smooth) * step.held, store.warm_rough[rows]
        demand = Demand(
            excess_over(step, 1 + ENCLOSED_SLACK * step.is_sealed), np.zeros(size), least, step.borne - smooth
        )
        rough, second = sweep(
            step, water, demand, np.maximum(WARM * usual, least), limits.tolerance, 0.0, limits.most_sweeps
        )
        step.apply_pressures(rough)
        store.warm_smooth[rows], store.warm_rough[rows], step.pressures[:] = whole, rough, smooth + rough
        return both(first._replace(sweeps=first.sweeps + SORTING_SWEEPS), second)


def _surface(step: WaterStep, last: Floats, excess: Floats) -> Bools:
    """The exposed particles that a few sweeps leave with no pressure."""
    trial, weights = np.maximum(last, 0.0), step.water.conductance[: len(last)] + TINY
    for _ in range(SORTING_SWEEPS):
        trial = np.maximum(excess / (step.dt**2 * weights) + step.average(trial), 0.0)
    return (trial <= 0) & (step.exposures > 0)
