"""Two panels are sewn into a cushion, which is inflated until its seam bursts."""

import matplotlib.pyplot as plt
import numpy as np

import ecs_cloth as ec
from scenes.output import parser, save

SIDE = 17


def build() -> ec.World:
    panel = ec.Cloth.grid(SIDE, SIDE, size=(0.5, 0.5), origin=(-0.25, -0.25, 0), v=(0, 1, 0))
    count, lift = SIDE * SIDE, np.array([0, 0, 0.01])
    vertices = np.concatenate([panel.positions - lift, panel.positions + lift])
    cloth = ec.Cloth.from_mesh(vertices, np.concatenate([panel.faces, count + panel.faces[:, ::-1]]))
    rim = np.unique(np.concatenate([panel.select(side) for side in ("top", "bottom", "left", "right")]))
    world = ec.World(gravity=(0, 0, 0), dt=1 / 500)  # a seam bursts in a few ms
    cushion = world.create_entity(ec.Name("cushion"), cloth, ec.Pressure(0), ec.Drag(10))
    world.add_component(cushion, ec.Seam(cushion, rim, cushion, count + rim, strength=250))
    return world


def inflate(world: ec.World, until: float) -> None:
    """Raise the pressure by 1.5 kPa a second, until a stitch rips or it reaches `until`."""
    gas, seam = world.component_for_entity(1, ec.Pressure), world.component_for_entity(1, ec.Seam)
    while seam.intact.all() and gas.pressure < until:
        gas.pressure += 1500 * world.dt
        world.step()


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    _, (full, burst) = plt.subplots(1, 2, figsize=(11, 4.5), layout="constrained")
    inflate(world, until=1000)
    ec.plot.picture(world, size=(900, 720), ax=full).set_title("at 1 kPa")
    inflate(world, until=10_000)
    gas = world.component_for_entity(1, ec.Pressure)
    title, gas.sealed = f"burst at {gas.pressure / 1000:.1f} kPa", True
    world.run(3)
    ec.plot.picture(world, size=(900, 720), ax=burst).set_title(title)
    save(out, cushion=burst)
