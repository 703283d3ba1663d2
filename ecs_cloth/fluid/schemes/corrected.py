"""Incompressible SPH with a corrected gradient, and shifting (Shadloo, Zainali, Sadek and Yildiz 2011)."""

import numpy as np

from ecs_cloth import World
from ecs_cloth.ext.simd import padded_points

from ..kernels.shifting import spread_out
from ..poisson import Convergence
from ..step import WaterStep
from .base import Limits, Scheme
from .smooth import flow_excess, pockets_of, project

SPREADING, MOST_SPREADING = 2.0, 0.5  # a step's diffusion, over spacing times the fastest travel; and in spacings²


class Corrected(Scheme):
    """One signed pressure, with no density solve behind it."""

    name = "corrected"

    def solve(self, world: World, step: WaterStep, limits: Limits) -> Convergence:
        water, size, bare = step.water, step.water.size, np.array(step.exposures)
        step.accelerate()
        excess, _ = flow_excess(step, last := step.pressures.copy(), (1 - bare) * (step.fills - 1))
        pressures, ending = project(step, last, excess, pockets_of(step), limits)
        step.apply_smoothly(pressures, bare)
        step.pressures[:] = pressures
        speed = np.linalg.norm(step.velocities - step.velocities.mean(axis=0), axis=1).max()
        diffusion = min(SPREADING * water.spacing * speed * step.dt, MOST_SPREADING * water.spacing**2)
        step.spans.each(spread_out, water, np.where(step.held, 0.0, diffusion), step.dt, moving := padded_points(size))
        shifts = (moving[:size, :3] - step.velocities) * step.dt
        if bare.any():  # along a free surface, and not out through it
            inward = water.closure[:size, :3] * bare[:, None]
            inward += np.stack([step.average(inward[:, axis]) for axis in range(3)], axis=1)
            shifts -= (
                inward
                * ((shifts * inward).sum(axis=1) / ((inward**2).sum(axis=1) + (0.01 / water.spacing) ** 2))[:, None]
            )
        # Each particle takes the velocity of the place that it is shifted to.
        step.velocities[:] += np.stack([(step.gradient(own) * shifts).sum(axis=1) for own in step.velocities.T], axis=1)
        step.shift(shifts)
        return ending
