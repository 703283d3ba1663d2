"""Water is poured over a mesh: a lobed dome, made here. `MeshCollider.from_file` takes one of yours."""

import numpy as np
import trimesh

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import parser, save


def dome(subdivisions: int = 4, center: tuple[float, float, float] = (0, 0, 0.12)) -> ec.MeshCollider:
    ball = trimesh.creation.icosphere(subdivisions)
    x, y, z = ball.vertices.T
    radii = 0.15 * (1 + 0.2 * (1 - z**2) * np.cos(6 * np.arctan2(y, x)))
    return ec.MeshCollider(ball.vertices * radii[:, None] + center, ball.faces)


def build(spacing: float = 0.008) -> ec.World:
    world = ec.World()
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.Name("dome"), dome(), fluid.Wall(slip=0), ec.Style("wheat"))
    world.create_entity(ec.Name("water"), fluid.Fluid(spacing), fluid.Emitter((0, 0, 0.32), (0, 0, -0.4), radius=0.08))
    world.create_entity(fluid.Drain((-9, -9, -9), (9, 9, -0.05)))
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    world.run(seconds=1)
    save(out, fountain=ec.plot.picture(world, color="style"))
