"""The shallow-water equations on a staggered grid, eight cells at a time (Stelling and Duinmeijer 2003).

Only a slope of the level drives the flow, so still water stays still over any bed. Momentum is advected in conservative
form, so a bore has its true speed.
"""

from typing import NamedTuple

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    WIDTH,
    Real,
    absolute,
    inline,
    kernel,
    largest,
    load,
    maximum,
    minimum,
    spread,
    sqrt,
    store,
    where,
)

BORDER = 2  # cells round the grid, with no water
DRY = 1e-6  # of a cell's side: a depth that does not flow
THIN = 0.25  # of a cell's side: shallower water is given a push as if it were this deep
FASTEST = 0.5  # cells in a step


class Grid(NamedTuple):
    """Flat arrays, row by row with the border. Face c of an axis lies between cell c and the next along that axis."""

    strides: tuple[int, int]
    sides: tuple[float, float]  # m, of a cell
    corner: tuple[float, float]  # m: the middle of cell 0
    start: int  # the cells to go through, which include some of the border
    stop: int
    bed: Floats  # m
    depth: Floats  # m
    level: Floats  # m: to which its pressure would lift the water. Under a hull that is above the bed and the depth.
    velocity: tuple[Floats, Floats]  # m/s, by face
    flux: tuple[Floats, Floats]  # m²/s, in the last step
    is_open: tuple[Floats, Floats]  # 1 for a face between two of the grid's cells
    push: tuple[Floats, Floats]  # m²/s by cell: momentum that it is owed, over its density and area
    spare: tuple[Floats, Floats]


@inline
def _upwind(values: Floats, at: int, stride: int, courant: Real) -> Real:
    """Between `at` and the next, with van Leer's limiter. `courant` is the share of a cell that passes in the step."""
    here, there, forward = load(values, at), load(values, at + stride), courant > 0.0
    behind = where(forward, here - load(values, at - stride), there - load(values, at + 2 * stride))
    ahead = where(forward, there - here, here - there)
    slope = where(ahead * behind > 0.0, ahead * behind / (ahead + behind), 0.0)
    return where(forward, here, there) + slope * (1.0 - absolute(courant))


@inline
def _cube_root(value: Real) -> Real:
    root = sqrt(sqrt(value))
    root *= sqrt(sqrt(root))
    for _ in range(2):
        root = (root + root + value / (root * root)) * (1 / 3)
    return root


@inline
def _accelerate(grid: Grid, axis: int, gravity: float, roughness: float, dt: float) -> None:
    a, b, own, other = grid.strides[axis], grid.strides[1 - axis], grid.velocity[axis], grid.velocity[1 - axis]
    along, across, side = dt / grid.sides[axis], dt / grid.sides[1 - axis], grid.sides[axis]
    with_it, crossing, dry = grid.flux[axis], grid.flux[1 - axis], DRY * side
    for c in range(grid.start, grid.stop, WIDTH):
        u, here, there = load(own, c), load(grid.depth, c), load(grid.depth, c + a)
        depth = maximum((here + there) * 0.5, dry)
        carried, per_depth = spread(0.0), 1.0 / depth
        for at, sign in ((c, 1.0), (c - a, -1.0)):
            flux = (load(with_it, at) + load(with_it, at + a)) * (0.5 * along)
            carried += (_upwind(own, at, a, _within_one(flux * per_depth)) - u) * (flux * sign)
        for at, sign in ((c, 1.0), (c - b, -1.0)):
            flux = (load(crossing, at) + load(crossing, at + a)) * (0.5 * across)
            carried += (_upwind(own, at, b, _within_one(flux * per_depth)) - u) * (flux * sign)
        v = (load(other, c) + load(other, c + a) + load(other, c - b) + load(other, c + a - b)) * 0.25
        friction = sqrt(u * u + v * v) * per_depth / _cube_root(depth) * (gravity * roughness**2 * dt)  # Manning's
        pushed = (load(grid.push[axis], c) + load(grid.push[axis], c + a)) * 0.5 / maximum(depth, THIN * side)
        slope = load(grid.level, c + a) - load(grid.level, c)
        u = (u - carried * per_depth - slope * (gravity * along) + pushed) / (1.0 + friction)
        flows = (load(grid.is_open[axis], c) > 0.0) & (_over_sill(grid, c, a, u) > dry)
        store(grid.spare[axis], c, where(flows, minimum(maximum(u, -FASTEST / along), FASTEST / along), 0.0))


@inline
def _within_one(value: Real) -> Real:
    return minimum(maximum(value, -1.0), 1.0)


@inline
def _over_sill(grid: Grid, c: int, stride: int, u: Real) -> Real:
    """The depth upstream of a face, above the higher of its two beds."""
    rise = load(grid.bed, c + stride) - load(grid.bed, c)
    return where(u > 0.0, load(grid.depth, c) - maximum(rise, 0.0), load(grid.depth, c + stride) + minimum(rise, 0.0))


@kernel
def accelerate(grid: Grid, gravity: float, roughness: float, dt: float) -> None:
    for axis in range(2):
        _accelerate(grid, axis, gravity, roughness, dt)
    for axis in range(2):
        for c in range(grid.start, grid.stop, WIDTH):
            store(grid.velocity[axis], c, load(grid.spare[axis], c))
        grid.push[axis][:] = 0.0


@kernel
def carry(grid: Grid, dt: float) -> None:
    """Move the water. No cell gives more than it has."""
    for axis in range(2):
        a, rate = grid.strides[axis], dt / grid.sides[axis]
        for c in range(grid.start - grid.strides[1], grid.stop, WIDTH):
            u = load(grid.velocity[axis], c)
            blocked = where(u > 0.0, load(grid.depth, c), load(grid.depth, c + a)) - _over_sill(grid, c, a, u)
            store(grid.flux[axis], c, u * maximum(_upwind(grid.depth, c, a, u * rate) - blocked, 0.0))
    (x, y), (a, b), shares = grid.flux, grid.strides, grid.spare[0]
    along_x, along_y = dt / grid.sides[0], dt / grid.sides[1]
    for c in range(grid.start - b, grid.stop + b, WIDTH):
        out = (maximum(load(x, c), 0.0) - minimum(load(x, c - a), 0.0)) * along_x
        out += (maximum(load(y, c), 0.0) - minimum(load(y, c - b), 0.0)) * along_y
        store(shares, c, where(out > load(grid.depth, c), load(grid.depth, c) / out, 1.0))
    for axis in range(2):
        for c in range(grid.start - b, grid.stop, WIDTH):
            flux = load(grid.flux[axis], c)
            store(grid.flux[axis], c, flux * where(flux > 0.0, load(shares, c), load(shares, c + grid.strides[axis])))
    for c in range(grid.start, grid.stop, WIDTH):
        gain = (load(x, c - a) - load(x, c)) * along_x + (load(y, c - b) - load(y, c)) * along_y
        store(grid.depth, c, maximum(load(grid.depth, c) + gain, 0.0))


@kernel
def extremes(grid: Grid) -> tuple[float, float]:
    """The greatest depth, and the greatest speed along an axis."""
    depth = speed = spread(0.0)
    for c in range(grid.start, grid.stop, WIDTH):
        depth = maximum(depth, load(grid.depth, c))
        speed = maximum(speed, maximum(absolute(load(grid.velocity[0], c)), absolute(load(grid.velocity[1], c))))
    return largest(depth), largest(speed)
