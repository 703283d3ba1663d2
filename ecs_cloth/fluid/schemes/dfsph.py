"""Divergence-free SPH (Bender and Koschier 2015)."""

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext.checks import Floats

from ..kernels.pressure import WARM, Demand
from ..kernels.walls import press
from ..poisson import Convergence
from ..step import WaterStep
from .base import Limits, Scheme
from .sweeps import ENCLOSED_SLACK, both, excess_over, floor_of, sweep

FULL = 0.99  # a particle with less fill than this is at a surface, and may close up
DIVERGENCE_LEFT = 0.1


class DivergenceFree(Scheme):
    """Make the velocities free of divergence, and then keep the density constant. The pressure is never negative."""

    name = "dfsph"

    def solve(self, world: World, step: WaterStep, limits: Limits) -> Convergence:
        slack, least = ENCLOSED_SLACK * step.is_sealed, floor_of(step)
        steadying, first = self.remove_divergence(step, slack, limits)
        step.accelerate()
        demand = Demand(excess_over(step, 1 + slack), np.zeros(len(least)), least, step.borne - steadying)
        holding, second = _apply(step, demand, np.maximum(step.pressures * WARM, least), limits.tolerance, 0.0, limits)
        step.pressures[:] = holding + steadying
        return both(first._replace(converged=True), second)  # what the first leaves, the second sees

    def remove_divergence(self, step: WaterStep, slack: float, limits: Limits) -> tuple[Floats, Convergence]:
        room, none = np.minimum(step.fills - FULL - slack, 0.0), np.zeros(step.water.size)
        return _apply(
            step, Demand(room, none, none, none), none.copy(), limits.divergence_tolerance, DIVERGENCE_LEFT, limits
        )


def _apply(
    step: WaterStep, demand: Demand, start: Floats, enough: float, share: float, limits: Limits
) -> tuple[Floats, Convergence]:
    water = step.water
    pressure, ending = sweep(step, water, demand, start, enough, share, limits.most_sweeps)
    water.velocity[: water.size] = step.trial[: water.size]
    press(water, step.around.walls, *step.near, pressure, step.dt)
    return pressure, ending
