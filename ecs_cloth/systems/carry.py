"""Keeping cameras on their colliders."""

from ..components.mounted import Mounted
from ..core.schedule import Priority, System
from ..world import World


class Carry(System):
    """Bring each camera that is mounted on a collider to where the collider has ended the frame."""

    priority = Priority.TEAR
    checkpoint_id = "ecs_cloth.carry"
    requires = (Mounted,)

    def process(self, world: World, dt: float) -> None:
        for _, rider in world.get_component(Mounted):
            rider.follow_mount()
