"""Predict the density, and correct the pressure by a local integral of the error (He, Liu, Li, Wang and Wang 2012)."""

import numpy as np

from ecs_cloth import World

from ..kernels.other_sums import green_sums
from ..kernels.pressure import WARM
from ..poisson import Convergence
from ..step import WaterStep
from .base import Limits, Scheme
from .sweeps import ENCLOSED_SLACK, LEAST_SWEEPS, excess_over, floor_of

GAIN = 4.0  # the most that is stable on a lattice
MOMENTUM = 0.4  # of the last change, as a heavy ball. Without it there are as many sweeps as in PCISPH.
STABLE = 2.5  # the gain times a particle's stiffness, at most; on a lattice that is 1.7


class LocalPoisson(Scheme):
    name = "local"

    def solve(self, world: World, step: WaterStep, limits: Limits) -> Convergence:
        water, size, least = step.water, step.water.size, floor_of(step)
        step.accelerate()
        wanted, free = step.fills - excess_over(step, 1 + ENCLOSED_SLACK * step.is_sealed), ~water.held[:size]
        unit = water.spacing**2 / (water.mobility[:size] * step.dt**2)  # Pa
        # Beside a wall, or in a crowd, a particle's own pressure does more than it does on a lattice.
        gain = unit * np.minimum(GAIN, STABLE / (water.stiffness[:size] * unit * step.dt**2 + 1e-30))
        pressures, sweeps = np.maximum(WARM * step.pressures, least), 0
        before = pressures
        while True:
            errors, sweeps = (step.trial_fills(pressures) - wanted) * free, sweeps + 1
            errors = np.maximum(errors, -pressures / gain)  # room counts only as far as there is pressure to let off
            residual = float(np.maximum(errors, 0.0).mean())
            if (residual <= limits.tolerance and sweeps >= LEAST_SWEEPS) or sweeps > limits.most_sweeps:
                break
            step.lists.each(green_sums, water, step.cells, errors, sums := np.empty(size))
            change = gain * sums * free + MOMENTUM * (pressures - before)
            before, pressures = pressures, np.maximum(pressures + change, least)
        step.apply_pressures(pressures)
        step.pressures[:] = pressures
        return Convergence(sweeps, residual, residual <= limits.tolerance)
