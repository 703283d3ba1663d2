"""A fine grid of velocities round an object, and the vorticity that particles take from it.

Lengths are in cells, and velocities in m/s. Component k of a cell is at its lower face along axis k.
"""

import math

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    TINY,
    Vector,
    along,
    bits,
    cross,
    dot,
    frame_kernel,
    gather_points,
    get_point,
    inline,
    kernel,
    norm,
    put_point,
    quick_total,
    spread,
    vector,
)

from .cells import Water
from .neighbours import Block, gradient_at, list_of

MOST_STRETCH = 0.2  # of a particle's vorticity, in a step


@inline
def _within(place: float, count: int) -> tuple[int, float]:
    place = min(max(place, 0.0), count - 1.001) if place == place else 0.0
    return int(place), place - int(place)


@inline
def _sample(values: Floats, place: Vector) -> float:
    (i, x), (j, y), (k, z) = (
        _within(along(place, 0), values.shape[0]),
        _within(along(place, 1), values.shape[1]),
        _within(along(place, 2), values.shape[2]),
    )
    total = 0.0
    for a in range(2):
        for b in range(2):
            line = values[i + a, j + b, k] + (values[i + a, j + b, k + 1] - values[i + a, j + b, k]) * z
            total += line * (x if a else 1.0 - x) * (y if b else 1.0 - y)
    return total


@inline
def _local(water: Water, i: int, corner: Floats, cell: float) -> Vector:
    """From the middle of the first cell."""
    return (get_point(water.point, i) - vector(corner[0], corner[1], corner[2])) / cell - 0.5


@kernel
def splat(water: Water, corner: Floats, cell: float, sums: Floats) -> None:
    """Add each particle's velocity, and a weight of 1, to the eight nodes of `sums` (n, n, n, 4) round it."""
    last = len(sums) - 1
    for i in range(water.size):
        place = _local(water, i, corner, cell) + 0.5
        x, y, z = along(place, 0), along(place, 1), along(place, 2)
        if not (min(x, y, z) > -1.0 and max(x, y, z) < last + 1.0):
            continue
        for a in range(max(math.floor(x), 0), min(math.floor(x) + 1, last) + 1):
            for b in range(max(math.floor(y), 0), min(math.floor(y) + 1, last) + 1):
                for c in range(max(math.floor(z), 0), min(math.floor(z) + 1, last) + 1):
                    weight = (1.0 - abs(x - a)) * (1.0 - abs(y - b)) * (1.0 - abs(z - c))
                    for axis in range(3):
                        sums[a, b, c, axis] += weight * water.velocity[i, axis]
                    sums[a, b, c, 3] += weight


@kernel
def advect(before: Floats, shift: Floats, reach: float, after: Floats) -> None:
    """Semi-Lagrangian, on a grid (3, n, n, n) that has moved by `shift` cells. `reach` is the step over a cell."""
    count = before.shape[1]
    for i in range(count):
        for j in range(count):
            for k in range(count):
                u = before[0, i, j, k] + before[0, min(i + 1, count - 1), j, k]
                v = before[1, i, j, k] + before[1, i, min(j + 1, count - 1), k]
                w = before[2, i, j, k] + before[2, i, j, min(k + 1, count - 1)]
                source = vector(i + shift[0], j + shift[1], k + shift[2]) - vector(u, v, w) * (0.5 * reach)
                for axis in range(3):
                    after[axis, i, j, k] = _sample(before[axis], source)


@inline
def _slope(grid: Floats, component: int, axis: int, place: Vector) -> float:
    half = vector(0.5 * (axis == 0), 0.5 * (axis == 1), 0.5 * (axis == 2))
    place += vector(0.5 * (component == 0), 0.5 * (component == 1), 0.5 * (component == 2))
    return _sample(grid[component], place + half) - _sample(grid[component], place - half)


@kernel
def seed(water: Water, grid: Floats, corner: Floats, cell: float, margin: float, vorticity: Floats) -> None:
    """Give the curl of the grid's velocity to each particle that is over `margin` cells within it."""
    for i in range(water.size):
        place = _local(water, i, corner, cell)
        x, y, z = along(place, 0), along(place, 1), along(place, 2)
        if min(x, y, z) > margin and max(x, y, z) < grid.shape[1] - 1 - margin:
            curl = vector(
                _slope(grid, 2, 1, place) - _slope(grid, 1, 2, place),
                _slope(grid, 0, 2, place) - _slope(grid, 2, 0, place),
                _slope(grid, 1, 0, place) - _slope(grid, 0, 1, place),
            )
            put_point(vorticity, i, curl * ((1.0 - water.exposure[i]) / cell))


@frame_kernel
def swirl(block: Block, water: Water, vorticity: Floats, dt: float, stretched: Floats, turning: Floats) -> None:
    """Stretch each particle's vorticity along the flow; and sum, in 1/s, how its neighbours' would turn it."""
    for i in range(block.start, block.stop):
        own, velocity = get_point(vorticity, i), get_point(water.velocity, i)
        turn = stretch = spread(vector(0.0, 0.0, 0.0))
        for at in list_of(block, i):
            others = gather_points(vorticity, block.others, at)
            if bits(dot(others, others) > 0.0):
                towards = gradient_at(block, at)
                turn += cross(towards, others)
                stretch += (gather_points(water.velocity, block.others, at) - velocity) * dot(towards, own)
        change = quick_total(stretch) * dt
        grown = own + change * min(MOST_STRETCH * norm(own) / (norm(change) + TINY), 1.0)
        put_point(stretched, i, grown * min(norm(own) / (norm(grown) + TINY), 1.0))  # it may turn, but not grow
        put_point(turning, i, quick_total(turn) * water.spacing)
