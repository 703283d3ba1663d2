"""A dam breaks over a block and a flag, and the foam clears."""

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import film


def build(spacing: float = 0.01) -> ec.World:
    world = ec.World()
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.Name("water"), fluid.Fluid.block((0, 0, 0), (0.3, 0.3, 0.3), spacing), fluid.Foam())
    world.create_entity(ec.BoxCollider((0.45, 0.15, 0.2), (0.9, 0.3, 0.4), inside=True))
    world.create_entity(ec.BoxCollider((0.5, 0.2, 0.05), (0.07, 0.07, 0.1), (0, 0, 0.6)), ec.Style("peru"))
    flag = ec.Cloth.grid(10, 12, (0.14, 0.17), (0.62, 0.09, 0.19))
    world.create_entity(flag, ec.Fabric(0.3, 300), ec.Pins("left"), ec.Style("gold"))
    return world


if __name__ == "__main__":
    film(__doc__, "splash", build(), 3.5, ec.Camera((0.8, -0.85, 0.62), (0.46, 0.15, 0.12), 32, (560, 340)))
