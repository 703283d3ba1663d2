"""A silt fence across a gully ponds the stream, and the soil settles behind it."""

import warnings

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import ground_figure, parser, save


def build(fence: bool = True, slope: float = 0.15, speed: float = 0.5, hardness: float = 1.0) -> ec.World:
    """The gully is 0.8 m long, and the stream runs off its end."""
    y, x = np.meshgrid(np.linspace(-0.15, 0.15, 16), np.linspace(0, 0.8, 41), indexing="ij")
    ground = ec.HeightfieldCollider(slope * (0.8 - x) + 0.9 * np.abs(y), (0.8, 0.3), (0, -0.15, 0))
    soil = fluid.Erodible(hardness=hardness, settling=0.06)
    spring = fluid.Emitter((0.03, 0, slope * 0.8 + 0.07), (speed, 0, 0), radius=0.03)
    world = ec.World()
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.Name("stream"), fluid.Fluid(0.015), spring)
    world.create_entity(ec.Name("gully"), ground, soil, fluid.Wall(slip=0), ec.Style("tan"))
    world.create_entity(ec.PlaneCollider(normal=(1, 0, 0)))
    world.create_entity(fluid.Drain((-9, -9, -9), (9, 9, -0.1)))
    if fence:
        cloth = ec.Cloth.grid(11, 6, (0.3, 0.14), (0.7, -0.15, slope * 0.1 + 0.11), u=(0, 1, 0))
        warnings.filterwarnings("ignore", "fence passes through gully", ec.CrossingWarning)  # its foot is buried
        stakes = ec.Pins("top", "bottom", "left", "right")
        world.create_entity(ec.Name("fence"), cloth, ec.Fabric(stretch=500), stakes, ec.Style("0.25"))
    return world


if __name__ == "__main__":
    out = parser(__doc__).parse_args().out
    for fence in (False, True):
        (world := build(fence)).run(seconds=4)
        print(
            f"{'With' if fence else 'Without'} it, {world.history('stream')['sediment_out'][-1]:.3f} kg of soil is lost"
        )
    save(out, fence=ground_figure(world, azimuth=-50))
