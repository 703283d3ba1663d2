"""A banner flutters in the eddies that a pier sheds."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.figure import Figure

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import parser, save


def build(spacing: float = 0.02, speed: float = 0.6) -> ec.World:
    """A culvert, 1.3 m long, runs full. A nudge behind the pier starts the shedding early."""
    size = (1.3, 0.64, 0.12)
    world = ec.World(gravity=(0, 0, 0))  # in water that fills its channel, weight changes only the pressure
    world.add_plugin(fluid.plugin)
    water = fluid.Fluid.block((0, 0, 0), size, spacing, velocities=(speed, 0, 0), viscosity=1e-4, carve=True)
    water.velocities[np.linalg.norm(water.positions[:, :2] - (0.42, 0.32), axis=1) < 0.08, 1] = speed / 2
    world.create_entity(ec.Name("water"), water)
    world.create_entity(
        fluid.Inflow((0, 0, 0), (0, *size[1:]), (speed, 0, 0)), fluid.Outflow((size[0], 0, 0), (1, 0, 0))
    )
    world.create_entity(ec.BoxCollider((0.8, 0.32, 0.06), (1.8, *size[1:]), inside=True))
    pier = ec.BoxCollider((0.26, 0.32, 0.06), (0.04, 0.12, 0.4))
    world.create_entity(ec.Name("pier"), pier, fluid.Wall(slip=0), fluid.ForceGauge(across=(0, 1, 0)))
    banner = ec.Cloth.grid(13, 4, (0.24, 0.06), (0.7, 0.32, 0.09))
    held = ec.Fabric(0.3, 300), ec.Pins("left"), fluid.Wall(slip=0.5), fluid.ForceGauge(across=(0, 1, 0))
    world.create_entity(ec.Name("banner"), banner, *held, ec.Style("crimson"))
    return world


def figure_of(world: ec.World) -> Figure:
    figure, (wake, strain) = plt.subplots(2, 1, figsize=(7.5, 6), height_ratios=(3, 2), layout="constrained")
    ec.plot.flow(world, "vorticity", limit=15, ax=wake)
    ec.plot.strain_history(world, "banner", ax=strain)
    return figure


if __name__ == "__main__":
    out, world, tips = parser(__doc__).parse_args().out, build(), []
    banner = world.component_for_entity(world.entity("banner"), ec.Cloth)
    while world.time < 6:
        world.step()
        tips.append(banner.positions[25, 1])
    print(f"In the last 2 s its tip swings through {100 * (max(tips[-120:]) - min(tips[-120:])):.0f} cm")
    save(out, pier=figure_of(world))
