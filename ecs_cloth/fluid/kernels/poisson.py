"""The steps of conjugate gradients, on the Laplacian of Cummins and Rudman (1999)."""

from typing import NamedTuple

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import frame_kernel, kernel

from .cells import Water
from .exposure import air_weight
from .neighbours import WEIGHT_SCALE, Block, weighted_sum


class Iterates(NamedTuple):
    """Each is (n,). A residual is in 1/s², an acceleration of the fill."""

    pressure: Floats  # Pa
    residual: Floats
    direction: Floats  # Pa
    product: Floats  # of the matrix and the direction
    diagonal: Floats  # m/kg
    scale: Floats  # kg/m: 1 / the diagonal, or 0 where the pressure is given


@kernel
def add_air(water: Water, diagonal: Floats) -> None:
    for i in range(water.size):
        diagonal[i] += air_weight(water, i)


@frame_kernel
def multiply(block: Block, mobility: Floats, diagonal: Floats, values: Floats, out: Floats) -> float:
    """Returns the sum of `values` times `out`."""
    summed = 0.0
    for i in range(block.start, block.stop):
        out[i] = diagonal[i] * values[i] - weighted_sum(block, mobility, values, i)
        summed += values[i] * out[i]
    return summed


@kernel
def descend(now: Iterates, length: float, is_sealed: bool) -> float:
    """Go `length` along the direction. Returns the residual's square.

    In sealed water only differences of pressure count, so the residual is kept at a mean of zero.
    """
    size, free, mean, square = len(now.scale), 0, 0.0, 0.0
    for i in range(size):
        now.pressure[i] += length * now.direction[i]
        now.residual[i] = now.residual[i] - length * now.product[i] if now.scale[i] else 0.0
        mean, free = mean + now.residual[i], free + (now.scale[i] > 0.0)
    mean = mean / max(free, 1) * is_sealed
    for i in range(size):
        now.residual[i] -= mean * (now.scale[i] > 0.0)
        square += now.residual[i] ** 2
    return square


@kernel
def turn(now: Iterates, before: float, groups: Ints, lifts: Floats, is_sealed: bool) -> float:
    """Find the next direction, from the residual as scaled and as lifted by group. Returns their product.

    `before` is the last such product, or 0 to start afresh. There may be no `groups`.
    """
    size, free, level, summed = len(now.scale), 0, 0.0, 0.0
    for i in range(size):
        now.product[i] = now.residual[i] * now.scale[i] + (lifts[groups[i]] if len(groups) and now.scale[i] else 0.0)
        summed, level, free = (
            summed + now.residual[i] * now.product[i],
            level + now.product[i],
            free + (now.scale[i] > 0.0),
        )
    kept, level = summed / before if before else 0.0, level / max(free, 1) * is_sealed
    for i in range(size):
        now.direction[i] = now.product[i] - level * (now.scale[i] > 0.0) + kept * now.direction[i]
    return summed


@kernel
def coarsen(block: Block, water: Water, now: Iterates, groups: Ints, matrix: Floats) -> None:
    """Sum the matrix over the free particles of each pair of groups."""
    for i in range(block.start, block.stop):
        matrix[groups[i], groups[i]] += now.diagonal[i] * (now.scale[i] > 0.0)
        for at in range(block.first[i - block.start], block.first[i - block.start + 1] * (now.scale[i] > 0.0)):
            j = block.others[at]
            mobility = 2.0 * water.mobility[i] * water.mobility[j] / (water.mobility[i] + water.mobility[j])
            weight = block.weight[at] * mobility * (1.0 / (WEIGHT_SCALE * block.spacing**2))
            matrix[groups[i], groups[j]] -= weight * (now.scale[j] > 0.0)
