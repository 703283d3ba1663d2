"""A flag shreds in a gale."""

import numpy as np

import ecs_cloth as ec
from scenes.output import parser, save


def simulate(seconds: float = 0.5) -> ec.World:
    world, gale = ec.World(), ec.Wind((5, 0, 0), gust=0.25)
    flag = ec.Cloth.grid(36, 24, size=(1.2, 0.8), origin=(0.03, 0, 2))
    # Weather wears a flag most toward its free end.
    thresholds = np.interp(flag.positions[flag.all_edges[:, 0], 0], (0.1, 0.6, 1.2), (0.04, 0.02, 0.006))
    tearing = ec.Tearing(thresholds, toughness=0.05)
    world.create_entity(ec.Name("flag"), flag, ec.Fabric.preset("silk"), ec.Pins("left"), tearing, gale)
    world.create_entity(ec.CapsuleCollider((0, 0, 0.9), (0, 0, 2.05), 0.02))
    while world.time < seconds:
        gale.velocity[0] += 8 * world.dt
        world.step()
    return world


if __name__ == "__main__":
    out, world = parser(__doc__).parse_args().out, simulate()
    save(out, flag=ec.plot.picture(world, elevation=12, azimuth=-75), flag_strain=ec.plot.strain_history(world))
