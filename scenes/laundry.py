"""Laundry is dropped in a pile, over a ring."""

import numpy as np

import ecs_cloth as ec
from components.torus import TorusCollider
from scenes.output import parser, save


def simulate(seconds: float = 1.5) -> ec.World:
    world = ec.World(seed=2)
    world.create_entity(ec.PlaneCollider())
    world.create_entity(TorusCollider((0, 0, 0.05), major=0.3, minor=0.05))
    for layer, preset in enumerate(("denim", "cotton", "knit", "silk")):
        angle, aside = world.rng.uniform(0, np.pi), world.rng.uniform(-0.15, 0.15, 2)
        u, v = np.array([np.cos(angle), np.sin(angle), 0.25]), np.array([-np.sin(angle), np.cos(angle), 0])
        origin = (*aside, 0.3 + 0.18 * layer) - 0.25 * (u + v)
        piece = ec.Cloth.grid(20, 20, size=(0.5, 0.5), origin=origin, u=u, v=v)
        world.create_entity(ec.Name(preset), piece, ec.Fabric.preset(preset), ec.SelfCollision(), ec.Drag(1))
    world.run(seconds=seconds)
    return world


if __name__ == "__main__":
    save(parser(__doc__).parse_args().out, laundry=ec.plot.picture(simulate(), color="style", elevation=35))
