"""Cloth as a wall in the pressure solve.

Cloth is far lighter than the water that it moves, so giving it the pressure after the solve would be unstable. The two
are coupled as in the Robin-Robin scheme (Burman, Durst, Fernandez and Guzman 2022). To the solve, cloth is a wall that
yields to a change of pressure as a layer of water would. Through the step it bears that pressure, and a dashpot
ties it to the particles.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth.ext.checks import Ints
from ecs_cloth.ext.simd import TINY, Particles, along, dot, get, get_point, inline, kernel, norm, put

from .cells import Columns, Water, spacing_of
from .exposure import ramp
from .loads import MOST_AREA
from .mesh_walls import half_space, nearest_new, shadow_of
from .repulsion import RADIUS, mobility_at, move_water, normal_of, push_face, relative_motion
from .sheets import Sheets, closest_on, corners_of
from .walls import Contacts, Walls, add_contact, wall_velocity

MOST_SIDES = 3  # of a particle, that cloth is on
FACING = 0.5, 0.85  # cosines between two normals, over which cloth comes to hide a collider
BACKED = 0.2  # spacings from a collider, within which cloth lies on it
TIE = 4.0  # the dashpot, in a particle's mass a step
YIELD = 1.5  # the solve's, over a layer of water's. In truth it is 1 + 1 / TIE, and less than half that would ring.
EASING = 0.3  # of a gap that is too small, in a step
PASSES = 2
MOST_COVER = 1.3  # what a hollow hides, over what a plane would; more comes only from layers behind the first
BEARING = np.dtype(
    [
        ("particle", np.int64),
        ("face", np.int64),
        ("weights", np.float64, 4),
        ("normal", np.float64, 3),
        ("force", np.float64),  # N, with which the water presses
        ("taken", np.float64),  # N, that the cloth felt in the last substep
        ("share", np.float64),  # 1/(m² s): over the step, and all the area that the particle presses on
        ("lacking", np.float64),  # m of gap; and then m/s, at which that is made good
        ("damping", np.float64),  # kg/s
    ],
    align=True,
)


@inline
def _hidden(water: Water, sheets: Sheets, i: int) -> float:
    """The spline's integral over what the faces hide from a particle."""
    spacing = spacing_of(water, i)
    point, hidden = get_point(water.point, i), 0.0
    for face in sheets.face[sheets.first[i] : sheets.first[i + 1]]:
        a, b, c = corners_of(sheets.position, sheets, face)
        hidden += abs(shadow_of(((a - point) / spacing, (b - point) / spacing, (c - point) / spacing))[0])
    return hidden


@inline
def _looseness(sheets: Sheets, p: Particles, bearing: Any) -> float:
    """From 0 where cloth is pinned to 1."""
    loose = 0.0
    for corner in range(3):
        loose -= bearing.weights[corner + 1] * (not p.pinned[sheets.corners[bearing.face, corner]])
    return loose


@kernel
def cloth_contacts(
    water: Water, sheets: Sheets, p: Particles, near: Ints, wall: int, c: Contacts, bearings: NDArray[Any]
) -> int:
    """For the particles `near` cloth. Each contact has a bearing of the same number. Returns how many."""
    count = 0
    for i in near:
        spacing = spacing_of(water, i)
        point, first, flat, areas = get_point(water.point, i), count, TINY, 0.0
        for _ in range(MOST_SIDES):
            face = nearest_new(sheets, i, point, spacing, c, first, count)
            if face < 0:
                break
            weights, between = closest_on(point, corners_of(sheets.position, sheets, face))
            distance = norm(between)
            if not distance:
                break
            bearing, (u, v, w) = bearings[count], corners_of(p.velocity, sheets, face)
            bearing.particle, bearing.face = i, face
            for axis in range(3):
                bearing.weights[axis + 1], bearing.normal[axis] = weights[axis + 1], along(between, axis) / distance
            # Loose cloth that has come too near is eased off by its dashpot, and does not crowd the particle.
            bearing.lacking = max(RADIUS * spacing - distance, 0.0) * _looseness(sheets, p, bearing)
            count = add_contact(c, count, i, wall, distance + bearing.lacking, between / distance, spacing)
            put(c.drift, count - 1, -(u * weights[1] + v * weights[2] + w * weights[3]))
            flat += half_space(distance / spacing)[0]
        cover = min(_hidden(water, sheets, i) / flat, MOST_COVER) if count > first else 0.0
        for k in range(first, count):
            c.density_ratio[k] = min(c.density_ratio[k] * cover, 0.9)
            put(c.gradient, k, get(c.gradient, k) * cover)
            loose = _looseness(sheets, p, bearings[k])
            area = min(MOST_AREA * norm(get(c.gradient, k)) * spacing, 1.0)  # spacings²
            # Loose cloth is light, and trembles. It is taken to go with the particle that it is tied to.
            put(c.drift, k, get(c.drift, k) + (get_point(water.velocity, i) - get(c.drift, k)) * loose)
            bearings[k].taken = (water.borne[i] - water.pressure[i]) * area * spacing**2
            water.give[i] += YIELD * loose * area * water.mobility[i] / spacing**2
            bearings[k].damping, areas = TIE * area * spacing**3 / water.mobility[i], areas + area
        for k in range(first, count):
            bearings[k].share = 1.0 / (max(areas, 0.2) * spacing**2)
    return count


