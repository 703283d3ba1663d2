"""Cloth pulled until it breaks."""

import numpy as np

import ecs_cloth as ec
from ecs_cloth import ext

from .common import DENSITY, Result, area, irregular_cloth, scene


def _pull(world, cloth, pins, speed, until):
    """Draw the lower pins down. Returns the force on the upper ones in each frame, in N."""
    lower, forces = pins.targets[:, 2] < pins.targets[:, 2].mean(), []
    while not until() and world.time < 60:
        pins.targets[lower, 2] -= speed * world.dt
        world.step()
        forces.append(-pins.forces[~lower, 2].sum())
    return np.array(forces)


def _in_two(cloth):
    pieces = cloth.pieces()
    return not set(pieces[cloth.select("top")]) & set(pieces[cloth.select("bottom")])


def pulled_strip(n, stretch=2000, threshold=0.1, width=0.25, traces=None, **settings):
    cloth, pins = ec.Cloth.grid(n // 2, n, size=(width, 0.5)), ec.Pins("top", "bottom")
    world, _ = scene(cloth, ec.Fabric(DENSITY, stretch), pins, ec.Tearing(threshold), gravity=(0, 0, 0), **settings)
    forces = _pull(world, cloth, pins, 0.025, until=lambda: world.time > 2.3)
    if traces is not None:
        traces[n] = (world.history()["time"] * 0.025 / 0.5, forces)
    return [
        Result(f"breaking force (N), {n} along", forces.max(), stretch * threshold * width, 0.1),
        Result(f"force left after it (N), {n} along", abs(forces[-1]), None, 0.01 * stretch * threshold * width),
    ]


def notched_sheet(n=40, mesh=False, worlds=None):
    cloth = irregular_cloth(n, n, 0.5, 0.5) if mesh else ec.Cloth.grid(n, n, size=(0.5, 0.5))
    pins = ec.Pins(np.arange(n), np.arange(n * n - n, n * n))
    # Tabs, as on a test piece: a clamp's corners are as sharp a notch as any.
    thresholds = np.where(np.abs(cloth.positions[cloth.all_edges, 2] + 0.25).max(axis=1) > 0.2, np.inf, 0.1)
    world, _ = scene(cloth, ec.Fabric.preset("cotton"), pins, ec.Tearing(thresholds), ec.Drag(5), gravity=(0, 0, 0))
    tip, rest = np.array([0.1, 0, -0.25]), cloth.positions.copy()
    cloth.cut((-0.01, 0, -0.25), tip)
    world.step()
    uncut = cloth.live.copy()
    _pull(world, cloth, pins, 0.01, until=lambda: _in_two(cloth))
    world.run(seconds=0.25)
    if worlds is not None:
        worlds.append(world)
    kind, surface = "mesh" if mesh else "grid", cloth.surface()
    first = np.where(uncut & ~cloth.live, ext.damage_of(cloth).torn_at, np.inf).argmin()
    start = np.linalg.norm(rest[cloth.all_edges[first]].mean(axis=0) - tip) / (0.5 / (n - 1))
    return [
        Result(f"first tear's distance from the notch (spacings), {kind}", start, None, 1.5),
        Result(
            f"particles in the two largest pieces, {kind}", np.sort(np.bincount(cloth.pieces()))[-2:].sum(), n * n, 0.05
        ),
        Result(f"particles in the largest, as a share, {kind}", np.bincount(cloth.pieces()).max() / n**2, None, 0.7),
        Result(f"area of the surface (m²), {kind}", area(surface.vertices, surface.faces), 0.25, 0.02),
    ]
