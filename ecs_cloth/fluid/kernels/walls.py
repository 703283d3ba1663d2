"""Water against colliders."""

import math
from typing import NamedTuple

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import (
    TINY,
    Vector,
    absolute,
    add,
    along,
    cross,
    dot,
    get,
    get_point,
    inline,
    kernel,
    maximum,
    norm,
    put,
    put_point,
    vector,
)

from .cells import Water, spacing_of
from .smoothing import wall_drag, wall_fill
from .tensors import rolled

PLANE, ROUND, BOX, GROUND = range(4)
CLEARANCE = 0.3  # spacings; no particle goes nearer to a wall
GAP = 1.2, 1.7  # spacings from a wall, within which what is missing is the wall; and beyond which it is not
BURIED = 3.0  # spacings; a particle deeper than this under a heightfield came in from the side


class Solid(NamedTuple):
    kind: int
    vectors: Floats  # (3, 5): a point and a normal; two ends; a centre, half sides and axes; or an origin and a size
    radius: float
    heights: Floats  # (rows, columns) of a heightfield


class Walls(NamedTuple):
    """An entry for each collider, then for each `Inflow`, and last one for all cloth."""

    pivot: Floats  # (3, k) m
    velocity: Floats  # (3, k) m/s
    spin: Floats  # (3, k) rad/s
    grip: Floats  # (k,) 1 - slip
    inverse_mass: Floats  # (k,) 1/kg; 0 unless it is a rigid body
    inverse_inertia: Floats  # (3, 3, k)
    impulse: Floats  # (3, k) N s, received in this step
    twist: Floats  # (3, k) N m s


class Contacts(NamedTuple):
    """A particle near a wall."""

    particle: Ints
    wall: Ints
    distance: Floats  # m
    density_ratio: Floats
    normal: Floats  # (3, n)
    gradient: Floats  # (3, n) 1/m
    drift: Floats  # (3, n) m/s, of a mesh there
    repulsion: Floats  # (3, n) 1/m: an acceleration, over the square of the speed that the step allows
    impulse: Floats  # (3, n) N s, that the wall has received through it


@inline
def _ground(solid: Solid, point: Vector, spacing: float) -> tuple[float, Vector]:
    own, h = point - get(solid.vectors, 0), solid.heights
    wide, deep = solid.vectors[0, 1] / (h.shape[1] - 1), solid.vectors[1, 1] / (h.shape[0] - 1)
    x, y = along(own, 0) / wide, along(own, 1) / deep
    if not (0.0 <= x <= h.shape[1] - 1 and 0.0 <= y <= h.shape[0] - 1):
        return math.inf, own
    column, row = min(int(x), h.shape[1] - 2), min(int(y), h.shape[0] - 2)
    s, t = x - column, y - row
    a, b, c, d = h[row, column], h[row, column + 1], h[row + 1, column], h[row + 1, column + 1]
    up = vector(-((b - a) * (1 - t) + (d - c) * t) / wide, -((c - a) * (1 - s) + (d - b) * s) / deep, 1.0)
    distance = (along(own, 2) - (a + (b - a) * s) * (1 - t) - (c + (d - c) * s) * t) / norm(up)
    return distance if distance > -BURIED * spacing else math.inf, up / norm(up)


@inline
def _box(solid: Solid, point: Vector) -> tuple[float, Vector]:
    v, arm = solid.vectors, point - get(solid.vectors, 0)
    own = vector(dot(arm, get(v, 2)), dot(arm, get(v, 3)), dot(arm, get(v, 4)))
    beyond = absolute(own) - get(v, 1)
    outside, normal, deepest = (
        norm(maximum(beyond, 0.0)),
        arm * 0.0,
        max(along(beyond, 0), along(beyond, 1), along(beyond, 2)),
    )
    for axis in range(3):
        share = max(along(beyond, axis), 0.0) if outside else 1.0 * (along(beyond, axis) == deepest)
        normal += get(v, 2 + axis) * math.copysign(share, along(own, axis))
    return outside or deepest, normal / norm(normal)


@inline
def distance_to(solid: Solid, point: Vector, spacing: float) -> tuple[float, Vector]:
    a, b = get(solid.vectors, 0), get(solid.vectors, 1)
    if solid.kind == PLANE:
        return dot(point - a, b), b
    if solid.kind == BOX:
        return _box(solid, point)
    if solid.kind == GROUND:
        return _ground(solid, point, spacing)
    outward = point - a - (b - a) * min(max(dot(point - a, b - a) / (dot(b - a, b - a) + TINY), 0.0), 1.0)
    length = norm(outward)
    return length - solid.radius, outward / length if length else vector(0.0, 0.0, 1.0)


@inline
def add_contact(c: Contacts, count: int, i: int, wall: int, distance: float, normal: Vector, spacing: float) -> int:
    c.particle[count], c.wall[count], c.distance[count] = i, wall, distance
    c.density_ratio[count], change = wall_fill(distance / spacing)
    put(c.normal, count, normal)
    put(c.drift, count, 0.0)
    put(c.repulsion, count, 0.0)
    put(c.impulse, count, 0.0)
    put(c.gradient, count, normal * (change / spacing))
    return count + 1


