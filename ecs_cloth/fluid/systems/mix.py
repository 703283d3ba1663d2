"""Solutes in water."""

import math
from typing import Any

import numpy as np

from ecs_cloth import Collider, World
from ecs_cloth.ext import MAX_SUBSTEPS
from ecs_cloth.ext.checks import Floats

from ..fluid import liquids, viscosity_of
from ..kernels.mixing import diffuse, dissolve
from ..solutes import COLUMN, Porous, Soluble, Solute
from ..step import WaterStep
from ..store import water_store
from .base import WaterSystem, step_of

STEADY = 0.9  # of its own, that a particle may give away at once; with more than all it would go negative


class Mix(WaterSystem):
    """Diffuse each `Solute`, thin the water by it, and dissolve what is `Soluble`."""

    priority = 575
    checkpoint_id = "ecs_cloth.fluid.mix"
    requires = (Solute,)

    def process(self, world: World, dt: float) -> None:
        if (step := step_of(world)) is None:
            return
        store, solutes = water_store(world), dict(world.get_component(Solute))
        own = store[COLUMN][step.rows]

        def by_particle(values: list[float]) -> Floats:
            """From one for each solute. If all particles are alike, it has one entry."""
            table = np.zeros(max(entity for entity, _ in liquids(world)) + 1)
            table[list(solutes)] = values
            alike = len(set(table[[entity for entity, _ in liquids(world)]])) == 1
            return np.array(values[:1]) if alike else np.asarray(table[store.owner[step.rows]])

        if solids := world.get_components(Soluble, Collider):
            takes = np.broadcast_to(by_particle([1.0] * len(solutes)), len(own)).copy()
            walls = {wall.pose.collider: number for number, wall in enumerate(step.around.poses)}
            for _, (solid, collider) in solids:
                given: Any = walls[collider], takes, solid.saturation, solid.rate * step.dt, solid.left, own
                solid.run_state.dissolved += dissolve(step.water, *step.near, *given)
        if (diffusivities := by_particle([solute.diffusivity for solute in solutes.values()])).any():
            own = _diffused(step, diffusivities, own)
        store[COLUMN][step.rows] = own
        if any(thinnings := [solute.thinning for solute in solutes.values()]):
            step.viscosities[:] *= np.exp(-by_particle(thinnings) * own)


class Seep(WaterSystem):
    """Slow the water that is in a `Porous` box, by Darcy's law.

    The drag is implicit, with the pressure's push taken from the last step. So it suits any pressure solver.
    """

    priority = 562
    checkpoint_id = "ecs_cloth.fluid.seep"
    requires = (Porous,)

    def before_substeps(self, world: World) -> None:
        if not any(viscosity_of(fluid) for _, fluid in liquids(world)):
            raise ValueError("Porous slows only a Fluid that has a viscosity, and there is none")

    def process(self, world: World, dt: float) -> None:
        if (step := step_of(world)) is None:
            return
        store, resistance = water_store(world), np.zeros(len(step.rows))
        for _, box in world.get_component(Porous):
            depth = np.minimum(step.positions - box.lower, box.upper - step.positions).min(axis=1)
            resistance += np.clip(depth / step.water.spacing + 0.5, 0, 1) / box.permeability
        resistance *= ~step.held  # beyond an outflow there is no pressure to drive it
        drag = (resistance * step.water.viscosity[: len(resistance)] * step.dt)[:, None]
        # The columns hold where the last step's other forces left each velocity, and that step's length.
        last, before = store.add_column("warm_step"), store.add_column("warm_velocity", float, (0, 0, 0))
        known = last[step.rows, None]
        pressing = np.divide(
            step.velocities - before[step.rows], known, out=np.zeros_like(step.velocities), where=known > 0
        )
        step.accelerations[:] -= drag / (1 + drag) * (step.velocities / step.dt + step.accelerations + pressing)
        before[step.rows], last[:] = step.velocities + step.accelerations * step.dt, step.dt


def _diffused(step: WaterStep, diffusivities: Floats, before: Floats) -> Floats:
    water, after = step.water, np.empty(len(before))
    dt = step.dt * step.laplacian_scale()
    mobility = water.mobility[: water.size]
    fastest = (
        diffusivities.max()
        * (water.conductance[: water.size] / (mobility if water.is_uniform else mobility.min())).max()
    )
    if (parts := math.ceil(dt * step.ranks.greatest(fastest) / STEADY)) > MAX_SUBSTEPS:
        raise ValueError(
            f"a diffusivity of {diffusivities.max():g} m²/s needs {parts:,} parts to a step; is it in m²/s?"
        )
    for _ in range(parts):
        step.lists.each(diffuse, diffusivities, before, dt / parts, after)
        step.ranks.share(after)
        before, after = after, before
    return before
