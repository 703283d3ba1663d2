"""Derivatives that are exact for a linear field, however the particles lie."""

import math

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    TINY,
    Vector,
    dot,
    frame_kernel,
    gather,
    gather_points,
    get,
    get_point,
    inline,
    kernel,
    load,
    norm,
    put,
    put_point,
    quick_total,
    spread,
    vector,
)

from .cells import Water, spacing_of
from .exposure import ramp
from .neighbours import Block, gradient_at, gradient_unit, list_of, mobilities_at, weight_at
from .tensors import inverse, times
from .walls import Contacts, Walls, lacking_area, wall_velocity

MOST_PAIRED = 0.2  # pressure over density, in (spacings / step)²; the springs that more would make are unstable
ONE_SIDED = 0.35, 0.2  # closures, in 1/spacings: beside a gap, where a correction would overshoot; and not
SINGULAR = 6.0  # the norm of a correcting matrix, beyond which the neighbours lie nearly in a plane


@frame_kernel
def measure_flow(block: Block, water: Water, gravity: Floats, dt: float, excess: Floats, stir: Floats) -> None:
    """The fill that each particle would gain in the step; and the RMS of its speed against its neighbours, in m/s.

    Gravity's share of the velocities is counted pair by pair, as pressure's will be, so they cancel in still water.
    """
    fall = vector(gravity[0], gravity[1], gravity[2]) * dt
    for i in range(block.start, block.stop):
        own, summed, squares = get_point(water.velocity, i), spread(0.0), spread(0.0)
        for at in list_of(block, i):
            other = gather_points(water.velocity, block.others, at)
            summed += dot(load(block.gradient, at), other)
            squares += weight_at(block, water, i, at) * dot(other - own, other - own)
        rate = dot(get_point(water.gradient, i), own) - quick_total(summed) * gradient_unit(block) + water.closing[i]
        excess[i] = dt * (rate - 2.0 * (1.0 - water.exposure[i]) * dot(get_point(water.closure, i), fall))
        stir[i] = math.sqrt(quick_total(squares) / (water.conductance[i] + TINY))


@kernel
def sum_swelling(water: Water, c: Contacts, count: int, mean: Floats, sums: Floats) -> float:
    """In 1/s: the part of the summed rates of fill that comes of particles sliding past each other.

    More comes of lying closer to the front of a body than to its back. For that, `sums` (2, walls) gets the net and the
    whole flow, at the `mean` velocity (3,), onto each wall.
    """
    flow, summed = vector(mean[0], mean[1], mean[2]), 0.0
    for i in range(water.size):
        own = 2.0 * dot(get_point(water.closure, i), get_point(water.velocity, i) - flow)
        summed += own * (not water.held[i]) * water.volume[i]
    for k in range(count):
        faced = dot(get(c.gradient, k), flow) * (not water.held[c.particle[k]]) * water.volume[c.particle[k]]
        sums[0, c.wall[k]], sums[1, c.wall[k]] = sums[0, c.wall[k]] + faced, sums[1, c.wall[k]] + abs(faced)
    return summed


@kernel
def add_gaps(water: Water, walls: Walls, c: Contacts, count: int, gravity: Floats, dt: float, excess: Floats) -> float:
    """Add the flow through each contact's `lacking_area`. Returns its sum."""
    fall, summed = vector(gravity[0], gravity[1], gravity[2]) * dt, 0.0
    for k in range(count):
        i = c.particle[k]
        leaving = dot(get_point(water.velocity, i) - fall - wall_velocity(water, walls, c, k), get(c.normal, k))
        lost = dt * lacking_area(water, c, k) * leaving * (not water.held[i])
        excess[i], summed = excess[i] - lost, summed - lost * water.volume[i]
    return summed


@inline
def _corrected(water: Water, i: int, slope: Vector) -> Vector:
    """After Bonet and Lok (1999). Any less of the correction would leave still water out of balance."""
    straight, crossed = inverse(get(water.straight, i), get(water.crossed, i))
    if dot(straight, straight) + 2.0 * dot(crossed, crossed) < SINGULAR**2:
        share = ramp(norm(get_point(water.closure, i)) * spacing_of(water, i), ONE_SIDED)
        return slope + (times(straight, crossed, slope) - slope) * share
    return slope


@frame_kernel
def push_smoothly(
    block: Block, water: Water, pressure: Floats, paired: Floats, walls: Floats, dt: float, gained: Floats
) -> None:
    """Change the velocities by the corrected gradient of `pressure`, to which even pressure adds nothing.

    To the extent that a particle is `paired`, it takes the usual equal and opposite forces instead, which also stand
    for the air's zero pressure. `gained` (3, blocks) gets the sum of velocity times density.
    """
    momentum = vector(0.0, 0.0, 0.0)
    for i in range(block.start, block.stop):
        summed = spread(vector(0.0, 0.0, 0.0))
        for at in list_of(block, i):
            rise = gather(pressure, block.others, at) - pressure[i]
            summed += gradient_at(block, at) * (rise * mobilities_at(block, water, i, at)[1])
        slope, own = quick_total(summed) + get_point(walls, i), water.mobility[i] * pressure[i]
        plain = slope + get_point(water.closure, i) * (2.0 * min(own, MOST_PAIRED * (spacing_of(water, i) / dt) ** 2))
        pushed = _corrected(water, i, slope) * (1.0 - paired[i]) + plain * paired[i]
        put_point(water.velocity, i, get_point(water.velocity, i) - pushed * dt)
        momentum -= pushed * (dt * water.volume[i] / water.mobility[i])
    put(gained, block.number, momentum)


@kernel
def pressed_mass(water: Water, pressure: Floats, most: float) -> float:
    """In kg Pa, with no pressure counted as more than `most`."""
    mass = 0.0
    for i in range(water.size):
        mass += min(abs(pressure[i]), most) * water.volume[i] / water.mobility[i]
    return mass * water.spacing**3


@kernel
def take_back(water: Water, pressure: Floats, most: float, change: Floats) -> None:
    """Take this `change` (3,) of velocity for each Pa, up to `most`."""
    for i in range(water.size):
        own = vector(change[0], change[1], change[2]) * min(abs(pressure[i]), most)
        put_point(water.velocity, i, get_point(water.velocity, i) - own)


@kernel
def differentiate(block: Block, water: Water, values: Floats, out: Floats) -> None:
    for i in range(block.start, block.stop):
        summed = spread(vector(0.0, 0.0, 0.0))
        for at in list_of(block, i):
            summed += gradient_at(block, at) * (gather(values, block.others, at) - values[i])
        put_point(out, i, _corrected(water, i, quick_total(summed)))