@inline
def rescale(c: Contacts, k: int, share: float, more: Vector) -> None:
    """Multiply a contact's -log(1 - fill), in which walls add, by `share`; and add `more` to that one's gradient."""
    slope = get(c.gradient, k) * (share / (1.0 - c.density_ratio[k])) + more
    c.density_ratio[k] = min(1.0 - (1.0 - c.density_ratio[k]) ** share, 0.9)
    put(c.gradient, k, slope * (1.0 - c.density_ratio[k]))


@kernel
def find_contacts(water: Water, solid: Solid, wall: int, reach: float, c: Contacts, count: int) -> int:
    for i in range(water.size):
        distance, normal = distance_to(solid, get_point(water.point, i), spacing_of(water, i))
        if distance < reach:
            count = add_contact(c, count, i, wall, distance, normal, spacing_of(water, i))
    return count


@kernel
def take_contacts(
    water: Water, distances: Floats, normals: Floats, wall: int, reach: float, c: Contacts, count: int
) -> int:
    """From distances that a user's shape gave."""
    for i in range(water.size):
        if distances[i] < reach:
            count = add_contact(c, count, i, wall, distances[i], get(normals, i), spacing_of(water, i))
    return count


@inline
def _arm(water: Water, walls: Walls, c: Contacts, k: int) -> Vector:
    """From the wall's pivot to where it meets the particle."""
    return get_point(water.point, c.particle[k]) - get(c.normal, k) * c.distance[k] - get(walls.pivot, c.wall[k])


@inline
def wall_velocity(water: Water, walls: Walls, c: Contacts, k: int) -> Vector:
    return (
        get(c.drift, k) + get(walls.velocity, c.wall[k]) + cross(get(walls.spin, c.wall[k]), _arm(water, walls, c, k))
    )


@inline
def give(water: Water, walls: Walls, c: Contacts, k: int, impulse: Vector) -> None:
    add(c.impulse, k, impulse)
    _move(water, walls, c, k, impulse)


@inline
def _move(water: Water, walls: Walls, c: Contacts, k: int, impulse: Vector) -> None:
    own = impulse * (1.0 * (water.volume[c.particle[k]] > 0.0))  # a ghost's is given by its own rank
    add(walls.impulse, c.wall[k], own)
    add(walls.twist, c.wall[k], cross(_arm(water, walls, c, k), own))


@inline
def _turned(walls: Walls, wall: int, twist: Vector) -> Vector:
    rows = walls.inverse_inertia
    return vector(dot(get(rows[0], wall), twist), dot(get(rows[1], wall), twist), dot(get(rows[2], wall), twist))


@inline
def gap_of(c: Contacts, k: int, spacing: float) -> float:
    """In m, but for a particle that has been pressed too near."""
    return float(max(c.distance[k], CLEARANCE * spacing))


@inline
def lacking_area(water: Water, c: Contacts, k: int) -> float:
    """In 1/m: what a covered particle lacks of neighbours on a wall's side, beyond what the contact stands for.

    That is wall too. A contact's gradient fades within a spacing, and water that drew so far off would be free of it.
    """
    i, normal = c.particle[k], get(c.normal, k)
    near = min(max((GAP[1] - c.distance[k] / spacing_of(water, i)) / (GAP[1] - GAP[0]), 0.0), 1.0)
    lacking = max(2.0 * dot(get_point(water.closure, i), normal), dot(get(c.gradient, k), normal))
    return float((1.0 - water.exposure[i]) * near * lacking)


@kernel
def add_walls(water: Water, walls: Walls, c: Contacts, count: int, open_share: Floats, crowd: Floats) -> None:
    """Add the walls to each particle's sums.

    Where walls meet, each fills its share of what the others leave open. `crowd` gets each one's summed gradients.
    """
    open_share[: water.size], crowd[:] = 1.0, 0.0
    for k in range(count):
        open_share[c.particle[k]] *= 1.0 - c.density_ratio[k]
    for k in range(count):
        i = c.particle[k]
        put(c.gradient, k, get(c.gradient, k) * (open_share[i] / (1.0 - c.density_ratio[k])))
        put_point(water.gradient, i, get_point(water.gradient, i) + get(c.gradient, k) * 0.5)
        crowd[c.wall[k]] += norm(get(c.gradient, k)) * water.volume[i]
        reach = get(c.gradient, k) * (gap_of(c, k, spacing_of(water, i)) / (norm(get(c.gradient, k)) + TINY))
        add(water.straight, i, get(c.gradient, k) * reach)
        add(water.crossed, i, get(c.gradient, k) * rolled(reach))
    # Half of a wall's gradient is its image's own motion; the rest balances the neighbours'.
    for i in range(water.size):
        put_point(water.closure, i, get_point(water.gradient, i))