@kernel
def hide_walls(water: Water, walls: Walls, c: Contacts, start: int, count: int) -> None:
    """Take from the colliders' contacts, those before `start`, what cloth hides of them. They remain as stops.

    Cloth that lies on a collider goes with it, and does not yield.
    """
    for k in range(start):
        i = c.particle[k]
        for own in range(start + np.searchsorted(c.particle[start:count], i), count):
            if c.particle[own] != i:
                break
            behind = (c.distance[k] - c.distance[own]) / spacing_of(water, i)
            facing = ramp(dot(get(c.normal, k), get(c.normal, own)), FACING) * (behind > -BACKED)
            hidden = facing * min(c.density_ratio[own] / (c.density_ratio[k] + TINY), 1.0)
            c.density_ratio[k] *= 1.0 - hidden
            put(c.gradient, k, get(c.gradient, k) * (1.0 - hidden))
            if behind < BACKED:
                water.give[i] *= 1.0 - facing
                put(c.drift, own, get(c.drift, own) + (wall_velocity(water, walls, c, k) - get(c.drift, own)) * facing)


@kernel
def load_bearings(c: Contacts, start: int, bearings: NDArray[Any], dt: float) -> None:
    """With what the solve gave to the contacts from `start` on."""
    for k in range(len(bearings)):
        bearing = bearings[k]
        bearing.force = -dot(get(c.impulse, start + k), get(c.normal, start + k)) / dt
        bearing.taken = max(bearing.force + bearing.taken, min(bearing.force, 0.0))
        bearing.damping, bearing.share = bearing.damping / dt, bearing.share / dt
        bearing.lacking *= EASING / dt


@kernel
def bear(water: Water, store: Columns, sheets: Sheets, p: Particles, bearings: NDArray[Any], dt: float) -> None:
    """For one substep. The dashpots are implicit: Gauss-Seidel finds their forces, starting from the last substep's.

    The particles had all of the pressure's push when the step began, so they feel only what the cloth does not take.
    """
    for bearing in bearings:
        push, mobility = (
            normal_of(bearing) * (dt * dt),
            water.mobility[bearing.particle] / spacing_of(water, bearing.particle) ** 3,
        )
        push_face(p, sheets, bearing.face, bearing.weights, push * bearing.taken, dt)
        move_water(water, store, bearing.particle, push * ((bearing.taken - bearing.force) * mobility), dt)
    for _ in range(PASSES):
        for bearing in bearings:
            normal, mobility = (
                normal_of(bearing),
                water.mobility[bearing.particle] / spacing_of(water, bearing.particle) ** 3,
            )
            opening = dot(relative_motion(water, store, sheets, p, bearing, dt), normal) / dt - bearing.lacking
            both = mobility + mobility_at(p, sheets, bearing.face, bearing.weights)
            change = (bearing.force - bearing.damping * opening - bearing.taken) / (1.0 + bearing.damping * dt * both)
            if bearing.force >= 0.0:  # it does not cling
                change = max(change, -bearing.taken)
            bearing.taken += change
            push_face(p, sheets, bearing.face, bearing.weights, normal * (change * dt * dt), dt)
            move_water(water, store, bearing.particle, normal * (change * dt * dt * mobility), dt)
    for bearing in bearings:
        store.warm_unborne[water.row[bearing.particle]] += (bearing.force - bearing.taken) * dt * bearing.share
