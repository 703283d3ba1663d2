"""Walls of particles: a dense layer that counts in the density, or radial forces."""

import math
from typing import NamedTuple

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import TINY, add, dot, get, get_point, kernel, maximum, norm, put, vector

from .cells import Cells, Water, cell_of
from .neighbours import list_ranges
from .smoothing import REACH, fill, slope
from .walls import Contacts, rescale

FORCE_REACH = 1.3  # spacings
FORCE_SCALE = 1.9  # about 1 / the force of a flat wall, half a spacing away


class BoundaryParticles(NamedTuple):
    position: Floats  # (3, k) m
    normal: Floats  # (3, k)
    area: Floats  # (k,) m²


@kernel
def sum_boundary(
    water: Water,
    cells: Cells,
    bounds: Floats,
    boundary_particles: BoundaryParticles,
    radial: bool,
    amount: Floats,
    way: Floats,
    ranges: Ints,
) -> None:
    """Add to each particle's `amount` of fill, and to `way` (3, n) its gradient or, if `radial`, its repulsion."""
    cell, runs = -1, 0
    for sample in range(len(boundary_particles.area)):
        place, normal, share = (
            get(boundary_particles.position, sample),
            get(boundary_particles.normal, sample),
            boundary_particles.area[sample] / water.spacing**2,
        )
        if norm(maximum(maximum(get(bounds, 0) - place, place - get(bounds, 1)), 0.0)) > REACH * water.spacing:
            continue
        if cell != cell_of(cells, place):
            cell, runs = cell_of(cells, place), list_ranges(cells, place, ranges)
        for run in range(runs):
            for i in range(ranges[run, 0], ranges[run, 1]):
                span = (get_point(water.point, i) - place) / water.spacing
                if radial:  # Monaghan and Kajtar 2009, with Wendland's function
                    if dot(span, span) < FORCE_REACH**2:
                        q = 2.0 * norm(span) / FORCE_REACH
                        strength = FORCE_SCALE * (1.0 + 2.5 * q + 2.0 * q * q) * (1.0 - 0.5 * q) ** 5
                        add(way, i, span * (share * strength / ((dot(span, span) + TINY) * water.spacing)))
                    continue
                # After Geng and Chen 2014. The layer counts as far behind the wall as the particle is before it.
                image = span + normal * dot(span, normal)
                if dot(image, image) < REACH**2:
                    q = norm(image) + TINY
                    amount[i] += share * fill(q)
                    add(way, i, (image + normal * dot(image, normal)) * (share * slope(q) / (q * water.spacing)))


@kernel
def use_boundary(c: Contacts, start: int, stop: int, radial: bool, amount: Floats, way: Floats, flat: Floats) -> None:
    """Give each particle's sums to its contacts. `flat` (4, n) is working space, and must be zero.

    A force goes to the first of them. A fill is shared as flat walls' would be, so each wall of a corner has its own.
    """
    for k in range(start, stop):
        add(flat, c.particle[k], get(c.gradient, k) / (1.0 - c.density_ratio[k]))
        flat[3, c.particle[k]] -= math.log(1.0 - c.density_ratio[k])
    for k in range(start, stop):
        i, whole = c.particle[k], min(amount[c.particle[k]], 0.9)
        if radial or not flat[3, i]:
            put(c.repulsion, k, get(way, i) * (1.0 if radial else 0.0))
            rescale(c, k, 0.0, vector(0.0, 0.0, 0.0))
        elif c.density_ratio[k]:
            share = -math.log(1.0 - whole) / flat[3, i]
            rescale(c, k, share, get(way, i) / (1.0 - whole) - get(flat, i) * share)
            put(flat, i, 0.0)
        else:
            continue
        put(way, i, 0.0)
