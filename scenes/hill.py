"""Rain on a hill. A band of hard rock stands out as the soil round it is washed down."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import ground_figure, parser, save


def build(spacing: float = 0.012) -> ec.World:
    y, x = np.meshgrid(*[np.linspace(-0.45, 0.45, 61)] * 2, indexing="ij")
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    heights = 0.22 * np.exp(-((radius * (1 + 0.12 * np.cos(5 * angle)) / 0.24) ** 2))
    soil = fluid.Erodible(0.15, erodibility=20, hardness=np.where(np.abs(x - 0.14) < 0.03, 30, 1), settling=0.05)
    rain = fluid.Rain((-0.3, -0.3, 0.25), (0.3, 0.3, 0.3), rate=0.01, speed=0.3)
    world = ec.World()
    world.add_plugin(fluid.plugin)
    ground = ec.HeightfieldCollider(heights, (0.9, 0.9), (-0.45, -0.45, 0))
    world.create_entity(ec.Name("hill"), ground, soil, fluid.Wall(slip=0), ec.Style("tan"))
    world.create_entity(ec.Name("rain"), fluid.Fluid(spacing), rain)
    world.create_entity(fluid.Drain((-9, -9, -9), (9, 9, -0.04)))
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    world.run(seconds=8)
    save(out, hill=ground_figure(world))
