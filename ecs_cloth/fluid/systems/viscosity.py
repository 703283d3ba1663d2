"""Friction within water, and along walls."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..kernels.pressure import rub
from ..kernels.walls import rub_walls
from .pace import WaterSystem, step_of

if TYPE_CHECKING:
    from ...world import World


class Viscosity(WaterSystem):
    """Add the acceleration of viscosity, and keep particles from clumping."""

    priority = 570
    checkpoint_id = "ecs_cloth.fluid.viscosity"

    def process(self, world: World, dt: float) -> None:
        if step := step_of(world):
            step._lists.each(rub, step._water, step._cells, step.dt)
            rub_walls(step._water, step._around.walls, step._contacts.found, step._contacts.count, step.dt)
