"""A boat tows a sheet past an island, and its wake rocks a ball."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import film


def build(spacing: float = 0.04) -> ec.World:
    y, x = np.meshgrid(np.linspace(-2.5, 2.5, 51), np.linspace(-4, 4, 81), indexing="ij")
    banks = 0.45 * ((x / 4) ** 6 + (y / 2.5) ** 4) + 0.03 * np.sin(3 * x) * np.cos(4 * y)
    bed = np.minimum(banks, 0.42) + 0.45 * np.exp(-((x - 0.8) ** 2 + (y - 0.9) ** 2) / 0.35)
    world = ec.World()
    world.add_plugin(fluid.plugin)
    ground = ec.HeightfieldCollider(bed, (8, 5), (-4, -2.5, 0))
    world.create_entity(ec.Name("pond"), ground, fluid.ShallowWater(0.25, spacing), ec.Style("tan"))
    path = ec.Motion({0.2: (-1.6, -0.6, 0.27), 2.7: (2.6, -0.6, 0.27)})
    sheet = world.create_entity(
        ec.Cloth.grid(12, 7, (0.8, 0.4), (-2.85, -0.8, 0.26), v=(0, 1, 0)),
        ec.Fabric(0.2, 500, thickness=0.001),
        ec.Style("crimson"),
    )
    boat = ec.CapsuleCollider((-1.85, -0.6, 0.27), (-1.35, -0.6, 0.27), 0.15)
    world.create_entity(boat, path, ec.Attach(sheet, "right"), ec.Style("white"))
    world.create_entity(ec.SphereCollider((-0.6, 0.5, 0.8), 0.16), ec.RigidBody(8), ec.Style("gold"))
    return world


if __name__ == "__main__":
    film(__doc__, "pond", build(), 4.5, ec.Camera((1.2, -6, 4.2), (0, -0.3, 0), 30, (620, 340)))
