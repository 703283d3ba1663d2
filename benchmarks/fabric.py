"""What `Fabric` costs in several scenes, against a plain hanging sheet in the same run."""

import statistics

import numpy as np

import ecs_cloth as ec
from validation.common import irregular_cloth

from .springs import timed


def hang(cloth, side, *components):
    """A square metre, released level and held by one edge."""
    world = ec.World(threads=1)
    world.create_entity(cloth, ec.Fabric(0.2, 5000), ec.Pins(np.arange(side)), ec.Tearing(0.5), *components)
    world.step()
    return world


def main():
    def grid(side):
        return ec.Cloth.grid(side, side, v=(0, 1, 0))

    worlds = {
        "64 x 64 grid": hang(grid(64), 64),
        "128 x 128 grid": hang(grid(128), 128),
        "Irregular mesh of 4,096 vertices": hang(irregular_cloth(64, 64, 1, 1, v=(0, 1, 0)), 64),
        "64 x 64 grid, over a sphere": hang(grid(64), 64, ec.SphereCollider((0.5, 0.5, -0.4), 0.3)),
        "64 x 64 grid, in wind": hang(grid(64), 64, ec.Wind((0, 3, 0))),
        "64 x 64 grid, with self-collision": hang(grid(64), 64, ec.SelfCollision()),
    }
    rounds = [[timed(world.step)[0] for world in worlds.values()] for _ in range(6)]
    print("| Scene | ms a frame | Times the first |\n|---|---|---|")
    for index, name in enumerate(worlds):
        wall, ratio = (statistics.median(r[index] / (r[0] if relative else 1) for r in rounds) for relative in (0, 1))
        print(f"| {name} | {wall:.1f} | {ratio:.1f} |")


if __name__ == "__main__":
    main()
