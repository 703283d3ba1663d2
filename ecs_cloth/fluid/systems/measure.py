"""Water's history."""

import numpy as np

from ecs_cloth import Cloth, Priority, World
from ecs_cloth.ext import state_of
from ecs_cloth.ext.simd import by_axis

from ..currents import ForceGauge, unit
from ..fluid import liquids
from ..kernels.neighbours import report_pressure
from ..ranks import ranks_of
from ..solutes import Soluble, Solute
from ..store import water_store
from .base import WaterSystem, check_water, frame_of


class MeasureWater(WaterSystem):
    """Set the densities and pressures, and add a row to the history of each fluid and each `ForceGauge`."""

    priority = Priority.MEASURE
    checkpoint_id = "ecs_cloth.fluid.measure_water"

    def process(self, world: World, dt: float) -> None:
        now, ranks = frame_of(world), ranks_of(water_store(world))
        check_water(world)
        for entity, fluid in liquids(world):
            state, velocities = fluid.run_state, fluid.run_state.motion("velocity")
            squares, shares = np.einsum("ij,ij->i", velocities, velocities), state.shares()
            compression = np.maximum(state.column("density") / fluid.density - 1, 0.0)
            count, energy, squeeze = ranks.total(np.array([(own * shares).sum() for own in (1, squares, compression)]))
            columns = {
                "mass": count * state.mass,
                "poured": fluid.run_state.poured,
                "drained": fluid.run_state.drained,
                "kinetic_energy": 0.5 * state.mass * energy,
                "peak_speed": np.sqrt(ranks.greatest(squares.max(initial=0.0))),
                "mean_compression": squeeze / max(count, 1),
                "steps": now.steps,
                "sweeps": now.sweeps,
            }
            if "sediment" in water_store(world):
                columns |= {
                    "sediment": fluid.run_state.column("sediment").sum(),
                    "sediment_out": fluid.run_state.sediment_out,
                }
            if (solute := fluid.run_state.companion(Solute)) is not None:
                columns |= {
                    "solute": ranks.total(fluid.concentrations.sum()) * fluid.spacing**3,
                    "solute_in": solute.run_state.entered,
                    "solute_out": solute.run_state.left,
                }
            if "foam" in water_store(world):
                columns["foam"] = ranks.total(float(fluid.run_state.column("foam") @ shares)) / max(count, 1)
            for name, value in columns.items():
                state_of(world).record(name, float(value), entity)
        for entity, solid in world.get_component(Soluble):
            world.record("solute", solid.left, entity)

    def after_substeps(self, world: World) -> None:
        step, store = (now := frame_of(world)).step, water_store(world)
        store.force[:] = 0.0
        for entity, gauge in world.get_component(ForceGauge):
            impulse, cloth = now.on_colliders.get(entity, np.zeros(3)), world.try_component(entity, Cloth)
            force = (impulse + (now.on_cloth[:, cloth.rows].sum(axis=1) if cloth else 0.0)) / world.dt
            state_of(world).record("drag", float(force @ unit("along", gauge.along)), entity)
            state_of(world).record("lift", float(force @ unit("across", gauge.across)), entity)
        if now.weighed:
            fills = np.where(step.held, 1.0, step.fills)  # past an outflow, particles only stand for water
            store.density[step.rows] = fills / step.water.mobility[: len(store)]
            rough = step.water.pressure - step.water.smooth
            step.lists.each(report_pressure, step.water, step.cells, rough, by_axis(store, "pressure"))
        ranks_of(store).drop_ghosts(store)
