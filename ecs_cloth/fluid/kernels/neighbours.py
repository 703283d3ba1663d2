"""Finding each particle's neighbours, and weighing them."""

import math
from typing import NamedTuple

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import (
    TINY,
    WIDTH,
    Mask,
    Real,
    Vector,
    absolute,
    append_where,
    dot,
    first_lanes,
    frame_kernel,
    gather,
    gather_points,
    get,
    get_point,
    has_wide_registers,
    inline,
    inverse_sqrt,
    kernel,
    like,
    load,
    maximum,
    minimum,
    put,
    put_point,
    quick_total,
    spread,
    sqrt,
    square_plus,
    store,
    vector,
    where,
)

from .cells import Cells, Water, cell_along, cell_of, nearest_image
from .sheets import Sheets, drop_parted
from .smoothing import REACH, WALL_VIRIAL, fill_and_steepness, own_fill
from .tensors import rolled

GRADIENT_SCALE, WEIGHT_SCALE = 2.0**15 * 1.5, 2.0**13  # what one is kept as, for a unit spacing and density
TOGETHER = 1e-12  # spacings, within which two particles have no direction between them


class Block(NamedTuple):
    """The neighbours of some consecutive particles. Each list ascends, and is filled to whole lanes with its owner."""

    number: int
    start: int
    stop: int
    first: Ints  # (stop - start + 1,) where each list begins
    others: Ints  # int32
    # Two bytes each are enough, and they are most of water's memory. `gradient_at` and `weight_at` read them.
    gradient: Ints  # (3, pairs) int16
    weight: Ints  # (pairs,) int16
    spacing: float  # m


@inline
def gradient_unit(block: Block) -> float:
    return 1.0 / (GRADIENT_SCALE * block.spacing)


@inline
def gradient_at(block: Block, at: int) -> Vector:
    """In 1/m: of the owner's fill from eight neighbours, as the owner moves."""
    return load(block.gradient, at) * gradient_unit(block)


@inline
def mobilities_at(block: Block, water: Water, i: int, at: int) -> tuple[Real, Real]:
    """Of eight neighbours, and of their pairs with particle `i`."""
    own = water.mobility[i]
    if water.is_uniform:
        return spread(own), spread(own)
    others = gather(water.mobility, block.others, at)
    return others, 2.0 * own * others / (own + others)


@inline
def weight_at(block: Block, water: Water, i: int, at: int) -> Real:
    """In m/kg: theirs in the Laplacian, over each pair's mean density."""
    return load(block.weight, at) * (mobilities_at(block, water, i, at)[1] * (1.0 / (WEIGHT_SCALE * block.spacing**2)))


