"""A constraint, solved together with the cloth."""

import numpy as np

import ecs_cloth as ec
from components.rail import Rail


class HoldOnRail(ec.System):
    """Put each runner back on its rail. Velocity follows, so that is all that a constraint has to do."""

    priority = ec.Priority.RELAX - 50

    def process(self, world: ec.World, dt: float) -> None:
        for _, (cloth, rail) in world.get_components(ec.Cloth, Rail):
            positions, along = cloth.positions, np.divide(rail.direction, np.linalg.norm(rail.direction))
            distances = (positions[rail.particles] - rail.point) @ along
            positions[rail.particles] = rail.point + distances[:, None] * along

    def min_passes(self, world: ec.World) -> int:
        """A collider may push a runner off again, so the two take turns."""
        return 2 if world.get_component(ec.SphereCollider) else 1


def plugin(world: ec.World) -> None:
    world.add_system(HoldOnRail())
