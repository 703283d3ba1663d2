"""Giving walls the load of a smooth pressure."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ecs_cloth.ext import Parts
from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import padded_points

from .kernels import loads as kernels
from .kernels.cells import Cells, Span, Water, sort_by_cell
from .kernels.walls import Contacts, Walls
from .ranks import Ranks

SHARE = 1024  # contacts that a thread takes at once


def load_walls(
    water: Water,
    walls: Walls,
    c: Contacts,
    count: int,
    box: Cells,
    open_share: Floats,
    pressure: Floats,
    gravity: Floats,
    least: float,
    dt: float,
    ranks: Ranks,
    threads: int = 1,
    solids: Sequence[Ints] = (),
) -> Floats:
    """No wall feels less than `least`. Returns the walls' part of each pressure gradient, as points in m/s².

    `solids` are the contacts of each soft solid.
    """
    slopes, on_walls = padded_points(water.size), np.empty(count)
    kernels.reach_walls(water, c, count, pressure, gravity, least, on_walls, slopes)
    if not ranks.any(on_walls.any()):
        return slopes
    claims, feet, chosen = np.empty(count), np.empty((3, count)), np.empty(count, np.int64)
    areas, net, sums = np.zeros((3, count)), on_walls.copy(), np.empty((5, len(walls.grip)))
    if found := kernels.find_feet(water, c, count, claims, feet, chosen):
        cells, (keys, order) = box._replace(first=np.zeros_like(box.first)), np.empty((2, found), np.int64)
        sort_by_cell(feet, found, cells, keys, order)
        given = water, c, cells, claims, feet.take(order, axis=1), chosen[order], len(walls.grip) - 1, open_share
        ends = np.linspace(0, found, found // SHARE + 2).astype(int).tolist()
        parts = [(Span(*pair), np.empty((18, 2), np.int64)) for pair in pairwise(ends)]
        Parts(parts, threads, 100 * found).each(kernels.share_walls, *given, on_walls, areas, net)
        for own in solids:
            _close(areas, net, own[areas[:, own].any(axis=0)])
    kernels.sum_areas(water, c, count, areas, net, sums)
    sums[:4], sums[4] = ranks.steady_total(sums[:4]), -ranks.greatest(-sums[4])
    kernels.load_walls(water, walls, c, count, areas, net, dt, sums)
    return slopes


def _close(areas: Floats, pressures: Floats, own: Ints) -> None:
    """Even pressure squeezes a drowned soft solid, but must not move it. So it is tilted by what areas leave over."""
    if len(own):
        sizes, left = np.linalg.norm(areas[:, own], axis=0), areas[:, own].sum(axis=1)
        if closed := np.interp(np.linalg.norm(left) / sizes.sum(), kernels.CLOSED[::-1], (1.0, 0.0)):
            normals = areas[:, own] / sizes
            tilt = np.linalg.lstsq(areas[:, own] @ normals.T, left, rcond=0.01)[0]
            pressures[own] -= closed * pressures[own].min() * (tilt @ normals)
