"""Jacobi's sweeps, which hold each particle to its density."""

import numpy as np

from ecs_cloth.ext.checks import Floats

from ..kernels import pressure as kernels
from ..kernels.cells import Water
from ..kernels.pressure import MOST_RELIEF, Demand
from ..kernels.walls import sway
from ..poisson import Convergence
from ..step import WaterStep

GAIN, MOST_MOMENTUM = 0.6, 0.85  # as a heavy ball
LEAST_SWEEPS = 3  # for the density
# Water with no free surface has nowhere to swell into as its particles slide past each other. Held to the
# rest density, it would jam under a pressure that grows for ever.
ENCLOSED_SLACK = 0.01


def excess_over(step: WaterStep, fill: float) -> Floats:
    return np.asarray(np.minimum(step.fills - fill, MOST_RELIEF))


def floor_of(step: WaterStep) -> Floats:
    """(n,) Pa: no suction, and the given pressure beyond an `Outflow`."""
    return np.asarray(step.pressures * step.water.held[: step.water.size])


def sweep(
    step: WaterStep,
    water: Water,
    demand: Demand,
    pressure: Floats,
    enough: float,
    share: float,
    most: int,
    fewest: int = LEAST_SWEEPS,
) -> tuple[Floats, Convergence]:
    """Until the mean error is under `enough`, or that `share` of the first. The velocities go in `step.trial`."""
    floating, other, sweeps = step.around.walls.inverse_mass.any(), pressure.copy(), 0
    while True:
        if sweeps or step.ranks.any(pressure.any()):
            step.try_pressures(water, pressure)
        else:
            step.trial[: water.size] = water.velocity[: water.size]
        if floating or not sweeps:
            sway(water, bodies := step.around.on_trial(), *step.near, pressure, step.dt)
            step.close_in(bodies)
        momentum = min(sweeps / (sweeps + 2), MOST_MOMENTUM)
        error = step.lists.each(kernels.relax, water, step.trial, demand, pressure, other, step.dt, GAIN, momentum)
        step.ranks.share(other)
        error = step.ranks.total(error) / step.volume
        enough = enough if sweeps else max(enough, share * error)
        sweeps += 1
        if (not error > enough and (share or sweeps >= fewest)) or sweeps > most:
            return pressure, Convergence(sweeps, error, not error > enough)
        pressure, other = other, pressure


def both(one: Convergence, other: Convergence) -> Convergence:
    worse = max(one, other, key=lambda ending: (not ending.converged, ending.residual))
    return worse._replace(sweeps=one.sweeps + other.sweeps)
