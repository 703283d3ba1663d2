"""What floats on shallow water: the hulls of colliders, which displace it, and particles of cloth, which do not."""

import math
from typing import Any, NamedTuple

from ecs_cloth.ext import ClothArrays, move
from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    TINY,
    Vector,
    add,
    along,
    cross,
    dot,
    get,
    inline,
    kernel,
    maximum,
    minimum,
    norm,
    put,
    vector,
)

from .flow import BORDER, DRY, Grid

# Water under a hull has no room to rise, and would carry pressure at once. Here it has this share of the usual room,
# like Preissmann's slot. What the slot holds is counted from the hull's mean level, so it is empty at rest.
SLOT = 0.25
FORM_DRAG, SKIN_DRAG = 0.8, 0.01  # coefficients: of a face that meets the flow, and of one along it
SETTLING = 0.1  # m/s, added to a speed across the surface; drag that went as its square would never bring it to rest


class Hull(NamedTuple):
    """Small parts of a closed surface."""

    points: Floats  # (3, k) m
    areas: Floats  # (3, k) m², outward
    velocities: Floats  # (3, k) m/s
    pivot: Floats  # (3,) m
    inverse_mass: float  # 1/kg


class Cover(NamedTuple):
    """By cell, from all hulls."""

    displaced: Floats  # m
    share: Floats  # of the cell, that is within a waterline


@inline
def _cell_of(grid: Grid, point: Vector) -> tuple[int, float, float]:
    """The first of the four cells round a point, and its way across them; or -1 off the grid."""
    x = (along(point, 0) - grid.corner[0]) / grid.sides[0] - BORDER
    y = (along(point, 1) - grid.corner[1]) / grid.sides[1] - BORDER
    pitch = grid.strides[1]
    columns, rows = pitch - 2 * BORDER, (grid.stop - grid.start) // pitch
    if not (-0.5 <= x <= columns - 0.5 and -0.5 <= y <= rows - 0.5):
        return -1, 0.0, 0.0
    x, y = min(max(x, 0.0), columns - 1.0), min(max(y, 0.0), rows - 1.0)
    return (int(y) + BORDER) * pitch + int(x) + BORDER, x - int(x), y - int(y)


