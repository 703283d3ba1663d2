"""Friction within water, and along walls."""

from ecs_cloth import World

from ..kernels.viscosity import add_viscosity
from ..kernels.walls import add_wall_viscosity
from .base import WaterSystem, step_of


class Viscosity(WaterSystem):
    """Add the acceleration of viscosity, and keep particles from clumping."""

    priority = 570
    checkpoint_id = "ecs_cloth.fluid.viscosity"

    def process(self, world: World, dt: float) -> None:
        if step := step_of(world):
            step.lists.each(add_viscosity, step.water, step.cells, step.is_even, step.laplacian_scale(), step.dt)
            step.ranks.share(step.water.acceleration)
            add_wall_viscosity(step.water, step.around.walls, step.contacts.found, step.contacts.count, step.dt)
