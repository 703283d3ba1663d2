"""Moving water."""

from ecs_cloth import World
from ecs_cloth.ext.simd import by_axis

from ..fluid import water_store
from ..kernels.cells import drift, hand_back
from ..kernels.cloth_walls import load_bearings
from ..kernels.shifting import displace
from ..kernels.walls import keep_out
from ..step import columns_of
from .base import WaterSystem, check_rows, check_water, frame_of, step_of


class Advect(WaterSystem):
    """Put a step's velocities in the store, short of any wall, and move the particles by them in every substep."""

    priority = 550
    checkpoint_id = "ecs_cloth.fluid.advect"

    def process(self, world: World, dt: float) -> None:
        check_rows(world)
        store, now = water_store(world), frame_of(world)
        if step := step_of(world):
            check_water(world)
            if step.offsets is not None and step.sheets is not None:
                now.odometer = now.travel = displace(step.water, step.sheets, *step.near, step.offsets)
                step.offsets = None
            keep_out(step.water, step.around.walls, *step.near, step.dt)
            load_bearings(step.contacts.found, step.contacts.count - len(now.bearings), now.bearings, step.dt)
            step.spans.each(hand_back, step.water, columns_of(world))
            check_water(world)
            step.around.push_colliders()
            for impulse, wall in zip(step.around.walls.impulse.T, step.around.poses, strict=False):
                entity = wall.pose.collider.run_state.entity
                now.on_colliders[entity] = now.on_colliders.get(entity, 0.0) + impulse
        now.stride = drift(by_axis(store, "position"), by_axis(store, "velocity"), len(store), dt, *now.brink)
