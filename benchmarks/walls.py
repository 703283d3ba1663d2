"""What walls and erosion add to a step of the dam break, and how each kind of wall holds still water."""

import numpy as np
import trimesh

import ecs_cloth as ec
from ecs_cloth import fluid
from scenes.fountain import dome
from validation.terrain import METHODS, mesh_tank
from validation.water import open_tank, still_water, tank, wet_world

from .common import ROOT, publish, seconds

SIZE = (2, 0.5, 1.5)
USES = {
    None: (
        "A function of the distance (Eitzlmayr et al. 2014)",
        "Simple shapes and gentle ground, whose default it is",
    ),
    "triangles": (
        "The kernel's integral, summed over triangles (Chang et al. 2020)",
        "Meshes and steep ground, whose default it is",
    ),
    "layer": (
        "One dense layer of particles (Geng and Chen 2014)",
        "Comparing with work that uses it",
    ),
    "forces": ("Radial forces from particles (Monaghan and Kajtar 2009)", "Comparing with work that uses it"),
}


def dam(*walls):
    return wet_world(fluid.Fluid.block((0, 0, 0), (0.5, 0.5, 1), 0.5 / 23), *walls)


def step_times(*worlds, frames=45):
    """ms a step of each world. They take turns by the frame."""
    for world in worlds:
        world.run(3)
    taken = np.sum([[seconds(world.step) for world in worlds] for _ in range(frames)], axis=0)
    return 1e3 * taken / [world.history(1)["steps"][3:].sum() for world in worlds]


def ground(*more):
    floor = ec.HeightfieldCollider(np.zeros((26, 101)), SIZE[:2])
    return ec.BoxCollider((1, 0.25, 0), (2, 0.5, 3), inside=True), (floor, *more)


def fine_tank(count=5000):
    even = mesh_tank(*SIZE, levels=4)
    box = trimesh.Trimesh(even.vertices, even.faces, process=False)
    box = box.subdivide(np.argsort(box.triangles_center[:, 2])[: (count - len(box.faces)) // 3 + 1])  # the lowest
    return ec.MeshCollider(box.vertices, box.faces)


def overheads():
    fine = fine_tank()
    obstacle = dome(center=(0.9, 0.25, 0.1))
    cases = (
        ("Erosion, over the same ground without", ground(fluid.Erodible()), ground()),
        (f"A mesh of {len(obstacle.faces):,} triangles in its way", (tank(*SIZE), obstacle), (tank(*SIZE),)),
        (f"The tank as {len(fine.faces):,} triangles, over a box", (fine,), (tank(*SIZE),)),
    )
    for name, added, plain in cases:
        more, less = step_times(dam(*added), dam(*plain))
        yield name, f"{more:.1f} and {less:.1f}", f"{more / less:.3g}"
    packed = dam(tank(*SIZE))
    packed.get_system(fluid.FindNeighbours).compressed = True
    more, less = step_times(packed, dam(tank(*SIZE)), frames=9)
    yield "Compressed lists, for the first 0.2 s", f"{more:.1f} and {less:.1f}", f"{more / less:.3g}"


def stray_drop():
    """By the frame, as it is the number of steps that a drop would raise."""
    worlds = [dam(*open_tank(*SIZE), *more) for more in ([fluid.Fluid(0.5 / 23, [(3, 0, -4414)], (0, 0, -294))], [])]
    more, less = step_times(*worlds) * [world.history(1)["steps"][3:].mean() for world in worlds]
    return [(f"{more:.0f} and {less:.0f}", f"{more / less:.2f}")]


def kinds():
    times = step_times(*(dam((tank(*SIZE), fluid.Wall(method=method))) for method in METHODS))
    for method, time in zip(METHODS, times, strict=True):
        pressure, _, speed, _ = still_water(method=method)
        yield (
            f'`"{method}"`' if method else "`None`",
            *USES[method],
            f"{time / times[0]:.2f}",
            f"{pressure.measured:.3f}",
            f"{speed.measured:.4f}",
        )


def main():
    publish("walls", ("At 24,334 particles", "ms a step", "Ratio"), list(overheads()))
    publish("stray", ("ms a frame, with the drop and without", "Ratio"), stray_drop())
    header = (
        "`method`",
        "The wall is",
        "Use it for",
        "Time for a step",
        "Still water: pressure over rho g h",
        "RMS speed over sqrt(g h)",
    )
    publish("wall-kinds", header, list(kinds()), ROOT / "docs" / "terrain.md")
