"""Particles, sorted by the cell that they are in."""

import math
from typing import NamedTuple

from ecs_cloth.ext.checks import FARTHEST, Bools, Floats, Ints
from ecs_cloth.ext.simd import (
    WIDTH,
    Vector,
    along,
    bits,
    dot,
    first_lanes,
    frame_kernel,
    get,
    get_point,
    inline,
    kernel,
    largest,
    load,
    maximum,
    put,
    put_point,
    spread,
    store,
    vector,
    where,
)


class Cells(NamedTuple):
    """A box of cells that repeats, so that stray drops need no more of them. x runs fastest."""

    corner: Floats  # (3,) m
    size: Floats  # (3,) m; at least the reach
    counts: Ints  # (3,) at least 3
    period: Floats  # (3,) m; infinite along an axis that is not periodic
    is_periodic: bool
    first: Ints  # (cells + 2,) where each cell's particles start


class Span(NamedTuple):
    """Some consecutive particles."""

    start: int
    stop: int


class Water(NamedTuple):
    """In order of cell. An array of points is (n, 4), with x, y and z together."""

    size: int
    spacing: float  # m, of the finest particles
    widest: float  # m, of the coarsest
    flat_axis: int  # along which a flat world is one spacing thick; or -1
    is_uniform: bool  # whether all have one density and viscosity
    row: Ints  # (n,) in the store
    label: Ints  # (n,) the same on any rank; `row` itself, if there is one
    volume: Floats  # (n,) float32, spacings³ that it counts for in a sum over particles; 0 for a ghost
    scale: Floats  # (n,) each one's spacing over the finest; or empty, if that is 1 for all
    position: Floats  # (3, n) m
    point: Floats  # the same
    velocity: Floats  # points, m/s
    acceleration: Floats  # points, m/s²: all but pressure's
    mobility: Floats  # (n,) 1 / the rest density
    viscosity: Floats  # (n,) m²/s
    density_ratio: Floats  # (n,) the density over the rest density
    gradient: Floats  # points, 1/m: of the fill, as this particle alone moves
    stiffness: Floats  # (n,) m/kg: how fast its own pressure lowers its fill
    closing: Floats  # (n,) 1/s: how fast the walls' motion raises its fill
    pressure: Floats  # (n,) Pa
    smooth: Floats  # (n,) Pa: the part of that which acted through the corrected gradient
    closure: Floats  # points, float32, 1/m: the sum of its pairs' gradients, the walls' too; away from a free surface
    conductance: Floats  # (n,) m/kg: the sum of its pairs' weights
    exposure: Floats  # (n,) 1 at a free surface, and 0 under it
    give: Floats  # (n,) float32, m/kg: the part of `stiffness` that comes from cloth, which yields
    borne: Floats  # (n,) float32, Pa, that cloth bore in the last step
    held: Bools  # (n,) beyond an `Outflow`, where `pressure` is given
    # (3, n) float32: the gradient of position that the neighbours give, as in `tensors`. It is near the unit matrix.
    straight: Floats
    crossed: Floats


@inline
def spacing_of(water: Water, i: int) -> float:
    return float(water.spacing * water.scale[i] if len(water.scale) else water.spacing)


@inline
def cell_along(cells: Cells, point: Vector, axis: int) -> int:
    """Before it is wrapped. Whatever the point, even NaN, that is a number whose neighbours do not overflow."""
    place = (along(point, axis) - cells.corner[axis]) / cells.size[axis]
    return math.floor(place) if abs(place) < 1e15 else 0


@inline
def cell_of(cells: Cells, point: Vector) -> int:
    x, y, z = cell_along(cells, point, 0), cell_along(cells, point, 1), cell_along(cells, point, 2)
    return _wrapped(cells, x, y, z)


@inline
def _wrapped(cells: Cells, x: int, y: int, z: int) -> int:
    return int(x % cells.counts[0] + cells.counts[0] * (y % cells.counts[1] + cells.counts[1] * (z % cells.counts[2])))


