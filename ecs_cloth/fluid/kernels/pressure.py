"""The two halves of a sweep of the pressure solver."""

from typing import NamedTuple

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    dot,
    frame_kernel,
    gather,
    gather_points,
    get_point,
    inline,
    kernel,
    load,
    put_point,
    quick_total,
    spread,
    vector,
)

from .cells import Water
from .neighbours import Block, gradient_unit, list_of

WARM = 0.5  # of the last pressure, to start from; with all of it, what a solve leaves over would ring
MOST_RELIEF = 0.02  # of the fill in a step; water that is laid too dense must not leap apart


class Demand(NamedTuple):
    """What the sweeps are to bring about."""

    excess: Floats  # (n,) the fill that a particle has to lose; negative if it has room
    slack: Floats  # (n,) how much of that it may keep
    least: Floats  # (n,) Pa
    usual: Floats  # (n,) Pa that cloth bears already, and does not yield to


@frame_kernel
def push(block: Block, water: Water, pressure: Floats, dt: float, trial: Floats) -> None:
    """The velocities that these pressures would leave."""
    for i in range(block.start, block.stop):
        summed = spread(vector(0.0, 0.0, 0.0))
        for at in list_of(block, i):
            summed += load(block.gradient, at) * gather(pressure, block.others, at)
        force = quick_total(summed) * gradient_unit(block) + get_point(water.gradient, i) * pressure[i]
        put_point(trial, i, get_point(water.velocity, i) - force * (dt * water.mobility[i]))


@inline
def fill_rate(block: Block, water: Water, velocity: Floats, i: int) -> float:
    summed = spread(0.0)
    for at in list_of(block, i):
        summed += dot(load(block.gradient, at), gather_points(velocity, block.others, at))
    return float(
        dot(get_point(water.gradient, i), get_point(velocity, i))
        - quick_total(summed) * gradient_unit(block)
        + water.closing[i]
    )


@kernel
def measure_rates(block: Block, water: Water, out: Floats) -> None:
    for i in range(block.start, block.stop):
        out[i] = fill_rate(block, water, water.velocity, i)


@inline
def _bounded(push: float, slack: float, least: float) -> float:
    return max(push - slack, 0.0) + max(min(push, 0.0), least)


@frame_kernel
def relax(
    block: Block,
    water: Water,
    trial: Floats,
    demand: Demand,
    pressure: Floats,
    other: Floats,
    dt: float,
    gain: float,
    momentum: float,
) -> float:
    """Turn `other`, the pressures before these, into the next. Returns the summed error that these leave."""
    error = 0.0
    for i in range(block.start, block.stop):
        if water.held[i]:
            other[i] = demand.least[i]
            continue
        yielded = dt * water.give[i] * (pressure[i] - demand.usual[i])
        left, own = demand.excess[i] + dt * (fill_rate(block, water, trial, i) - yielded), dt * dt * water.stiffness[i]
        # What a step would change of its fill, between pushing as hard as it must and pulling as hard as it may.
        now, slack, least = pressure[i] * own, demand.slack[i], demand.least[i] * own
        error += water.volume[i] * abs(_bounded(now + left, slack, least) - now)
        wanted = now + gain * left + momentum * (pressure[i] - other[i]) * own
        other[i] = _bounded(wanted, gain * slack, least) * (1.0 / own) if own > 0.0 else 0.0
    return error
