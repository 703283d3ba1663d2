"""Water's history."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...core.schedule import Priority
from ..fluid import Fluid, water_store
from ..kernels.neighbours import report_pressure
from .advect import add_wall_forces
from .pace import WaterSystem, pace_of

if TYPE_CHECKING:
    from ...world import World


class MeasureWater(WaterSystem):
    """Set the densities, pressures and forces on colliders, and add a row to each fluid's history."""

    priority = Priority.MEASURE
    checkpoint_id = "ecs_cloth.fluid.measure_water"

    def process(self, world: World, dt: float) -> None:
        now = pace_of(world)._now
        for entity, fluid in world._entities.with_one(Fluid):
            squares = np.einsum("ij,ij->i", fluid.velocities, fluid.velocities)
            compression = np.maximum(fluid.densities / fluid.density - 1, 0.0)
            columns = {
                "mass": len(squares) * fluid.particle_mass,
                "poured": fluid._poured,
                "drained": fluid._drained,
                "kinetic_energy": 0.5 * fluid.particle_mass * squares.sum(),
                "peak_speed": np.sqrt(squares.max(initial=0.0)),
                "mean_compression": compression.sum() / max(len(squares), 1),
                "steps": now.steps,
                "sweeps": now.sweeps,
            }
            if "sediment" in water_store(world._tables):
                columns |= {"sediment": fluid._column("sediment").sum(), "sediment_out": fluid._sediment_out}
            for name, value in columns.items():
                world._log.record((entity, name), float(value))

    def _after_substeps(self, world: World) -> None:
        step, store = (pace := pace_of(world))._step, water_store(world._tables)
        add_wall_forces(world)
        store.force[:] = 0.0
        if pace._now.weighed:
            store.density[step.rows] = step.fills / step._water.mobility[: len(store)]
            step._lists.each(report_pressure, step._water, step._cells, store._columns["pressure"].data)
