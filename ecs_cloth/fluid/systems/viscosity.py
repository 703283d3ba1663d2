"""Friction within water, and along walls."""

from ecs_cloth import World

from ..kernels.viscosity import add_viscosity, laplacian_scale
from ..kernels.walls import add_wall_viscosity
from .base import WaterSystem, step_of


class Viscosity(WaterSystem):
    """Add the acceleration of viscosity, and keep particles from clumping."""

    priority = 570
    checkpoint_id = "ecs_cloth.fluid.viscosity"

    def process(self, world: World, dt: float) -> None:
        if step := step_of(world):
            scale = laplacian_scale(step.water, step.spare)
            step.lists.each(add_viscosity, step.water, step.cells, step.is_even, scale, step.dt)
            add_wall_viscosity(step.water, step.around.walls, step.contacts.found, step.contacts.count, step.dt)