@inline
def list_ranges(cells: Cells, point: Vector, ranges: Ints) -> int:
    """The runs of particles in the 27 cells round a point, in ascending order. Returns how many."""
    across, count = cells.counts[0], 0
    x, y, z = cell_along(cells, point, 0) % across, cell_along(cells, point, 1), cell_along(cells, point, 2)
    for line in range(9):
        base = across * (
            (y + line % 3 - 1) % cells.counts[1] + cells.counts[1] * ((z + line // 3 - 1) % cells.counts[2])
        )
        wrapped = across - 1 if x == 0 else 0
        for low, high in ((max(x - 1, 0), min(x + 2, across)), (wrapped, wrapped + (x == 0 or x == across - 1))):
            start, stop, place = cells.first[base + low], cells.first[base + high], count
            if start < stop:
                while place and ranges[place - 1, 0] > start:
                    ranges[place, 0], ranges[place, 1] = ranges[place - 1, 0], ranges[place - 1, 1]
                    place -= 1
                ranges[place, 0], ranges[place, 1], count = start, stop, count + 1
    return count


class Candidates(NamedTuple):
    """Working space: the particles within reach of a cell's, side by side."""

    position: Floats  # (3, k) m, padded
    number: Ints  # (k,) int32
    ranges: Ints  # (18, 2)
    scale: Floats  # (k,) padded


@inline
def _reach_squared(water: Water, own: float, others: Real) -> Real:
    """A pair of two scales has the kernel of their mean."""
    reach = (others + own) * (0.5 * REACH * water.spacing)
    return reach * reach


@inline
def _collect(water: Water, cells: Cells, start: int, stop: int, found: Candidates) -> int:
    """Those in reach of the box round the particles from `start` to `stop`, in order. Returns how many, or -1."""
    low = high = get(water.position, start)
    for i in range(start + 1, stop):
        low, high = minimum(low, get(water.position, i)), maximum(high, get(water.position, i))
    middle, halves, count = (low + high) * 0.5, (high - low) * 0.5, 0
    widest = 1.0
    for i in range(start, stop if len(water.scale) else 0):
        widest = max(widest, water.scale[i])
    square = spread((REACH * water.spacing) ** 2 * (1.0 + 1e-6))
    for run in range(list_ranges(cells, get(water.position, start), found.ranges)):
        first, last = found.ranges[run, 0], found.ranges[run, 1]
        if count + last - first + WIDTH > len(found.number):
            return -1
        for at in range(first, last, WIDTH):
            beyond = maximum(absolute(nearest_image(cells, load(water.position, at) - middle)) - halves, 0.0)
            if len(water.scale):
                square = _reach_squared(water, widest, load(water.scale, at)) * (1.0 + 1e-6)
            count = append_where(first_lanes(last - at) & (dot(beyond, beyond) < square), found.number, count, at)
    for k in range(count):
        put(found.position, k, get_point(water.point, found.number[k]))
    for k in range(count if len(water.scale) else 0):
        found.scale[k] = water.scale[found.number[k]]
    store(found.position, count, spread(vector(math.nan, math.nan, math.nan)))  # which is near to nothing
    return count


@inline
def _search(block: Block, water: Water, cells: Cells, sheets: Sheets, found: Candidates) -> bool:
    """False if the block, or `found`, has too little room. Two particles in one place are not listed."""
    count, stop, candidates, square = 0, 0, 0, spread((REACH * water.spacing) ** 2)
    for i in range(block.start, block.stop):
        point, begun = get(water.position, i), count
        if not water.volume[i]:
            block.first[i - block.start + 1] = count
            continue
        if i >= stop:
            stop = min(cells.first[cell_of(cells, point) + 1], block.stop)
            candidates = _collect(water, cells, i, stop, found)
        if candidates < 0 or count + candidates + 3 * WIDTH > len(block.others):
            return False
        for at in range(0, candidates, WIDTH):
            span = nearest_image(cells, load(found.position, at) - point)
            if len(water.scale):
                square = _reach_squared(water, water.scale[i], load(found.scale, at))
            count = append_where((dot(span, span) < square) & (dot(span, span) > 0.0), block.others, count, at)
        for k in range(begun, count):
            block.others[k] = found.number[block.others[k]]
        count = drop_parted(sheets, water, i, block.others, begun, count)
        for k in range(WIDTH):
            block.others[count + k] = i
        count = (count + WIDTH - 1) // WIDTH * WIDTH
        block.first[i - block.start + 1] = count
    return True


@inline
def pairs_at(block: Block, water: Water, cells: Cells, i: int, at: int) -> tuple[Vector, Real, Real, Mask]:
    """From eight neighbours to particle `i`: the spans, their `q`, 1 / their lengths, and which are real."""
    span = nearest_image(cells, get_point(water.point, i) - gather_points(water.point, block.others, at))
    square = square_plus(span, TINY)
    # With AVX2's refined estimate, a still lattice has settled at a pressure that was 9% low.
    inverse = inverse_sqrt(square) if has_wide_registers() else 1.0 / sqrt(square)
    q = square * inverse * (1.0 / water.spacing)
    if len(water.scale):
        q *= 2.0 / (water.scale[i] + gather(water.scale, block.others, at))
    return span, q, inverse, square > 2 * TINY


@inline
def list_of(block: Block, i: int) -> range:
    return range(block.first[i - block.start], block.first[i - block.start + 1], WIDTH)


@inline
def _rounded(singles: Real) -> Real:
    """To whole numbers, as the sum has no room for a fraction."""
    return (singles + 1.5 * 2.0**23) - 1.5 * 2.0**23


@inline
def _total(singles: Real) -> Real:
    return quick_total(spread(singles))


@inline
def _weigh(block: Block, water: Water, cells: Cells, with_sums: bool) -> None:
    """Fill in the pairs' gradients and weights and, `with_sums`, what the neighbours give to each particle.

    It works in spacings, and in the single precision of `water.straight`.
    """
    is_flat, single = water.flat_axis >= 0, water.straight
    for i in range(block.start, block.stop):
        own = water.mobility[i]
        filled = squares = weights = like(single, 0.0)
        summed = straight = crossed = like(single, vector(0.0, 0.0, 0.0))
        for at in list_of(block, i):
            metres = nearest_image(cells, get_point(water.point, i) - gather_points(water.point, block.others, at))
            span = like(single, metres * (1.0 / water.spacing))
            q = sqrt(square_plus(span, TINY))
            volumes = finer = like(single, 1.0)
            if len(water.scale):
                scales = like(single, gather(water.scale, block.others, at))
                volumes, finer = scales * scales * scales, 2.0 / (scales + like(single, water.scale[i]))
                q *= finer
            share, steepness = fill_and_steepness(q, 1.0 / q, is_flat)
            if len(water.scale):
                amount = volumes * finer * finer * finer
                share, steepness = share * amount, steepness * amount * finer * finer
            share, steepness = where(q > TOGETHER, share, 0.0), where(q > TOGETHER, steepness, 0.0)
            slope = span * steepness
            gradient = _rounded(slope * GRADIENT_SCALE)  # and summed so, that even pressure may push nothing
            weight = _rounded(minimum(steepness * (-2.0 * WEIGHT_SCALE), 2.0**15 - 1.0))
            store(block.gradient, at, gradient)
            store(block.weight, at, weight)
            square = dot(slope, slope)
            if len(water.scale):  # the neighbour is pushed by this one's volume, not by its own
                square *= like(single, water.scale[i] ** 3) / volumes
            if not water.is_uniform:
                others, pairs = mobilities_at(block, water, i, at)
                square, weight = square * like(single, others / own), weight * like(single, pairs / own)
            filled, summed, squares, weights = filled + share, summed + gradient, squares + square, weights + weight
            straight, crossed = straight - slope * span, crossed - slope * rolled(span)
        if with_sums:
            water.density_ratio[i] = own_fill(is_flat) + _total(filled)
            water.stiffness[i] = _total(squares) * (own / water.spacing**2)
            water.conductance[i] = _total(weights) * (own / (WEIGHT_SCALE * water.spacing**2))
            put_point(water.gradient, i, _total(summed) * gradient_unit(block))
            put(water.straight, i, _total(straight))
            put(water.crossed, i, _total(crossed))
            if is_flat:
                water.straight[water.flat_axis, i] = 1.0


@kernel
def find(bundle: tuple[Block, Candidates], water: Water, cells: Cells, sheets: Sheets) -> bool:
    """List and weigh a block's neighbours. False if there is too little room."""
    fitted = _search(bundle[0], water, cells, sheets, bundle[1])
    if fitted:
        _weigh(bundle[0], water, cells, True)
    return fitted


@frame_kernel
def weigh_again(block: Block, water: Water, cells: Cells) -> None:
    _weigh(block, water, cells, False)


@inline
def weighted_sum(block: Block, mobility: Floats, values: Floats, i: int) -> float:
    """By `weight_at`. `mobility` has one entry if all particles are alike. It is the most used loop of all."""
    summed, own = spread(0.0), mobility[i * (len(mobility) > 1)]
    for at in list_of(block, i):
        weight = load(block.weight, at)
        if len(mobility) > 1:
            others = gather(mobility, block.others, at)
            weight *= 2.0 * others / (own + others)
        summed += weight * gather(values, block.others, at)
    return float(quick_total(summed) * own * (1.0 / (WEIGHT_SCALE * block.spacing**2)))


@frame_kernel
def average(block: Block, water: Water, values: Floats, out: Floats) -> None:
    """Over each particle's neighbours; or its own value, if it has none."""
    mobility = water.mobility[:1] if water.is_uniform else water.mobility
    for i in range(block.start, block.stop):
        out[i] = weighted_sum(block, mobility, values, i) / water.conductance[i] if water.conductance[i] else values[i]


@kernel
def report_pressure(block: Block, water: Water, cells: Cells, rough: Floats, out: Floats) -> None:
    """Into each particle's row of the store: the smooth pressure, and the mean stress that the `rough` one carries.

    A sum over particles misses a few percent of the integral that it stands for, by how they are packed, and the
    solver's pressures make up for that. The virial of the same sum takes it back out.
    """
    is_flat = water.flat_axis >= 0
    own = own_fill(is_flat)
    for i in range(block.start, block.stop):
        weights, summed, virial = spread(0.0), spread(0.0), spread(0.0)
        for at in list_of(block, i):
            _, q, _, real = pairs_at(block, water, cells, i, at)
            share, steepness = fill_and_steepness(q, 1.0 / q, is_flat)
            if len(water.scale):
                scales = gather(water.scale, block.others, at)
                ratio = 2.0 * scales / (scales + water.scale[i])
                share, steepness = share * ratio * ratio * ratio, steepness * ratio * ratio * ratio
            weight = where(real, share, 0.0)
            weights, summed = weights + weight, summed + weight * gather(rough, block.others, at)
            virial -= where(real, steepness * q * q, 0.0)
        around = quick_total(weights)
        all_round = water.density_ratio[i] - own
        moment = quick_total(virial) / (3 - is_flat) + WALL_VIRIAL * (all_round - around)
        carried = moment * (1.0 - own) / all_round if all_round > 0.3 else 1.0
        out[water.row[i]] = water.smooth[i] + carried * (own * rough[i] + quick_total(summed)) / (own + around)
