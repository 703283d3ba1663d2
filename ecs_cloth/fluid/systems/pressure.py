"""Keeping water's volume."""

from typing import ClassVar

import numpy as np

from ecs_cloth import AccuracyWarning, World
from ecs_cloth.ext import checks, state_of, warn

from ..components import Wall
from ..schemes import corrected, dfsph, hybrid, local, projection  # noqa: F401
from ..schemes.base import SCHEMES, Limits, PressureSolver, Scheme
from ..store import water_store
from .base import WaterSystem, frame_of, step_of

CRUSHED = 0.05  # mean compression that gets a warning
DISORDER = 0.025  # more, in enclosed water, whose particles may crowd as it is stirred, at no change of volume
LASTING = 3  # steps; a lattice that is sheared crowds for a moment as it gives way
PLAIN_ONLY = "hybrid", "local", "corrected"  # solvers that need particles of one size, on one rank
FEW = 100  # particles; among so few, one crowded drop moves the mean


class SolvePressure(WaterSystem):
    """Find and apply the pressure, by the scheme that a `PressureSolver` names.

    `tolerance` is the mean compression that a step may leave. A solve for the divergence cuts it at least tenfold, or
    until it would compress by under `divergence_tolerance` in a step. Each solve stops after `most_sweeps`, and warns.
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

    def before_substeps(self, world: World) -> None:
        scheme_of(world)  # so that a bad choice is refused before anything has moved

    def process(self, world: World, dt: float) -> None:
        if (step := step_of(world)) is None:
            return
        walls, scheme, now = step.around.walls, scheme_of(world), frame_of(world)
        for column in scheme.columns:
            water_store(world).add_column(column, np.float32)
        falling = (step.dt + min(dt, state_of(world).cycle_dt())) / 2  # s, on average, within the step
        walls.velocity[:, walls.inverse_mass > 0] += world.gravity[:, None] * falling
        ending = scheme().solve(world, step, Limits(self.tolerance, self.divergence_tolerance, self.most_sweeps))
        now.sweeps += ending.sweeps
        squeeze = step.mean(np.maximum(step.fills - 1, 0) * ~step.held)
        is_crushed = squeeze > CRUSHED * (1 + FEW / step.volume) + DISORDER * step.is_enclosed
        now.crushed_for = (now.crushed_for + 1) * bool(is_crushed)
        if not now.warned and now.crushed_for >= LASTING:
            now.warned = True
            warn(
                f"water is compressed by {squeeze:.0%}: it has no way out, or needs a finer spacing or more sweeps",
                AccuracyWarning,
            )
        if not (ending.converged or now.unconverged):
            now.unconverged = True
            warn(
                f"water's {scheme.name} solver did not converge in {self.most_sweeps} sweeps: its residual is a "
                f"relative change of density of {ending.residual:.2g} in a step. Raise SolvePressure's most_sweeps, "
                "or see that the water has room",
                AccuracyWarning,
            )


def scheme_of(world: World) -> type[Scheme]:
    methods = {chosen.method for _, chosen in world.get_component(PressureSolver)}
    if len(methods) > 1:
        raise ValueError(f"all water in a world has one PressureSolver, but there are {sorted(methods)}")
    # A wall that only repels has no part in the Laplacian, so it cannot bear a smooth pressure.
    repelling = [entity for entity, wall in world.get_component(Wall) if wall.method == "forces"]
    scheme = SCHEMES[methods.pop()] if methods else dfsph.DivergenceFree if repelling else projection.Projection
    if repelling and issubclass(scheme, projection.Projection | hybrid.Hybrid | corrected.Corrected):
        raise ValueError(
            f'{state_of(world).label(repelling[0])}: a Wall of "forces" cannot hold the {scheme.name} solver\'s water; '
            'choose "dfsph" or "local", or another kind of wall'
        )
    return scheme
