"""A strap with a hole is pulled again and again, never to its tear threshold, and wears out."""

import math

import matplotlib.pyplot as plt
import numpy as np

import ecs_cloth as ec
from components.fatigue import Fatigue
from scenes.output import parser, save
from systems import fatigue


class Tug(ec.System):
    priority = ec.Priority.FRAME_START

    def process(self, world: ec.World, dt: float) -> None:
        for _, (cloth, pins) in world.get_components(ec.Cloth, ec.Pins):
            lower = np.isin(pins.indices, cloth.select("bottom"))
            pins.targets[lower, 2] = -0.6 - 0.018 * math.sin(2 * math.pi * (world.time + dt)) ** 2
            world.record("tension (N)", pins.forces[lower, 2].sum())


def build() -> ec.World:
    row, column = np.mgrid[:36, :18]
    strap = ec.Cloth.grid(18, 36, size=(0.3, 0.6), keep=np.hypot(row - 17.5, column - 8.5) > 3)
    world = ec.World()
    world.add_plugin(fatigue.plugin)
    world.add_system(Tug())
    wear = Fatigue(endurance=0.022, rate=25)
    world.create_entity(ec.Name("strap"), strap, ec.Pins("top", "bottom"), ec.Drag(5), ec.Tearing(0.5), wear)
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, build()
    world.run(seconds=8)
    _, (force, damage) = plt.subplots(2, sharex=True, figsize=(7.5, 6), layout="constrained")
    ec.plot.strain_history(world, column="tension (N)", ax=force)
    ec.plot.strain_history(world, column="worst_damage", ax=damage)
    save(out, fatigue=ec.plot.picture(world, color="damage", azimuth=-80, elevation=10), fatigue_history=damage)
