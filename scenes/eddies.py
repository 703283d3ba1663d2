"""Two paddles are drawn along stripes of dye. The far one has `Eddies`."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import film


def build(spacing: float = 0.01) -> ec.World:
    world = ec.World()
    world.add_plugin(fluid.plugin)
    water = fluid.Fluid.block((0, 0, 0), (0.8, 0.48, 0.07), spacing, carve=True)
    stripes = np.abs(water.positions[:, 1] % 0.24 - 0.12) < 0.02
    world.create_entity(ec.Name("water"), water, fluid.Solute(1e-5, 1.0 * stripes, color="navy"), ec.Style("lightcyan"))
    world.create_entity(ec.BoxCollider((0.4, 0.24, 0.06), (0.8, 0.48, 0.12), inside=True))
    for y, more in ((0.12, ()), (0.36, (fluid.Eddies(strength=2.5),))):
        path = ec.Motion({0: (0.06, y, 0.06), 2.4: (0.72, y, 0.06)})
        world.create_entity(ec.BoxCollider((0.06, y, 0.06), (0.02, 0.05, 0.11)), path, ec.Style("tab:orange"), *more)
    return world


if __name__ == "__main__":
    film(__doc__, "eddies", build(), 3.2, ec.Camera((0.4, -0.15, 1.0), (0.4, 0.24, 0.03), 30, (540, 340)))
