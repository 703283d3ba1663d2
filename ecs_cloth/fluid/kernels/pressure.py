"""The two halves of a sweep of the pressure solver, and viscosity."""

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    dot,
    gather,
    gather_points,
    get_point,
    inline,
    kernel,
    load,
    maximum,
    minimum,
    put_point,
    quick_total,
    spread,
    vector,
    where,
)

from .cells import Cells, Water
from .neighbours import Block, list_of, pairs_at
from .smoothing import slope

CLUMPED = 0.7  # spacings
PARTING = 0.02  # of what a clumped pair lacks of that, which each is sent back in a step


@kernel
def push(block: Block, water: Water, pressure: Floats, dt: float, trial: Floats) -> None:
    """The velocities that these pressures would leave."""
    for i in range(block.start, block.stop):
        summed = spread(vector(0.0, 0.0, 0.0))
        for at in list_of(block, i):
            summed += load(block.gradient, at) * gather(pressure, block.others, at)
        force = quick_total(summed) + get_point(water.gradient, i) * pressure[i]
        put_point(trial, i, get_point(water.velocity, i) - force * (dt * water.mobility[i]))


@inline
def _fill_rate(block: Block, water: Water, velocity: Floats, i: int) -> float:
    summed = spread(0.0)
    for at in list_of(block, i):
        summed += dot(load(block.gradient, at), gather_points(velocity, block.others, at))
    return float(dot(get_point(water.gradient, i), get_point(velocity, i)) - quick_total(summed) + water.closing[i])


@kernel
def measure_rates(block: Block, water: Water, out: Floats) -> None:
    for i in range(block.start, block.stop):
        out[i] = _fill_rate(block, water, water.velocity, i)


@kernel
def relax(
    block: Block,
    water: Water,
    trial: Floats,
    excess: Floats,
    pressure: Floats,
    other: Floats,
    dt: float,
    gain: float,
    momentum: float,
) -> float:
    """Turn `other`, the pressures before these, into the next. Returns the summed error that these leave.

    `excess` is the fill that a particle has to lose; negative if it has room.
    """
    error = 0.0
    for i in range(block.start, block.stop):
        left, own = excess[i] + dt * _fill_rate(block, water, trial, i), dt * dt * water.stiffness[i]
        error += abs(max(left, -pressure[i] * own))  # or it was pushed apart for no reason
        change = gain * left / own + momentum * (pressure[i] - other[i]) if own > 0.0 else 0.0
        other[i] = max(pressure[i] + change, 0.0)
    return error


@kernel
def add_viscosity(block: Block, water: Water, cells: Cells, dt: float) -> None:
    """Add the acceleration of viscosity (Morris, Fox and Zhu 1997), and of the guard against clumping."""
    for i in range(block.start, block.stop):
        summed, own = spread(vector(0.0, 0.0, 0.0)), water.mobility[i]
        for at in list_of(block, i):
            span, q, inverse, real = pairs_at(block, water, cells, i, at)
            slip = get_point(water.velocity, i) - gather_points(water.velocity, block.others, at)
            weight = slope(q) * minimum(inverse, 2.0 / water.spacing) * (1.0 / water.spacing)
            drag = slip * (weight * (water.viscosity[i] + gather(water.viscosity, block.others, at)))
            # Where there is no pressure, as in spray, nothing else keeps two particles apart.
            parting = maximum(CLUMPED - q, 0.0) * (PARTING * water.spacing / dt)
            braking = where(q < CLUMPED, maximum(-0.25 * dot(slip, span) * inverse, 0.0), 0.0)
            share = 2.0 * own / (own + gather(water.mobility, block.others, at))  # so that momentum is kept
            summed += where(real, (drag + span * ((parting + braking) * inverse * (1.0 / dt))) * share, 0.0)
        put_point(water.acceleration, i, get_point(water.acceleration, i) + quick_total(summed))
