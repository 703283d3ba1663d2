"""Colliders that dissolve."""

from ecs_cloth import (
    BoxCollider,
    CapsuleCollider,
    Cloth,
    Collider,
    CylinderCollider,
    MeshCollider,
    Motion,
    RigidBody,
    SphereCollider,
    World,
)

from .currents import ForceGauge
from .eddies import Eddies
from .solutes import Soluble
from .systems.base import WaterSystem

SMALLEST = 1e-3  # of a solid's first mass: below that it shrinks no further


class Shrink(WaterSystem):
    """Give each `Soluble` collider the size of what is left of it, as a frame starts."""

    priority = 800
    checkpoint_id = "ecs_cloth.fluid.shrink"
    requires = (Soluble,)

    def process(self, world: World, dt: float) -> None:
        for entity, (solid, collider) in world.get_components(Soluble, Collider):
            share, body = max(solid.left / solid.mass, SMALLEST), world.try_component(entity, RigidBody)
            if not _scale(collider, (share / solid.run_state.shown) ** (1 / 3)):
                continue
            if body is not None:
                body.mass *= share / solid.run_state.shown
            solid.run_state.shown = share
            if not solid.left:
                users = () if world.try_component(entity, Cloth) else (Eddies, ForceGauge)
                for kind in (*users, Motion, RigidBody, type(collider)):
                    if world.try_component(entity, kind) is not None:
                        world.remove_component(entity, kind)


def _scale(collider: Collider, factor: float) -> bool:
    """About its middle. False for a kind that keeps its size."""
    middle = collider.get_pivot()
    if isinstance(collider, SphereCollider | CapsuleCollider | CylinderCollider):
        collider.radius *= factor
        if not isinstance(collider, SphereCollider):
            collider.a, collider.b = (middle + (end - middle) * factor for end in (collider.a, collider.b))
    elif isinstance(collider, BoxCollider) and not collider.inside:
        collider.size = collider.size * factor
    elif isinstance(collider, MeshCollider) and collider.run_state.animation is None:
        middle = collider.vertices.mean(axis=0)
        collider.vertices = middle + (collider.vertices - middle) * factor
    else:
        return False
    return True
