"""Finding the free surface."""

from ecs_cloth.ext.checks import Bools
from ecs_cloth.ext.simd import (
    TINY,
    dot,
    frame_kernel,
    gather,
    gather_points,
    get_point,
    inline,
    norm,
    quick_total,
    spread,
)

from .cells import Water, spacing_of
from .neighbours import WEIGHT_SCALE, Block, list_of, weight_at

# Exposure rises from 0 to 1 over each of these ranges. On a lattice a flat surface has a closure of 0.5 a spacing, and
# a fill of 0.85. Water under strain has closures up to 0.3, but its neighbours' then point other ways.
CLOSURE, SHARED_CLOSURE = (0.2, 0.4), (0.12, 0.22)
FILL, SHARED_FILL = (0.8, 0.7), (0.95, 0.88)
JOINED = 0.15  # the weight, for a unit spacing and density, of a pair a third further apart than usual
BARE = 0.3  # the closure, in 1/spacings, of a particle that counts towards there being a surface at all
OWN_SHARE = 0.25  # in a mean with its neighbours
FULL_WEIGHT = 6.5  # that a particle's pairs lose for each unit of fill that it lacks, for a unit spacing and density


@inline
def ramp(value: float, ends: tuple[float, float]) -> float:
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


@inline
def _shared(block: Block, water: Water, i: int) -> tuple[float, float]:
    """The closure along the particle's own, in 1/spacings, and the fill: each a mean with its neighbours."""
    own, closures, fills = get_point(water.closure, i), spread(0.0), spread(0.0)
    for at in list_of(block, i):
        weight = weight_at(block, water, i, at)
        closures += weight * dot(spread(gather_points(water.closure, block.others, at)), own)
        fills += weight * gather(water.density_ratio, block.others, at)
    share = (1.0 - OWN_SHARE) / (water.conductance[i] + TINY)
    closure = OWN_SHARE * norm(own) + share * quick_total(closures) / (norm(own) + TINY)
    return closure * spacing_of(water, i), OWN_SHARE * water.density_ratio[i] + share * quick_total(fills)


@frame_kernel
def expose(block: Block, water: Water, pressed: float) -> float:
    """Set `exposure`, and return its sum over those that are not merely thinly spread.

    Water whose last pressure, over its density, was above `pressed` can be laid bare only by a real lack of neighbours.
    """
    summed = 0.0
    for i in range(block.start, block.stop):
        spacing = spacing_of(water, i)
        fill = water.density_ratio[i]
        exposure = ramp(norm(get_point(water.closure, i)) * spacing, CLOSURE)
        exposure *= ramp(water.pressure[i] * water.mobility[i], (2.0 * pressed, pressed))
        if water.held[i]:
            exposure = 0.0
        elif exposure or fill < SHARED_FILL[0]:
            closure, around = _shared(block, water, i)
            exposure *= ramp(closure, SHARED_CLOSURE)
            exposure = max(exposure, ramp(fill, FILL), ramp(max(around, fill), SHARED_FILL))
        water.exposure[i] = exposure
        summed += water.volume[i] * exposure * (norm(get_point(water.closure, i)) * spacing > BARE or fill < FILL[1])
    return summed


@inline
def air_weight(water: Water, i: int) -> float:
    """In m/kg: that of the missing neighbours, doubled since the pressure is zero half way to them."""
    spacing = spacing_of(water, i)
    lacking = max(2.0 * norm(get_point(water.closure, i)) * spacing, FULL_WEIGHT * (1.0 - water.density_ratio[i]))
    return float(2.0 * water.exposure[i] * lacking * water.mobility[i] / spacing**2)


@frame_kernel
def flood(block: Block, water: Water, reached: Bools, backwards: bool) -> int:
    """Mark the particles that are joined to one that is marked. Returns how many more that made."""
    count = 0
    for k in range(block.stop - block.start):
        i = block.stop - 1 - k if backwards else block.start + k
        first, last = block.first[i - block.start], block.first[i - block.start + 1]
        for number in range(0 if reached[i] else last - first):
            at = last - 1 - number if backwards else first + number  # those that were passed already come first
            j = block.others[at]
            if reached[j] and block.weight[at] > JOINED * WEIGHT_SCALE * (water.spacing / water.widest) ** 2:
                reached[i], count = True, count + 1
                break
    return count
