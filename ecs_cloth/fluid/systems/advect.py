"""Moving water."""

from ecs_cloth import World
from ecs_cloth.ext.simd import by_axis

from ..kernels.cells import drift, hand_back
from ..kernels.cloth_walls import load_bearings
from ..kernels.shifting import displace
from ..kernels.walls import keep_out
from ..ranks import ALONE, ranks_of
from ..step import WaterStep, columns_of
from ..store import water_store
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
                now.odometer = now.travel = step.ranks.greatest(
                    displace(step.water, step.sheets, *step.near, step.offsets)
                )
                step.offsets = None
            keep_out(step.water, step.around.walls, *step.near, step.dt)
            _agree(step, first := step.contacts.count - len(now.bearings))
            load_bearings(step.contacts.found, first, now.bearings, step.dt)
            step.spans.each(hand_back, step.water, columns_of(world))
            check_water(world)
            step.around.push_colliders()
            for impulse, wall in zip(step.around.walls.impulse.T, step.around.poses, strict=False):
                entity = wall.pose.collider.run_state.entity
                now.on_colliders[entity] = now.on_colliders.get(entity, 0.0) + impulse
        now.stride = drift(by_axis(store, "position"), by_axis(store, "velocity"), len(store), dt, *now.brink)
        if (ranks := ranks_of(store)) is not ALONE:  # only water that all ranks have changes its speed within a step
            now.first_stride = ranks.greatest(now.stride) if now.begins else now.first_stride
            now.stride = max(now.stride, now.first_stride)


def _agree(step: WaterStep, first: int) -> None:
    """To the bit, among the ranks: on the water, on what the walls have had, and on the contacts from `first` on."""
    water, (c, count) = step.water, step.near
    step.ranks.share(water.point, water.velocity, water.pressure)
    step.around.walls = step.ranks.whole(step.around.walls)
    if first < count:
        c.impulse[:, first:count] = step.ranks.total(
            c.impulse[:, first:count] * (water.volume[c.particle[first:count]] > 0)
        )