@inline
def _onto(grid: Grid, point: Vector) -> Vector:
    """The nearest point over the middles of the cells."""
    pitch = grid.strides[1]
    last = vector(pitch - BORDER - 1.0, grid.stop // pitch - 1.0, math.inf)
    corner, sides = vector(grid.corner[0], grid.corner[1], 0.0), vector(grid.sides[0], grid.sides[1], 1.0)
    return minimum(maximum(point, corner + sides * vector(1.0, 1.0, -math.inf) * BORDER), corner + sides * last)


@inline
def _corner(grid: Grid, place: tuple[int, float, float], k: int) -> tuple[int, float]:
    first, x, y = place
    return first + (k & 1) + (k >> 1) * grid.strides[1], (x if k & 1 else 1.0 - x) * (y if k >> 1 else 1.0 - y)


@inline
def _water_at(grid: Grid, place: tuple[int, float, float]) -> tuple[float, Vector]:
    """The level and the velocity, from the cells that are wet. With none the level is minus infinity."""
    level, flow, weights = 0.0, vector(0.0, 0.0, 0.0), 0.0
    for k in range(4 if place[0] >= 0 else 0):
        c, weight = _corner(grid, place, k)
        weight *= grid.depth[c] > DRY * grid.sides[0]
        u, v = (
            grid.velocity[0][c] + grid.velocity[0][c - 1],
            grid.velocity[1][c] + grid.velocity[1][c - grid.strides[1]],
        )
        level, flow, weights = (
            level + weight * grid.level[c],
            flow + vector(u, v, 0.0) * (0.5 * weight),
            weights + weight,
        )
    return (level / weights, flow / weights) if weights else (-math.inf, flow)


@inline
def _push_water(grid: Grid, place: tuple[int, float, float], volume_speed: Vector) -> None:
    """By an impulse over the water's density."""
    for k in range(4):
        c, weight = _corner(grid, place, k)
        for axis in range(2):
            grid.push[axis][c] += along(volume_speed, axis) * weight / (grid.sides[0] * grid.sides[1])


@kernel
def mean_level(grid: Grid, hull: Hull) -> float:
    """Of the water that a hull is over or in. With none, or under the bed, it is minus infinity."""
    summed, areas, is_buried = 0.0, 0.0, True
    for k in range(hull.points.shape[1]):
        place = _cell_of(grid, get(hull.points, k))
        level = _water_at(grid, place)[0]
        if level > -math.inf:
            is_buried &= hull.points[2, k] < grid.bed[place[0]]
            summed, areas = summed + level * norm(get(hull.areas, k)), areas + norm(get(hull.areas, k))
    return -math.inf if is_buried or not areas else summed / areas


@kernel
def displace(grid: Grid, hull: Hull, mean: float, cover: Cover) -> None:
    """Add what it takes up of each cell, at the levels of the last step."""
    for k in range(hull.points.shape[1]):
        place, under = _cell_of(grid, get(hull.points, k)), -hull.areas[2, k] / (grid.sides[0] * grid.sides[1])
        for corner in range(4 if place[0] >= 0 and under else 0):
            c, weight = _corner(grid, place, corner)
            height = max(hull.points[2, k], grid.bed[c])
            sunk = (1.0 - SLOT) * max(grid.level[c] - height, 0.0) + SLOT * max(mean - height, 0.0)
            cover.displaced[c] += under * weight * sunk
            cover.share[c] += under * weight * (grid.level[c] > height)


@kernel
def find_levels(grid: Grid, cover: Cover) -> None:
    """By a step of Newton's, as what a hull displaces depends on the level. The cover is cleared."""
    for c in range(len(grid.level)):
        share = (1.0 - SLOT) * min(max(cover.share[c], 0.0), 1.0)
        level = (grid.bed[c] + grid.depth[c] + cover.displaced[c] - share * grid.level[c]) / (1.0 - share)
        grid.level[c], cover.displaced[c], cover.share[c] = max(level, grid.bed[c] + grid.depth[c]), 0.0, 0.0


@inline
def _drag_on(area: Vector, passing: Vector) -> tuple[Vector, float]:
    """In m⁴/s², for water `passing` at a velocity; and how fast that rises with the speed, in m³/s."""
    size = norm(area) + TINY
    meeting, speed = max(-dot(passing, area) / size, 0.0), norm(passing)
    form, skin = 0.5 * FORM_DRAG * (meeting + SETTLING * abs(along(area, 2)) / size), 0.5 * SKIN_DRAG * speed
    return passing * (skin * size) - area * (form * meeting), (form + skin) * size


@kernel
def load_hull(grid: Grid, hull: Hull, density: float, gravity: float, dt: float, out: Floats) -> None:
    """Set `out` (3, 2) to the impulse and the twist of buoyancy and drag. The water gets the drag back."""
    pivot, damping = vector(hull.pivot[0], hull.pivot[1], hull.pivot[2]), 0.0
    out[:] = 0.0
    for sweep in range(2):
        ease = dt / (1.0 + 4.0 * density * damping * dt * hull.inverse_mass)  # or drag would throw a light body back
        for k in range(hull.points.shape[1]):
            point, area = get(hull.points, k), get(hull.areas, k)
            place, head = _cell_of(grid, point), 0.0
            if place[0] < 0:  # beyond an edge it has no lift, but its sides must stay in balance
                place, area = _cell_of(grid, _onto(grid, point)), area * vector(1.0, 1.0, 0.0)
            for corner in range(4 if place[0] >= 0 else 0):
                c, weight = _corner(grid, place, corner)
                if grid.level[c] > grid.bed[c]:
                    head += weight * max(grid.level[c] - max(along(point, 2), grid.bed[c]), 0.0)
            if head:
                drag, rise = _drag_on(area, _water_at(grid, place)[1] - get(hull.velocities, k))
                damping += rise
                if sweep:
                    impulse = (drag * ease - area * (head * gravity * dt)) * density
                    add(out, 0, impulse)
                    add(out, 1, cross(point - pivot, impulse))
                    _push_water(grid, place, drag * -ease)


class Floaters(NamedTuple):
    """What water does to each particle of a cloth, a rope or a soft solid."""

    volume: Floats  # (n,) m³
    height: Floats  # (n,) m, over which it goes under
    area: Floats  # (n,) m²
    normal: Floats  # (3, n); or zero, where it meets the flow whichever way that goes
    owed: Floats  # (3, n) m⁴/s: impulses over the density, that the water has yet to be given


@inline
def buoy(cycle: Any, cloth: ClothArrays, parts: Floaters, grid: Grid, density: float, gravity: float) -> None:
    """Both forces are implicit, as cloth is far lighter than the water that it moves."""
    dt = cycle.dt
    for i in range(len(parts.volume)):
        point = get(cloth.position, i)
        level, flow = _water_at(grid, _cell_of(grid, point))
        sunk, mobility = (level - along(point, 2)) / parts.height[i] + 0.5, cloth.inverse_mass[i] * density
        if not (sunk > 0.0 and parts.volume[i]):
            continue
        passing, normal = flow - (point - get(cloth.previous, i)) / dt, get(parts.normal, i)
        across = normal * dot(passing, normal) if dot(normal, normal) else passing
        form = 0.5 * FORM_DRAG * (norm(across) + SETTLING) * parts.area[i] * dt
        skin = 0.5 * SKIN_DRAG * norm(passing) * parts.area[i] * dt * (1.0 + (sunk > 1.0))
        drag = across * (form / (1.0 + form * mobility)) + (passing - across) * (skin / (1.0 + skin * mobility))
        # Lift works against the drag too.
        upright = 1.0 - along(normal, 0) ** 2 - along(normal, 1) ** 2
        spring, slowing = gravity * parts.volume[i] * dt, 1.0 + form * mobility * upright
        sunk -= along(drag, 2) * mobility * dt / parts.height[i]
        lift = spring * min(max(sunk, 0.0) / (slowing + spring * mobility * dt / parts.height[i]), 1.0 / slowing)
        move(cloth, i, (drag + vector(0.0, 0.0, lift)) * (density * dt), dt)
        add(parts.owed, i, -drag)


@kernel
def pay_water(grid: Grid, positions: Floats, owed: Floats) -> None:
    for i in range(owed.shape[1]):
        place = _cell_of(grid, get(positions, i))
        if place[0] >= 0:
            _push_water(grid, place, get(owed, i))
        put(owed, i, 0.0)
