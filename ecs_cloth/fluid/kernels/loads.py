"""What a smooth pressure does to walls: each contact bears it on its share of the wall's true area."""

import math

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import TINY, add, dot, get, get_point, inline, kernel, norm, put, put_point, vector

from .cells import Cells, Span, Water, cell_of, nearest_image, spacing_of
from .exposure import ramp
from .neighbours import list_ranges
from .walls import Contacts, Walls, gap_of, give

PLANE_SUM = 0.7 * math.pi  # of `_spline` over a plane
MOST_AREA = (
    2.5  # of a contact with cloth, over what its gradient says; the dashpot between them must be able to bear it
)
CLOSED = 0.4, 0.25  # a wall's net wetted area over the whole, below which water is all round it


@inline
def _spline(q: float) -> float:
    far, near = max(2.0 - q, 0.0), max(1.0 - q, 0.0)
    return 0.25 * far * far * far - near * near * near


@inline
def _claim(water: Water, c: Contacts, k: int) -> float:
    """How much a contact counts. One that is only a stop has no gradient."""
    spacing = spacing_of(water, c.particle[k])
    near = max(1.0 - gap_of(c, k, spacing) / spacing, 0.0)
    return float((near * spacing / water.spacing) ** 2 * (norm(get(c.gradient, k)) > 0.0))


@kernel
def find_feet(water: Water, c: Contacts, count: int, claims: Floats, feet: Floats, chosen: Ints) -> int:
    """Where on their walls the contacts are that count. Returns how many."""
    found = 0
    for k in range(count):
        claims[k] = _claim(water, c, k)
        if claims[k]:
            put(feet, found, get_point(water.point, c.particle[k]) - get(c.normal, k) * c.distance[k])
            chosen[found], found = k, found + 1
    return found


@kernel
def reach_walls(
    water: Water, c: Contacts, count: int, pressure: Floats, gravity: Floats, least: float, out: Floats, slopes: Floats
) -> None:
    """Carry the pressure on to each contact's wall, as at rest; and add that rise to its particle's `slopes`."""
    for k in range(count):
        i = c.particle[k]
        depth = -dot(get(c.normal, k), vector(gravity[0], gravity[1], gravity[2])) * gap_of(c, k, spacing_of(water, i))
        # Where there is no smooth pressure, as in the crust, the water's weight is borne by other means.
        share = min(abs(pressure[i]) * water.mobility[i] / (abs(depth) + TINY), 1.0) if least == 0.0 else 1.0
        out[k] = max(pressure[i] + share * depth / water.mobility[i], least)
        rise = get(c.gradient, k) * ((out[k] - pressure[i]) * water.mobility[i])
        put_point(slopes, i, get_point(slopes, i) + rise)


@kernel
def share_walls(
    part: tuple[Span, Ints],
    water: Water,
    c: Contacts,
    cells: Cells,
    claims: Floats,
    feet: Floats,
    chosen: Ints,
    cloth: int,
    open_share: Floats,
    pressure: Floats,
    areas: Floats,
    net: Floats,
) -> None:
    """For the `chosen` contacts, whose `feet` are sorted by `cells`: the area of each (3, n), in m² towards its wall.

    A particle's own sum over a wall is a few percent off, by how they are packed, which deep down would outweigh a
    body's buoyancy. Shepard's weights sum to one. `net` is the `pressure`, less what is on both sides of `cloth`.
    """
    (start, stop), ranges, cell, runs = part[0], part[1], -1, 0
    for own in range(start, stop):
        k, foot = chosen[own], get(feet, own)
        if cell != cell_of(cells, foot):
            cell, runs = cell_of(cells, foot), list_ranges(cells, foot, ranges)
        front = behind = beyond = 0.0
        for run in range(runs):
            for other in range(ranges[run, 0], ranges[run, 1]):
                span = nearest_image(cells, get(feet, other) - foot)
                e, finer = chosen[other], 1.0
                if len(water.scale):
                    finer = 4.0 / (water.scale[c.particle[k]] + water.scale[c.particle[e]]) ** 2
                square = dot(span, span) * (finer / water.spacing**2)
                if square < 4.0 and c.wall[e] == c.wall[k]:
                    facing, below = dot(get(c.normal, e), get(c.normal, k)), -dot(span, get(c.normal, k))
                    weight = _spline(math.sqrt(square))
                    weight += 2.0 * _spline(math.sqrt(square + 1.0)) if water.flat_axis >= 0 else 0.0
                    weight *= claims[e] * finer
                    if facing > 0.1 or (facing > -0.5 and below > -0.1 * water.spacing):  # round an edge too
                        front += weight
                    elif facing < -0.5 and c.wall[k] == cloth and below > -0.25 * water.spacing:
                        behind, beyond = behind + weight, beyond + weight * pressure[e]
        i = c.particle[k]
        corner = open_share[i] / (1.0 - c.density_ratio[k])  # a wall beside this one hides some of its feet
        area = get(c.normal, k) * (-claims[k] * corner * PLANE_SUM / front * water.spacing**2)
        if c.wall[k] == cloth:
            area *= min(MOST_AREA * norm(get(c.gradient, k)) * spacing_of(water, i) ** 3 / norm(area), 1.0)
        put(areas, k, area + (get(c.gradient, k) * spacing_of(water, i) ** 3 - area) * water.exposure[i])
        if behind:
            net[k] -= min(2.0 * behind / front, 1.0) * 0.5 * (pressure[k] + beyond / behind)


@kernel
def sum_areas(water: Water, c: Contacts, count: int, areas: Floats, pressure: Floats, sums: Floats) -> None:
    """`sums` (5, walls) gets each one's net wetted area, its whole wetted area, and its least pressure."""
    sums[:4], sums[4] = 0.0, math.inf
    for k in range(count):
        area = norm(get(areas, k))
        if area and water.volume[c.particle[k]]:
            add(sums, c.wall[k], get(areas, k))
            sums[3, c.wall[k]], sums[4, c.wall[k]] = sums[3, c.wall[k]] + area, min(sums[4, c.wall[k]], pressure[k])


@kernel
def load_walls(
    water: Water, walls: Walls, c: Contacts, count: int, areas: Floats, pressure: Floats, dt: float, sums: Floats
) -> None:
    """Give the walls the impulse of each contact's `pressure`.

    A solid that water surrounds feels nothing from even pressure. So its least pressure is taken off, and with it what
    the areas fail to cancel.
    """
    for k in range(count):
        if norm(get(areas, k)) and sums[3, c.wall[k]]:
            wall = c.wall[k]
            closed = ramp(norm(get(sums, wall)) / sums[3, wall], CLOSED) * (wall < len(walls.grip) - 1)
            give(water, walls, c, k, get(areas, k) * ((pressure[k] - closed * sums[4, wall]) * dt))
