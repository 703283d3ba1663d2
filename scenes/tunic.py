"""Two flat panels are sewn round a figure made of capsules."""

import numpy as np

import ecs_cloth as ec
from scenes.output import parser, save

COLUMNS, ROWS = 21, 30
FIGURE = (  # a, b, radius
    ((0, 0, 1.0), (0, 0, 1.33), 0.13),
    ((-0.45, 0, 1.38), (0.45, 0, 1.38), 0.055),
    ((0, 0, 1.4), (0, 0, 1.55), 0.045),
    ((0, 0, 1.62), (0, 0, 1.66), 0.09),
    ((-0.07, 0, 0.95), (-0.1, 0, 0.4), 0.07),
    ((0.07, 0, 0.95), (0.1, 0, 0.4), 0.07),
)


def simulate(seconds: float = 2.0) -> ec.World:
    world = ec.World(gravity=(0, 0, 0))  # until the seams have closed
    for a, b, radius in FIGURE:
        world.create_entity(ec.CapsuleCollider(a, b, radius))
    front, back = (
        world.create_entity(
            ec.Cloth.grid(COLUMNS, ROWS, size=(0.54, 0.78), origin=(-0.27, y, 1.5)),
            ec.Fabric.preset("silk"),
            ec.SelfCollision(),
            ec.Drag(6),
            ec.Style("tab:red"),
        )
        for y in (-0.16, 0.16)
    )
    row, column = np.divmod(np.arange(COLUMNS * ROWS), COLUMNS)
    shoulders = (row == 0) & (np.abs(column - 10) > 4)
    sides = (row > 8) & np.isin(column, (0, COLUMNS - 1))
    for stitches in (shoulders, sides):
        world.create_entity(ec.Seam(front, stitches, back, stitches))
    world.run(seconds=min(seconds, 0.7))
    world.gravity = (0, 0, -9.81)
    world.run(seconds=max(seconds - 0.7, 0))
    return world


if __name__ == "__main__":
    save(parser(__doc__).parse_args().out, tunic=ec.plot.picture(simulate(), color="style", elevation=10))
