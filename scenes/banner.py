"""A banner with a stiff hem and grommets is roped to two poles, in a breeze."""

import numpy as np

import ecs_cloth as ec
from scenes.output import parser, save


def simulate(seconds: float = 2.0) -> ec.World:
    world, cloth = ec.World(), ec.Cloth.grid(31, 13, size=(1.5, 0.6), origin=(-0.75, 0, 1.8))
    banner = world.create_entity(ec.Name("banner"), cloth, ec.Tearing(0.1))
    rim = np.concatenate([cloth.select(side) for side in ("top", "bottom", "left", "right")])
    cloth.stiffness_scale[np.isin(cloth.all_edges, rim).all(axis=1)] = 4
    for x in (-1.1, 1.1):
        world.create_entity(ec.CapsuleCollider((x, 0, 0.8), (x, 0, 2.1), 0.025))
    for corner in cloth.positions[cloth.select("corners")]:
        grommet = np.flatnonzero(np.linalg.norm(cloth.positions - corner, axis=1) < 0.08)
        knot = cloth.positions[grommet].mean(axis=0)
        pole = (np.sign(knot[0]) * 1.07, 0, knot[2] + 0.5 * (knot[2] - 1.5))
        cord = ec.Cloth.from_edges(np.linspace(pole, knot, 7), [(k, k + 1) for k in range(6)])
        rope = world.create_entity(cord, ec.Fabric(density=0.03, stretch=2000), ec.Pins(0))
        world.create_entity(ec.Tie(rope, 6, banner, grommet))
    world.create_entity(ec.Wind((1, 5, 0), gust=0.2))
    world.run(seconds=seconds)
    return world


if __name__ == "__main__":
    save(parser(__doc__).parse_args().out, banner=ec.plot.picture(simulate(), elevation=15, azimuth=-70))
