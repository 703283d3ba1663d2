"""Water bends a rubber gate, and runs out under it."""

import matplotlib.pyplot as plt
from matplotlib.figure import Figure

import ecs_cloth as ec
from ecs_cloth import fluid, soft
from scenes.output import parser, save


def build(spacing: float = 0.004) -> ec.World:
    """The experiment of Antoci, Gallati and Sibilla (2007), in a tank 4 cm wide."""
    world = ec.World(dt=0.005)
    world.add_plugin(fluid.plugin)
    world.create_entity(ec.BoxCollider((0.15, 0.02, 0.08), (0.3, 0.04, 0.16), inside=True, friction=0))
    world.create_entity(ec.BoxCollider((0.106, 0.02, 0.1196), (0.012, 0.04, 0.08)))
    world.create_entity(ec.Name("water"), fluid.Fluid.block((0, 0, 0), (0.1, 0.04, 0.14), spacing))
    world.create_entity(
        ec.Name("gate"),
        soft.Tetrahedra.box((0.1, 0.0004, 0.0003), (0.105, 0.0396, 0.0793), (0.00125, 0.005, 0.00125)),
        soft.NeoHookean(young=12e6, poisson=0.4, density=1100, friction=0, thickness=0.0002),
        soft.Clamp((0, 0, 0.079), (1, 1, 1)),
    )
    return world


def figure_of(world: ec.World) -> Figure:
    figure, (view, plot) = plt.subplots(2, 1, figsize=(7.5, 7), height_ratios=(5, 2), layout="constrained")
    ec.plot.picture(world, color="von_mises", elevation=15, azimuth=-65, size=(1000, 700), ax=view)
    history = world.history("gate")
    plot.plot(history["time"], history["peak_stress"] / 1e3)
    plot.set(xlabel="time (s)", ylabel="peak stress (kPa)")
    return figure


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    world.run(seconds=0.14)
    print(f"The rubber was stretched by up to {world.history('gate')['peak_principal_strain'].max():.1%}")
    save(out, gate=figure_of(world))
