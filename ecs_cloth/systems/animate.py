"""Playing each collider's animation."""

from ..components.mesh_collider import MeshCollider
from ..core.schedule import Priority, System
from ..world import World


class Animate(System):
    """Give each animated `MeshCollider` the shape that it has at the frame's end. It sweeps there during the frame."""

    priority = Priority.FRAME_START
    checkpoint_id = "ecs_cloth.animate"
    requires = (MeshCollider,)

    def process(self, world: World, dt: float) -> None:
        for _, collider in world.get_component(MeshCollider):
            collider.pose_at(world.time + dt)
