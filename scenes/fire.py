"""A banner catches fire, and burns through."""

import ecs_cloth as ec
from components.fire import Flame, Flammable
from scenes.output import parser, save
from systems import fire


def build() -> ec.World:
    world = ec.World(seed=1)
    world.add_plugin(fire.plugin)
    world.create_entity(ec.Name("banner"), ec.Cloth.grid(40, 40), ec.Pins("top"), ec.Drag(2), Flammable(0.12))
    world.create_entity(Flame(center=(0.35, 0, -0.7)))
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    world.run(seconds=1.1)
    save(out, fire=ec.plot.picture(world, color="burnt", azimuth=-80, elevation=10))
    world.run(seconds=5)
    save(out, fire_history=ec.plot.strain_history(world, column="burning"))
