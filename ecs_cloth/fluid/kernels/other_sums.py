"""Sums over neighbours that only one of the optional solvers needs."""

import itertools
import math

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    Real,
    gather,
    inline,
    kernel,
    maximum,
    quick_total,
    spread,
    sqrt,
    where,
)

from .cells import Cells, Water
from .neighbours import Block, list_of, pairs_at
from .smoothing import REACH

_LATTICE = [math.hypot(*place) for place in itertools.product((-1, 0, 1), repeat=3)]
SPIKY_SUM = sum((REACH - q) ** 3 for q in _LATTICE)
BALL = (3 / (4 * math.pi)) ** (1 / 3)  # spacings: the radius of a particle's volume


@inline
def _spiky(q: Real) -> Real:
    return maximum(REACH - q, 0.0) * maximum(REACH - q, 0.0) * maximum(REACH - q, 0.0)


@kernel
def spiky_fills(block: Block, water: Water, cells: Cells, out: Floats) -> None:
    """By the kernel (reach - r)³, which unlike the spline notices two particles that are all but one."""
    rows = 2.0 * (water.flat_axis >= 0)
    for i in range(block.start, block.stop):
        summed = spread(0.0)
        for at in list_of(block, i):
            _, q, _, real = pairs_at(block, water, cells, i, at)
            summed += where(real, _spiky(q) + rows * _spiky(sqrt(q * q + 1.0)), 0.0)
        out[i] = (REACH**3 + rows + quick_total(summed)) / SPIKY_SUM


@inline
def _green(q: Real) -> Real:
    return maximum(1.0 / maximum(q, BALL) - 1.0 / REACH, 0.0) * (1.0 / (4.0 * math.pi))


@kernel
def green_sums(block: Block, water: Water, cells: Cells, errors: Floats, out: Floats) -> None:
    """The integral of `errors` times Laplace's Green function, lowered to end at the reach. It is in spacings²."""
    rows = 2.0 * (water.flat_axis >= 0)
    own = BALL**2 / 2 - 1 / (4 * math.pi * REACH) + rows * _green(1.0)
    for i in range(block.start, block.stop):
        summed = spread(0.0)
        for at in list_of(block, i):
            _, q, _, real = pairs_at(block, water, cells, i, at)
            weight = _green(q) + rows * _green(sqrt(q * q + 1.0))
            summed += where(real, weight * gather(errors, block.others, at), 0.0)
        out[i] = own * errors[i] + quick_total(summed)
