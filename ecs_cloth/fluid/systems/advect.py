"""Moving water."""

from ecs_cloth import World
from ecs_cloth.ext.simd import by_axis

from ..fluid import water_store
from ..kernels.cells import drift, hand_back
from ..kernels.walls import keep_out
from ..step import columns_of
from .base import WaterSystem, check_rows, check_water, frame_of, step_of


class Advect(WaterSystem):
    """Put a step's velocities in the store, short of any wall, and move the particles by them in every substep."""

    priority = 550
    checkpoint_id = "ecs_cloth.fluid.advect"

    def process(self, world: World, dt: float) -> None:
        check_rows(world)
        store = water_store(world)
        if step := step_of(world):
            check_water(world)
            keep_out(step.water, step.around.walls, step.contacts.found, step.contacts.count, step.dt)
            hand_back(step.water, columns_of(world))
            check_water(world)
            step.around.push_colliders()
        now = frame_of(world)
        now.stride = drift(by_axis(store, "position"), by_axis(store, "velocity"), len(store), dt, *now.brink)
