"""Moving water."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...checks import read_only
from ...systems.collide import Collide
from ..fluid import water_store
from ..kernels.cells import drift, hand_back
from ..kernels.walls import keep_out
from ..step import columns_of
from .pace import WaterSystem, check_rows, check_water, pace_of, step_of

if TYPE_CHECKING:
    from ...world import World


class Advect(WaterSystem):
    """Put a step's velocities in the store, short of any wall, and move the particles by them in every substep."""

    priority = 550
    checkpoint_id = "ecs_cloth.fluid.advect"

    def process(self, world: World, dt: float) -> None:
        if not (now := pace_of(world)._now).is_wet:
            return
        check_rows(world)
        if step := step_of(world):
            keep_out(step._water, step._around.walls, step._contacts.found, step._contacts.count, step.dt)
            hand_back(step._water, columns_of(world))
            check_water(world)
            step._around.push_bodies()
            for pose, impulse in zip(step._around.poses, step._around.walls.impulse.T, strict=True):
                now.impulses[pose.collider] = now.impulses.get(pose.collider, 0.0) + impulse
        columns = water_store(world._tables)._columns
        now.stride = drift(columns["position"].data, columns["velocity"].data, len(water_store(world._tables)), dt)


def add_wall_forces(world: World) -> None:
    """To what `Collide` has found."""
    for collider, impulse in pace_of(world)._now.impulses.items():
        dry = collider.force if world.get_system(Collide) else np.zeros(3)
        collider._force = read_only(dry + impulse / world.dt)
