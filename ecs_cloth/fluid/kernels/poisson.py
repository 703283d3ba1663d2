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
    volume: Floats  # as in `Water`; the matrix is symmetric in sums that are weighted by it


@kernel
def add_air(water: Water, diagonal: Floats) -> None:
    for i in range(water.size):
        diagonal[i] += air_weight(water, i)


@frame_kernel
def multiply(block: Block, mobility: Floats, now: Iterates, values: Floats) -> float:
    """Into the product. Returns its sum with `values`."""
    summed = 0.0
    for i in range(block.start, block.stop):
        now.product[i] = now.diagonal[i] * values[i] - weighted_sum(block, mobility, values, i)
        summed += values[i] * now.product[i] * now.volume[i]
    return summed


@kernel
def descend(now: Iterates, length: float) -> tuple[float, float]:
    """Go `length` along the direction. Returns the sums of the residual, and of its square."""
    summed = square = 0.0
    for i in range(len(now.scale)):
        now.pressure[i] += length * now.direction[i]
        now.residual[i] = now.residual[i] - length * now.product[i] if now.scale[i] else 0.0
        summed, square = summed + now.residual[i] * now.volume[i], square + now.residual[i] ** 2 * now.volume[i]
    return summed, square


@kernel
def precondition(now: Iterates, mean: float, groups: Ints, lifts: Floats) -> tuple[float, float]:
    """Take its `mean` off the residual, and put that into the product, scaled and lifted by any `groups`.

    Returns the sums of the product, and of the two together.
    """
    level = summed = 0.0
    for i in range(len(now.scale)):
        now.residual[i] -= mean * (now.scale[i] > 0.0)
        now.product[i] = now.residual[i] * now.scale[i] + (lifts[groups[i]] if len(groups) and now.scale[i] else 0.0)
        level, summed = (
            level + now.product[i] * now.volume[i],
            summed + now.residual[i] * now.product[i] * now.volume[i],
        )
    return level, summed


@kernel
def turn(now: Iterates, level: float, kept: float) -> None:
    for i in range(len(now.scale)):
        now.direction[i] = now.product[i] - level * (now.scale[i] > 0.0) + kept * now.direction[i]


@kernel
def coarsen(block: Block, water: Water, now: Iterates, groups: Ints, matrix: Floats) -> None:
    """Sum the matrix over the free particles of each pair of groups."""
    for i in range(block.start, block.stop):
        matrix[groups[i], groups[i]] += now.diagonal[i] * (now.scale[i] > 0.0) * now.volume[i]
        for at in range(block.first[i - block.start], block.first[i - block.start + 1] * (now.scale[i] > 0.0)):
            j = block.others[at]
            mobility = 2.0 * water.mobility[i] * water.mobility[j] / (water.mobility[i] + water.mobility[j])
            weight = block.weight[at] * mobility * (1.0 / (WEIGHT_SCALE * block.spacing**2))
            matrix[groups[i], groups[j]] -= weight * (now.scale[j] > 0.0) * now.volume[i]
