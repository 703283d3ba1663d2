"""Surface tension, as a pressure jump across the free surface (after Brackbill, Kothe and Zemach 1992)."""

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    TINY,
    dot,
    gather,
    gather_points,
    get_point,
    kernel,
    norm,
    put_point,
    quick_total,
    spread,
    vector,
    where,
)

from .cells import Cells, Water
from .neighbours import Block, list_of, pairs_at, weight_at

OWN_WEIGHT = 0.1  # in a mean, over that of all its neighbours


@kernel
def smooth_normals(block: Block, water: Water, normals: Floats, out: Floats) -> None:
    """For those at the surface: a mean with their neighbours', of unit length."""
    for i in range(block.start, block.stop):
        if water.exposure[i]:
            own, summed = get_point(normals, i), spread(vector(0.0, 0.0, 0.0))
            for at in list_of(block, i):
                other = gather_points(normals, block.others, at)
                weight = weight_at(block, water, i, at) * gather(water.exposure, block.others, at)
                summed += other * where(dot(other, own) > 0.0, weight, 0.0)  # and not the far side of a film
            mean = own * (OWN_WEIGHT * water.conductance[i]) + quick_total(summed)
            put_point(out, i, mean / (norm(mean) + TINY))


@kernel
def measure_curvatures(block: Block, water: Water, cells: Cells, normals: Floats, out: Floats) -> None:
    """The sum of the two, in 1/m, and positive for a drop: by least squares, how fast the inward `normals` turn."""
    for i in range(block.start, block.stop):
        turns, squares, own = spread(0.0), spread(0.0), get_point(normals, i)
        for at in list_of(block, i) if water.exposure[i] else range(0, 0, 1):
            span, q, _, real = pairs_at(block, water, cells, i, at)
            other = gather_points(normals, block.others, at)
            weight = where(real & (dot(other, own) > 0.0), (2.0 - q) * gather(water.exposure, block.others, at), 0.0)
            middle = own + other
            turns += weight * dot(other - own, span)
            squares += weight * (dot(span, span) - dot(span, middle) * dot(span, middle) / (dot(middle, middle) + TINY))
        out[i] = (2 - (water.flat_axis >= 0)) * quick_total(turns) / (quick_total(squares) + TINY)
