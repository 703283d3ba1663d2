"""Two cloth troughs have the same slit. Coarse water bridges the left one; at the right it is refined, and pours."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.output import film

WIDTH, LENGTH, HEIGHT = 0.32, 0.16, 0.16  # m: of a trough, and of its slit above the floor


def add_trough(world: ec.World, name: str, left: float, spacing: float) -> None:
    """Two sheets slope down to a gap that is 0.7 of a spacing wide."""
    middle, half = left + WIDTH / 2, 0.35 * spacing
    for way in (-1, 1):
        origin, slope = (middle + way * half, 0.002, HEIGHT), (way, 0, 1)
        sheet = ec.Cloth.grid(7, 9, (LENGTH - 0.004, WIDTH / 2 * 2**0.5), origin, u=(0, 1, 0), v=slope)
        world.create_entity(sheet, ec.Pins("left", "right", "top", "bottom"), ec.Style("tab:orange"))
    points = fluid.Fluid.block((left, 0, HEIGHT), (left + WIDTH, LENGTH, HEIGHT + 0.14), spacing).positions
    is_over = points[:, 2] - HEIGHT > np.abs(points[:, 0] - middle) + spacing / 2
    world.create_entity(ec.Name(name), fluid.Fluid(spacing, points[is_over]))


def build(spacing: float = 0.016) -> ec.World:
    world = ec.World()
    world.add_plugin(fluid.plugin)
    add_trough(world, "coarse", 0.02, spacing)
    add_trough(world, "refined", 0.38, spacing)
    world.create_entity(fluid.Refine((0.38, -1, -1), (1, 1, HEIGHT + 0.06)))
    world.create_entity(fluid.Refine((0, -1, -1), (1, 1, 0.06)))  # the puddle is too thin for coarse water
    world.create_entity(ec.BoxCollider((0.36, LENGTH / 2, 0.18), (0.72, LENGTH, 0.36), inside=True))
    return world


if __name__ == "__main__":
    film(__doc__, "slit", build(), 2.4, ec.Camera((0.45, -1.0, 0.42), (0.36, 0.08, 0.17), 28, (540, 320)))
