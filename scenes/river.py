"""A river cuts a channel down a slope, and lays a delta in the lake at its foot."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import ground_figure, parser, save

LAKE = 0.07  # m: its level


def build(spacing: float = 0.015) -> ec.World:
    y, x = np.meshgrid(np.linspace(-0.3, 0.3, 41), np.linspace(0, 1.4, 94), indexing="ij")
    valley = 0.05 * (1 - np.exp(-(((y - 0.03 * np.sin(9 * x)) / 0.09) ** 2))) * np.clip((0.8 - x) / 0.2, 0, 1)
    ground = ec.HeightfieldCollider(0.18 * np.maximum(1.1 - x, 0) + valley, (1.4, 0.6), (0, -0.3, 0))
    lake = fluid.Fluid.block((0.7, -0.3, 0), (1.4, 0.3, LAKE), spacing, carve=True)
    soil = fluid.Erodible(critical_stress=0.3, erodibility=4, depth=0.05, settling=0.1)
    world = ec.World()
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.Name("ground"), ground, soil, fluid.Wall(slip=0), ec.Style("tan"))
    world.create_entity(ec.Name("water"), lake, fluid.Emitter((0.03, 0.01, 0.25), (0.4, 0, 0), radius=0.03))
    world.create_entity(ec.BoxCollider((0.7, 0, 0), (1.4, 0.6, 2), inside=True))
    world.create_entity(fluid.Drain((1.3, -1, LAKE + spacing), (2, 1, 1)))  # an overflow
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    world.run(seconds=12)
    save(out, river=ground_figure(world))