@inline
def cell_near(cells: Cells, point: Vector, k: int) -> int:
    """One of the 27 round a point."""
    x, y = cell_along(cells, point, 0) + k % 3 - 1, cell_along(cells, point, 1) + k // 3 % 3 - 1
    return _wrapped(cells, x, y, cell_along(cells, point, 2) + k // 9 - 1)


@inline
def nearest_image(cells: Cells, span: Vector) -> Vector:
    if not cells.is_periodic:
        return span
    x, y, z = along(span, 0), along(span, 1), along(span, 2)
    return vector(_folded(x, cells.period[0]), _folded(y, cells.period[1]), _folded(z, cells.period[2]))


@inline
def _folded(span: Vector, period: float) -> Vector:
    return where(span > 0.5 * period, span - period, where(span < -0.5 * period, span + period, span))


@kernel
def sort_by_cell(position: Floats, count: int, cells: Cells, keys: Ints, order: Ints) -> None:
    """A stable counting sort. `cells.first` must be zero."""
    for row in range(count):
        keys[row] = cell_of(cells, get(position, row))
        cells.first[keys[row] + 2] += 1
    for cell in range(2, len(cells.first)):
        cells.first[cell] += cells.first[cell - 1]
    for row in range(count):
        order[cells.first[keys[row] + 1]] = row
        cells.first[keys[row] + 1] += 1


class Columns(NamedTuple):
    """Of the store."""

    position: Floats  # (3, n)
    velocity: Floats
    force: Floats
    warm_start: Floats  # (n,)
    warm_unborne: Floats  # (n,) float32, Pa of that, which cloth gave way to
    owner: Ints


@kernel
def take_in(
    span: Span, water: Water, columns: Columns, gravity: Floats, densities: Floats, viscosities: Floats
) -> None:
    """The last two are by owner."""
    for i in range(span.start, span.stop):
        row = water.row[i]
        water.mobility[i], water.viscosity[i] = 1.0 / densities[columns.owner[row]], viscosities[columns.owner[row]]
        put(water.position, i, get(columns.position, row))
        put_point(water.point, i, get(columns.position, row))
        put_point(water.velocity, i, get(columns.velocity, row))
        pushed = get(columns.force, row) * (water.mobility[i] / spacing_of(water, i) ** 3)
        put_point(water.acceleration, i, vector(gravity[0], gravity[1], gravity[2]) + pushed)
        water.pressure[i], water.closing[i] = columns.warm_start[row], 0.0
        water.smooth[i], water.give[i], water.held[i] = 0.0, 0.0, False
        water.volume[i] = water.scale[i] ** 3 if len(water.scale) else 1.0
        water.borne[i] = columns.warm_start[row] - columns.warm_unborne[row]


@kernel
def hand_back(span: Span, water: Water, columns: Columns) -> None:
    for i in range(span.start, span.stop):
        if water.flat_axis >= 0:  # whatever rounding, or a user's system, has done
            water.point[i, water.flat_axis] = water.position[water.flat_axis, i]
            water.velocity[i, water.flat_axis] = 0.0
        put(columns.position, water.row[i], get_point(water.point, i))
        put(columns.velocity, water.row[i], get_point(water.velocity, i))
        columns.warm_start[water.row[i]], columns.warm_unborne[water.row[i]] = water.pressure[i], 0.0


@kernel
def drift(position: Floats, velocity: Floats, count: int, dt: float, down: Floats, brink: float) -> float:
    """Returns the longest way that any particle went, but for those that are falling on beyond the `brink`."""
    most = spread(0.0)
    for at in range(0, count, WIDTH):
        moved = where(first_lanes(count - at), load(velocity, at) * dt, 0.0)
        way = vector(down[0], down[1], down[2])
        is_stray = (dot(load(position, at), way) > brink) & (dot(moved, way) >= 0.0)
        store(position, at, load(position, at) + moved)
        most = maximum(most, where(is_stray, 0.0, dot(moved, moved)))
    return math.sqrt(largest(most))


@frame_kernel
def first_wild_row(values: Floats, count: int) -> int:
    """The first row of `values` (3, n) that is not finite, or is enormous; or -1."""
    for row in range(0, count, WIDTH):
        value = load(values, row)
        wild = bits(first_lanes(count - row) & ~(dot(value, value) < FARTHEST**2))
        for number in range(WIDTH if wild else 0):
            if wild >> number & 1:
                return row + number
    return -1
