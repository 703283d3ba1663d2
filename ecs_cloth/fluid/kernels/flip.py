"""Fine particles that ride on coarse ones. A coarse particle's eight are the lanes of a vector."""

from typing import NamedTuple

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import (
    TINY,
    WIDTH,
    Vector,
    bits,
    dot,
    get,
    get_point,
    inline,
    kernel,
    largest,
    load,
    maximum,
    minimum,
    put,
    sqrt,
    store,
    vector,
    where,
)

from .cells import Cells, Water, nearest_image
from .neighbours import Block
from .sheets import Sheets, corners_of, crosses
from .smoothing import REACH
from .walls import Contacts

FLIP = 0.95  # of its own velocity that a fine particle keeps in a step; the rest is the coarse flow's
TETHER = 1.0  # coarse spacings, that it may stray from its coarse particle
ASTRAY = 0.6  # and beyond which it looks for another
PARTING, HOMING = 0.4, 0.02  # shares of the way, in a step
CLEARANCE = 0.15  # from a wall


class Fine(NamedTuple):
    """(3, 8 n), each against its coarse particle."""

    offset: Floats  # coarse spacings
    velocity: Floats  # m/s


@inline
def _way_to(water: Water, cells: Cells, i: int, j: int) -> Vector:
    return nearest_image(cells, get_point(water.point, j) - get_point(water.point, i)) * (1.0 / water.spacing)


@inline
def _weight(span: Vector) -> Vector:
    """It is smooth, has the spline's width, and needs no root."""
    left = maximum(1.0 - dot(span, span) * (1.0 / (0.9 * REACH) ** 2), 0.0)
    return left * left * left


@kernel
def carry(block: Block, water: Water, cells: Cells, before: Floats, fine: Fine, dt: float) -> None:
    """Give each the change of the coarse velocities round it, which were the points `before`, and move it on.

    Only its coarse particle's neighbours count, so nothing is felt through cloth.
    """
    for i in range(block.start, block.stop):
        offset, own = load(fine.offset, WIDTH * i), get_point(water.velocity, i)
        weights = _weight(offset)
        flow = (own - get_point(before, i) * FLIP) * weights
        for j in block.others[block.first[i - block.start] : block.first[i - block.start + 1]]:
            if j != i:
                weight = _weight(offset - _way_to(water, cells, i, j))
                weights, flow = (
                    weights + weight,
                    flow + (get_point(water.velocity, j) - get_point(before, j) * FLIP) * weight,
                )
        velocity = (load(fine.velocity, WIDTH * i) + get_point(before, i)) * FLIP + flow / (weights + TINY) - own
        offset += velocity * (dt / water.spacing)
        length = sqrt(dot(offset, offset)) + TINY
        outward = where(length > TETHER, maximum(dot(velocity, offset), 0.0) / (length * length), 0.0)
        store(fine.offset, WIDTH * i, offset * minimum(TETHER / length, 1.0))
        store(fine.velocity, WIDTH * i, velocity - offset * outward)


@kernel
def part(block: Block, water: Water, cells: Cells, fine: Fine, homes: Floats, out: Floats) -> None:
    """The offsets, with close pairs pushed apart, and each drawn a little towards its place among the `homes` (3, 8).

    The flow between coarse particles is not free of divergence, and would sweep them into heaps.
    """
    for i in range(block.start, block.stop):
        offset = load(fine.offset, WIDTH * i)
        pushes = _pushes(fine, offset, i)
        for j in block.others[block.first[i - block.start] : block.first[i - block.start + 1]]:
            way = _way_to(water, cells, i, j)
            if j != i and dot(way, way) < 1.5**2:
                pushes += _pushes(fine, offset - way, j)
        store(out, WIDTH * i, offset + pushes * PARTING + (load(homes, 0) - offset) * HOMING)


@inline
def _pushes(fine: Fine, offset: Vector, j: int) -> Vector:
    summed = offset * 0.0
    for other in range(WIDTH * j, WIDTH * (j + 1)):
        span = offset - get(fine.offset, other)
        overlap = maximum(1.0 - dot(span, span) * 4.0, 0.0)
        summed += span * (overlap * overlap)
    return summed


@kernel
def trade(block: Block, water: Water, cells: Cells, owners: Ints, fine: Fine) -> None:
    """Each swaps the one that is furthest astray for one of a neighbour's, if that brings the two nearer home."""
    for i in range(block.start, block.stop):
        offsets = load(fine.offset, WIDTH * i)
        if largest(dot(offsets, offsets)) < ASTRAY**2:
            continue
        own = WIDTH * i + _greatest(dot(offsets, offsets))
        best, other, way = 0.0, 0, vector(0.0, 0.0, 0.0)
        for j in block.others[block.first[i - block.start] : block.first[i - block.start + 1]]:
            span = _way_to(water, cells, i, j)
            if dot(get(fine.offset, own), span) > 0.25 * dot(span, span):
                gains = dot(get(fine.offset, own) - load(fine.offset, WIDTH * j) - span, span)
                if largest(gains) > best and owners[water.row[j]] == owners[water.row[i]]:
                    best, other, way = largest(gains), WIDTH * j + _greatest(gains), span
        if best:
            passing = get_point(water.velocity, other // WIDTH) - get_point(water.velocity, i)
            _swap(fine.offset, own, other, way)
            _swap(fine.velocity, own, other, passing)


@inline
def _greatest(values: Vector) -> int:
    """Its lane."""
    chosen, lane = bits(values >= largest(values)), 0
    while lane < WIDTH - 1 and not chosen >> lane & 1:
        lane += 1
    return lane


@inline
def _swap(values: Floats, own: int, other: int, between: Vector) -> None:
    ours = get(values, own)
    put(values, own, get(values, other) + between)
    put(values, other, ours - between)


@kernel
def keep_clear(water: Water, c: Contacts, count: int, travels: Floats, fine: Fine) -> None:
    """Of each wall that its coarse particle meets, once that has gone its way in `travels` (n, 3)."""
    for k in range(count):
        at, normal = WIDTH * c.particle[k], get(c.normal, k)
        offset, velocity = load(fine.offset, at), load(fine.velocity, at)
        gap = c.distance[k] + min(dot(get_point(travels, c.particle[k]), normal), 0.0)
        lacking = maximum(min(CLEARANCE - gap / water.spacing, 0.0) - dot(offset, normal), 0.0)
        store(fine.offset, at, offset + normal * lacking)
        store(fine.velocity, at, velocity - normal * where(lacking > 0.0, minimum(dot(velocity, normal), 0.0), 0.0))


@kernel
def hold_back(water: Water, sheets: Sheets, near: Ints, positions: Floats, fine: Fine) -> None:
    """Draw each back to its coarse particle's side of every face. `positions` (3, n) are by row of the store."""
    for i in near:
        point = get(positions, water.row[i])
        for face in sheets.face[sheets.first[i] : sheets.first[i + 1]]:
            offset = load(fine.offset, WIDTH * i)
            through, share = crosses(point, offset * (1.2 * water.spacing), corners_of(sheets.position, sheets, face))
            store(fine.offset, WIDTH * i, offset * where(through, share, 1.0))


@kernel
def transpose(column: Floats, rows: Ints, size: int, fine: Fine, is_taking: bool) -> None:
    """Between the store's `column` (48, n) and the step's order."""
    for part in range(6):
        values = fine[part // 3][part % 3]
        for i in range(size):
            for lane in range(WIDTH):
                if is_taking:
                    values[WIDTH * i + lane] = column[WIDTH * part + lane, rows[i]]
                else:
                    column[WIDTH * part + lane, rows[i]] = values[WIDTH * i + lane]
