"""Keeping water's volume."""

from typing import ClassVar

import numpy as np

from ecs_cloth import AccuracyWarning, World
from ecs_cloth.ext import checks, state_of, warn
from ecs_cloth.ext.checks import Floats

from ..kernels import pressure as kernels
from ..kernels.walls import close_in, press
from ..step import WaterStep
from .base import WaterSystem, frame_of, step_of

GAIN, MOST_MOMENTUM = 0.6, 0.85  # of Jacobi's sweeps, as a heavy ball
WARM = 0.5  # of the last pressure; with all of it, what a solve leaves over would ring
FULL = 0.99  # a particle with less fill than this is at a surface, and may close up
MOST_RELIEF = 0.02  # of the fill in a step; water that is laid too dense must not leap apart
# Water with no free surface has nowhere to swell into as its particles slide past each other. Held to the
# rest density, it would jam under a pressure that grows for ever.
ENCLOSED_SLACK = 0.01
DIVERGENCE_LEFT = 0.1
CRUSHED = 0.05  # mean compression that gets a warning
FEW = 100  # particles; among so few, one crowded drop moves the mean
LEAST_SWEEPS = 3  # for the density


class SolvePressure(WaterSystem):
    """Make the velocities free of divergence, and then keep the density constant (Bender and Koschier's DFSPH).

    `tolerance` is the mean compression that a step may leave. The divergence is cut tenfold, or until it would
    compress by only `divergence_tolerance` in a step. Another solver can take this system's place.
    """

    priority = 560
    checkpoint_id = "ecs_cloth.fluid.solve_pressure"
    field_checks: ClassVar = {
        "tolerance": checks.positive,
        "divergence_tolerance": checks.positive,
        "most_sweeps": checks.count,
    }

    def __init__(self, tolerance: float = 0.0005, divergence_tolerance: float = 1e-5, most_sweeps: int = 200) -> None:
        self.tolerance, self.divergence_tolerance, self.most_sweeps = tolerance, divergence_tolerance, most_sweeps

    def process(self, world: World, dt: float) -> None:
        if (step := step_of(world)) is None:
            return
        slack = ENCLOSED_SLACK * step.is_enclosed
        steadying, sweeps = self._remove_divergence(step, slack)
        step.velocities[:] += step.accelerations * step.dt
        walls = step.around.walls
        walls.velocity[:, walls.inverse_mass > 0] += (
            world.gravity[:, None] * (step.dt + min(dt, state_of(world).cycle_dt())) / 2
        )
        excess = step.fills - 1 - slack
        # Cloth undoes part of each step's relief, more in deeper water. Under a cap, water would pile up on it.
        np.minimum(excess, MOST_RELIEF, out=excess, where=~step.is_near_cloth())
        start = np.maximum(step.pressures * WARM, 0.0)
        holding, more = self._solve(step, excess, start, self.tolerance, 0.0)
        step.pressures[:] = holding + steadying
        (now := frame_of(world)).sweeps += sweeps + more
        squeeze = np.maximum(step.fills - 1, 0).mean()
        if not now.warned and squeeze > CRUSHED * (1 + FEW / len(excess)):
            now.warned = True
            warn(
                f"water is compressed by {squeeze:.0%}: it has no way out, or needs a finer spacing or more sweeps",
                AccuracyWarning,
            )

    def _remove_divergence(self, step: WaterStep, slack: float) -> tuple[Floats, int]:
        room = np.minimum(step.fills - FULL - slack, 0.0)
        return self._solve(step, room, np.zeros(len(room)), self.divergence_tolerance, DIVERGENCE_LEFT)

    def _solve(
        self, step: WaterStep, excess: Floats, pressure: Floats, enough: float, share: float
    ) -> tuple[Floats, int]:
        """Until the mean error is under `enough`, or that `share` of the first. Applies and returns the pressures."""
        water, walls, dt = step.water, step.around.walls, step.dt
        near, floating = (step.contacts.found, step.contacts.count), walls.inverse_mass.any()
        received, other, sweep = (walls.impulse.copy(), walls.twist.copy()), pressure.copy(), 0
        trial = step.trial if pressure.any() else water.velocity
        while True:
            if trial is step.trial:
                step.lists.each(kernels.push, water, pressure, dt, trial)
            if floating:
                press(water, walls, *near, pressure, dt)
            if floating or not sweep:
                close_in(water, walls, *near)
                walls.impulse[:], walls.twist[:] = received
            momentum = min(sweep / (sweep + 2), MOST_MOMENTUM)
            error = (
                step.lists.each(kernels.relax, water, trial, excess, pressure, other, dt, GAIN, momentum) / water.size
            )
            enough = enough if sweep else max(enough, share * error)
            sweep += 1
            if (not error > enough and (share or sweep >= LEAST_SWEEPS)) or sweep > self.most_sweeps:
                break
            pressure, other, trial = other, pressure, step.trial
        water.velocity[: water.size] = trial[: water.size]
        press(water, walls, *near, pressure, dt)
        return pressure, sweep