@kernel
def stiffen(water: Water, walls: Walls, c: Contacts, count: int, open_share: Floats, crowd: Floats) -> None:
    """The rest of `add_walls`, once `crowd` is whole."""
    for k in range(count):
        wall = c.wall[k]
        put_point(water.gradient, c.particle[k], get_point(water.gradient, c.particle[k]) + get(c.gradient, k) * 0.5)
        if walls.inverse_mass[wall]:  # all its contacts may push at once, and each feels the others
            lever = cross(_arm(water, walls, c, k), get(c.normal, k))
            mobility = (walls.inverse_mass[wall] + dot(lever, _turned(walls, wall, lever))) * water.spacing**3
            water.stiffness[c.particle[k]] += 0.5 * norm(get(c.gradient, k)) * crowd[wall] * mobility
    for i in range(water.size):
        water.density_ratio[i] += 1.0 - open_share[i]
        gradient = get_point(water.gradient, i)
        water.stiffness[i] += water.give[i] + water.mobility[i] * dot(gradient, gradient)


@kernel
def press(water: Water, walls: Walls, c: Contacts, count: int, pressure: Floats, dt: float) -> None:
    """Give the walls the impulse of these pressures."""
    for k in range(count):
        give(
            water,
            walls,
            c,
            k,
            get(c.gradient, k) * (pressure[c.particle[k]] * dt * spacing_of(water, c.particle[k]) ** 3),
        )


@kernel
def sway(water: Water, bodies: Walls, c: Contacts, count: int, pressure: Floats, dt: float) -> None:
    """As `press`, but on trial: for a copy of the walls, and only where they are rigid bodies."""
    for k in range(count):
        if bodies.inverse_mass[c.wall[k]]:
            _move(
                water,
                bodies,
                c,
                k,
                get(c.gradient, k) * (pressure[c.particle[k]] * dt * spacing_of(water, c.particle[k]) ** 3),
            )


@kernel
def close_in(water: Water, walls: Walls, c: Contacts, count: int, drifting: bool) -> None:
    """Work out `closing`, with rigid bodies moved by what they have received. Meshes and cloth may be left still."""
    for k in range(count):
        water.closing[c.particle[k]] = 0.0
    for k in range(count):
        wall, velocity = c.wall[k], wall_velocity(water, walls, c, k)
        if not drifting:
            velocity -= get(c.drift, k)
        if walls.inverse_mass[wall]:
            velocity += get(walls.impulse, wall) * walls.inverse_mass[wall]
            velocity += cross(_turned(walls, wall, get(walls.twist, wall)), _arm(water, walls, c, k))
        water.closing[c.particle[k]] -= dot(get(c.gradient, k), velocity)


@kernel
def add_wall_viscosity(water: Water, walls: Walls, c: Contacts, count: int, dt: float) -> None:
    """Add the acceleration of friction, and of walls that repel."""
    for k in range(count):
        i, normal = c.particle[k], get(c.normal, k)
        spacing = spacing_of(water, i)
        if dot(get(c.repulsion, k), get(c.repulsion, k)):
            pushed = get(c.repulsion, k) * (0.4 * spacing / dt) ** 2
            put_point(water.acceleration, i, get_point(water.acceleration, i) + pushed)
            give(water, walls, c, k, pushed * (-dt * spacing**3 / water.mobility[i]))
        if walls.grip[c.wall[k]]:
            slip = get_point(water.velocity, i) - wall_velocity(water, walls, c, k)
            area = lacking_area(water, c, k) / gap_of(c, k, spacing)
            drag = max(wall_drag(c.distance[k] / spacing) / spacing**2 + area, 0.0)
            rate = walls.grip[c.wall[k]] * water.viscosity[i] * drag
            braking = (slip - normal * dot(slip, normal) * water.exposure[i]) * min(rate, 0.5 / dt)
            put_point(water.acceleration, i, get_point(water.acceleration, i) - braking)
            give(water, walls, c, k, braking * (dt * spacing**3 / water.mobility[i]))


@kernel
def keep_out(water: Water, walls: Walls, c: Contacts, count: int, dt: float) -> None:
    """Stop what pressure does not, such as a lone drop. One that is too near already is lifted, and not flung."""
    for sweep in range(3):
        for k in range(count):
            if c.wall[k] == len(walls.grip) - 1:  # cloth has its own stop
                continue
            spacing = spacing_of(water, c.particle[k])
            i, normal, room = c.particle[k], get(c.normal, k), c.distance[k] - CLEARANCE * spacing
            if sweep == 0 and room < 0.0:
                put_point(water.point, i, get_point(water.point, i) - normal * room)
            too_fast = (
                -dot(get_point(water.velocity, i) - wall_velocity(water, walls, c, k), normal) - max(room, 0.0) / dt
            )
            if too_fast > 0.0:
                mass = spacing**3 / water.mobility[i]
                put_point(water.velocity, i, get_point(water.velocity, i) + normal * too_fast)
                give(water, walls, c, k, normal * (-too_fast * mass / (1.0 + mass * walls.inverse_mass[c.wall[k]])))
