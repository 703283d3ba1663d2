"""Soil between the ground and the water (after Krištof et al. 2009). The ground's nodes are its boundary particles."""

import math
from typing import NamedTuple

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    TINY,
    Vector,
    along,
    dot,
    get,
    get_point,
    inline,
    kernel,
    maximum,
    quick_total,
    rough_inverse_sqrt,
    scatter_add,
    spread,
    square_plus,
    vector,
)

from .cells import Water
from .neighbours import Block, gradient_at, list_of
from .walls import Contacts, Walls, wall_velocity

MOST_CONCENTRATION = 0.3  # by volume
DIFFUSION_SCALE = 1.575  # 6 / the sum of |gradient| r² over a lattice, in spacings


class Soil(NamedTuple):
    origin: Floats  # (3,) m
    cell: tuple[float, float]  # m, along x and y
    hardness: Floats  # (rows, columns)
    available: Floats  # (rows, columns) kg, above the bedrock as the frame began
    gained: Floats  # (rows, columns) kg, in this frame
    critical_stress: float  # Pa
    erodibility: float  # kg/(m² s Pa)
    roughness: float
    density: float  # kg/m³
    settling: float  # m/s


@inline
def _exchange(soil: Soil, point: Vector, spacing: float, lifted: float, dropped: float) -> float:
    """Share both (kg) among the nodes under a particle. Returns what the ground gave up."""
    x, y = (along(point, 0) - soil.origin[0]) / soil.cell[0], (along(point, 1) - soil.origin[1]) / soil.cell[1]
    (rows, columns), wide, deep = soil.gained.shape, max(spacing / soil.cell[0], 1.0), max(spacing / soil.cell[1], 1.0)
    weights, taken = 0.0, 0.0
    for sweep in range(2):
        for row in range(max(math.ceil(y - deep), 0), min(math.floor(y + deep) + 1, rows)):
            for column in range(max(math.ceil(x - wide), 0), min(math.floor(x + wide) + 1, columns)):
                weight = max(1.0 - abs(row - y) / deep, 0.0) * max(1.0 - abs(column - x) / wide, 0.0)
                if sweep == 0:
                    weights += weight
                elif weight:
                    loose = max(soil.available[row, column] + soil.gained[row, column], 0.0)
                    change = (
                        min(lifted * weight / (weights * soil.hardness[row, column]), loose)
                        - dropped * weight / weights
                    )
                    soil.gained[row, column] -= change
                    taken += change
    return taken


@kernel
def erode(
    water: Water,
    walls: Walls,
    c: Contacts,
    count: int,
    wall: int,
    soil: Soil,
    down: Floats,
    sediment: Floats,
    dt: float,
) -> None:
    """Lift soil where the bed's shear is above the critical stress, and lay it down where it is below.

    `sediment` (kg) is in the water's order. Each particle of the first layer covers a square of the bed.
    """
    volume, most = water.spacing**3, MOST_CONCENTRATION * soil.density * water.spacing**3
    for k in range(count):
        if c.wall[k] != wall or c.distance[k] >= water.spacing:
            continue
        i, normal = c.particle[k], get(c.normal, k)
        slip = get_point(water.velocity, i) - wall_velocity(water, walls, c, k)
        slip -= normal * dot(slip, normal)
        stress = soil.roughness * dot(slip, slip) / water.mobility[i]
        area = water.spacing * min(4.0 * (water.spacing - c.distance[k]), water.spacing)
        lifted = dropped = 0.0
        if stress > soil.critical_stress:
            lifted = soil.erodibility * (stress - soil.critical_stress) * area * dt * max(1.0 - sediment[i] / most, 0.0)
        else:
            sinking = max(-dot(normal, vector(down[0], down[1], down[2])), 0.0) * soil.settling * area * dt / volume
            dropped = sediment[i] * min(sinking * (1.0 - stress / soil.critical_stress), 1.0)
        if lifted or dropped:
            sediment[i] = max(
                sediment[i] + _exchange(soil, get_point(water.point, i), water.spacing, min(lifted, most), dropped), 0.0
            )


@kernel
def pass_on(
    block: Block, water: Water, sediment: Floats, sinking: Floats, diffusion: float, dt: float, out: Floats
) -> None:
    """Each particle gives to those below it, and a little to all, and never more than it has. One thread at a time."""
    fall, mixing = (
        vector(sinking[0], sinking[1], sinking[2]) * (2.0 * dt),
        DIFFUSION_SCALE * diffusion * dt / water.spacing,
    )
    for i in range(block.start, block.stop):
        if sediment[i] > 0.0:
            shares = spread(0.0)
            for at in list_of(block, i):
                shares += _share(block, at, fall, mixing)
            given = quick_total(shares)
            out[i] += sediment[i] * max(1.0 - given, 0.0)
            for at in list_of(block, i):
                scatter_add(out, block.others, at, _share(block, at, fall, mixing) * (sediment[i] / max(given, 1.0)))


@inline
def _share(block: Block, at: int, fall: Vector, mixing: float) -> Vector:
    gradient = gradient_at(block, at)
    square = square_plus(gradient, TINY)
    return maximum(dot(gradient, fall), 0.0) + square * rough_inverse_sqrt(square) * mixing
