"""Friction between particles."""

import numpy as np

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    Real,
    Vector,
    bits,
    dot,
    frame_kernel,
    gather,
    gather_points,
    get_point,
    inline,
    kernel,
    maximum,
    minimum,
    put_point,
    quick_total,
    spread,
    vector,
    where,
)

from .cells import Cells, Water
from .neighbours import Block, list_of, mobilities_at, pairs_at, weight_at
from .smoothing import OWN_FILL

CLUMPED = 0.7  # spacings
PARTING = 0.02  # of what a clumped pair lacks of that, which each is sent back in a step
# Pairs' weights, for a unit spacing and density: a little under that at `CLUMPED`, and that at half a spacing.
CLUMPED_WEIGHT, MOST_WEIGHT = 2.8 * OWN_FILL, 4.0 * OWN_FILL


@inline
def _unclump(block: Block, water: Water, cells: Cells, i: int, at: int, slip: Vector, dt: float) -> Real:
    """Where there is no pressure, as in spray, nothing else keeps two particles apart."""
    span, q, inverse, real = pairs_at(block, water, cells, i, at)
    parting = maximum(CLUMPED - q, 0.0) * (PARTING * water.spacing / dt)
    braking = where(q < CLUMPED, maximum(-0.25 * dot(slip, span) * inverse, 0.0), 0.0)
    return where(real, span * ((parting + braking) * inverse * (1.0 / dt)), 0.0)


@kernel
def sum_moments(water: Water, open_share: Floats) -> tuple[float, float]:
    """The neighbours' second moments, over the particles that have them all round; and those particles' volume."""
    summed = volume = 0.0
    for i in range(water.size):
        if open_share[i] == 1.0 and not (water.exposure[i] or water.held[i]):
            summed += (np.float64(water.straight[0, i]) + water.straight[1, i] + water.straight[2, i]) * water.volume[i]
            volume += water.volume[i]
    return summed, volume


@frame_kernel
def add_viscosity(block: Block, water: Water, cells: Cells, is_even: bool, scale: float, dt: float) -> None:
    """Add the acceleration of viscosity (Morris, Fox and Zhu 1997), and of the guard against clumping."""
    rows = 1.4 if water.flat_axis >= 0 else 1.0  # the weight of a row of particles, over that of one
    for i in range(block.start, block.stop):
        summed = spread(vector(0.0, 0.0, 0.0))
        for at in list_of(block, i):
            mobility, pair_mobility = mobilities_at(block, water, i, at)
            weight, unit = weight_at(block, water, i, at), pair_mobility * (rows / water.spacing**2)
            shares = spread(1.0)  # of a pair's mass, that is the neighbour's, over a half
            if len(water.scale):
                scales = gather(water.scale, block.others, at)
                finer, volumes = 2.0 / (water.scale[i] + scales), scales * scales * scales
                unit *= volumes * (finer * finer) * (finer * finer) * finer
                shares = 2.0 * volumes / (volumes + water.volume[i])
            slip = get_point(water.velocity, i) - gather_points(water.velocity, block.others, at)
            drag = minimum(weight, MOST_WEIGHT * unit) * scale
            if is_even:
                summed -= slip * (drag * (water.viscosity[i] / water.mobility[i]))
            else:
                summed -= slip * (
                    drag * 0.5 * (water.viscosity[i] + gather(water.viscosity, block.others, at)) / mobility
                )
            if bits(weight > CLUMPED_WEIGHT * unit):
                summed += _unclump(block, water, cells, i, at, slip, dt) * (shares * pair_mobility / mobility)
        put_point(water.acceleration, i, get_point(water.acceleration, i) + quick_total(summed))
