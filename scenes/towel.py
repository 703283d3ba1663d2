"""A gripper folds a towel on a table."""

import numpy as np

import ecs_cloth as ec
from scenes.output import parser, save

FOLD_TIME = 1.5  # s


def arc(y: float) -> ec.Motion:
    """From the right edge of the towel over to the left."""
    angles = np.linspace(0, np.pi, 13)
    return ec.Motion([(FOLD_TIME * a / np.pi, (0.28 * np.cos(a), y, 0.035 + 0.2 * np.sin(a))) for a in angles])


def simulate(seconds: float = 2.2) -> ec.World:
    world = ec.World()
    world.create_entity(ec.BoxCollider((0, 0, -0.03), (0.9, 0.6, 0.06), friction=0.8))
    towel = ec.Cloth.grid(25, 17, size=(0.56, 0.36), origin=(-0.28, -0.18, 0.002), v=(0, 1, 0))
    terry = ec.Fabric(density=0.4, stretch=1000, bend=1e-4, thickness=0.004, friction=0.8)
    world.create_entity(ec.Name("towel"), towel, terry, ec.SelfCollision(), ec.Drag(1), ec.Style("tab:cyan"))
    grips = [ec.Grip((0.28, y, 0.002), radius=0.01) for y in (-0.18, 0.18)]
    for grip in grips:
        world.create_entity(ec.SphereCollider((0.28, grip.target[1], 0.035), 0.025), grip, arc(grip.target[1]))
    world.run(seconds=min(seconds, FOLD_TIME))
    for grip in grips:
        grip.release()
    world.run(seconds=max(seconds - FOLD_TIME, 0))
    return world


if __name__ == "__main__":
    out, camera = parser(__doc__).parse_args().out, ec.Camera((0.3, -1.05, 0.45), (-0.03, 0, 0.08), fov=28)
    save(out, towel=ec.plot.picture(simulate(seconds=1.05), color="style", camera=camera))
