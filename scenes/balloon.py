"""A water balloon falls on the floor, and bursts."""

import matplotlib.pyplot as plt
import trimesh

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import parser, save


def build(spacing: float = 0.01) -> ec.World:
    world = ec.World(dt=1 / 200)  # it is over quickly
    world.add_plugin(fluid.plugin)
    ball = trimesh.creation.icosphere(3, radius=0.1)
    skin = ec.Cloth.from_mesh(ball.apply_translation((0, 0, 0.12)).vertices, ball.faces)
    water = fluid.Fluid.inside(skin, spacing, velocities=(0, 0, -3.5))
    skin.velocities = water.velocities[0]
    world.create_entity(
        ec.Name("balloon"), skin, ec.Fabric.preset("latex"), ec.Tearing(0.6, toughness=1.5), ec.Style("tab:red")
    )
    world.create_entity(ec.Name("water"), water)
    world.create_entity(ec.PlaneCollider())
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    _, panels = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
    for seconds, axes in zip((0.015, 0.04), panels, strict=True):
        world.run(seconds=seconds)
        ec.plot.picture(world, color="style", size=(900, 720), ax=axes).set_title(f"{1000 * world.time:.0f} ms")
    save(out, balloon=panels[0])
