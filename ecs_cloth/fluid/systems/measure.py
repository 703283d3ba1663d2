"""Water's history."""

import numpy as np

from ecs_cloth import Priority, World
from ecs_cloth.ext import state_of
from ecs_cloth.ext.simd import by_axis

from ..fluid import Fluid, water_store
from ..kernels.neighbours import report_pressure
from .base import WaterSystem, check_water, frame_of


class MeasureWater(WaterSystem):
    """Set the densities and pressures, and add a row to each fluid's history."""

    priority = Priority.MEASURE
    checkpoint_id = "ecs_cloth.fluid.measure_water"

    def process(self, world: World, dt: float) -> None:
        now = frame_of(world)
        check_water(world)
        for entity, fluid in world.get_component(Fluid):
            squares = np.einsum("ij,ij->i", fluid.velocities, fluid.velocities)
            compression = np.maximum(fluid.densities / fluid.density - 1, 0.0)
            columns = {
                "mass": len(squares) * fluid.particle_mass,
                "poured": fluid.run_state.poured,
                "drained": fluid.run_state.drained,
                "kinetic_energy": 0.5 * fluid.particle_mass * squares.sum(),
                "peak_speed": np.sqrt(squares.max(initial=0.0)),
                "mean_compression": compression.sum() / max(len(squares), 1),
                "steps": now.steps,
                "sweeps": now.sweeps,
            }
            if "sediment" in water_store(world):
                columns |= {
                    "sediment": fluid.run_state.column("sediment").sum(),
                    "sediment_out": fluid.run_state.sediment_out,
                }
            for name, value in columns.items():
                state_of(world).record(name, float(value), entity)

    def after_substeps(self, world: World) -> None:
        step, store = (now := frame_of(world)).step, water_store(world)
        store.force[:] = 0.0
        if now.weighed:
            store.density[step.rows] = step.fills / step.water.mobility[: len(store)]
            step.lists.each(report_pressure, step.water, step.cells, by_axis(store, "pressure"))
