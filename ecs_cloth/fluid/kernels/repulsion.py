"""Water against the faces of cloth (after Huber, Eberhardt and Weiskopf 2015).

A particle is a hundred times heavier than the cloth under it, so the two cannot be solved in turn at the
water's pace. They meet in every one of the cloth's cycles, through a damped spring that both feel at once.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ecs_cloth.ext.checks import Ints
from ecs_cloth.ext.simd import (
    WIDTH,
    Particles,
    Vector,
    add,
    along,
    dot,
    first_lanes,
    frame_kernel,
    get,
    inline,
    kernel,
    largest,
    load,
    maximum,
    norm,
    spread,
    vector,
    where,
)

from .cells import Columns, Water, spacing_of
from .sheets import Sheets, closest_on, corners_of
from .smoothing import wall_drag

RADIUS = 0.5  # spacings that a particle keeps from cloth
COVERED_RADIUS = 0.35  # the same under the surface, where the pressure solve keeps it off
LAST_STAND = 0.25  # of that; the spring's place is then taken by a hard stop
SPRING_SPEED = 10.0  # m/s: the spring's frequency times the spacing. A metre of water presses it in by a fifth.
TOUCH = np.dtype(
    [
        ("particle", np.int64),
        ("face", np.int64),
        ("weights", np.float64, 4),
        ("normal", np.float64, 3),
        ("gap", np.float64),  # m, as the substep began
        ("radius", np.float64),  # m
        ("turn", np.float64),  # rad: the spring's frequency times the substep
        ("grips", np.bool_),  # whether it is the one through which the particle feels friction
    ],
    align=True,
)


@frame_kernel
def fastest(p: Particles, count: int) -> float:
    """The longest way that a cloth's particle has gone in this substep."""
    most = spread(0.0)
    for row in range(0, count, WIDTH):
        moved = load(p.position, row) - load(p.previous, row)
        most = maximum(most, where(first_lanes(count - row), dot(moved, moved), 0.0))
    return math.sqrt(largest(most))


@inline
def _motion(p: Particles, sheets: Sheets, face: int, weights: Any, moved: Vector) -> Vector:
    """Of a particle that has `moved`, relative to a point of a face."""
    for k in range(3):
        row = sheets.corners[face, k]
        moved += (get(p.position, row) - get(p.previous, row)) * weights[k + 1]
    return moved


@inline
def mobility_at(p: Particles, sheets: Sheets, face: int, weights: Any) -> float:
    mobility = 0.0
    for k in range(3):
        mobility += weights[k + 1] ** 2 * p.inverse_mass[sheets.corners[face, k]]
    return mobility


@inline
def push_face(p: Particles, sheets: Sheets, face: int, weights: Any, push: Vector, dt: float) -> None:
    """`push` is the force on the water, times the step squared."""
    for k in range(3):
        row = sheets.corners[face, k]
        add(p.position, row, push * (weights[k + 1] * p.inverse_mass[row]))
        add(sheets.impulse, row, push * (weights[k + 1] / dt))
        if p.pinned[row]:
            add(p.pull, row, push * (weights[k + 1] / dt))


@inline
def normal_of(touch: Any) -> Vector:
    return vector(touch.normal[0], touch.normal[1], touch.normal[2])


@inline
def relative_motion(water: Water, store: Columns, sheets: Sheets, p: Particles, touch: Any, dt: float) -> Vector:
    return _motion(p, sheets, touch.face, touch.weights, get(store.velocity, water.row[touch.particle]) * dt)


@inline
def move_water(water: Water, store: Columns, i: int, shift: Vector, dt: float) -> None:
    add(store.position, water.row[i], shift)
    add(store.velocity, water.row[i], shift * (1.0 / dt))


@inline
def _push(water: Water, store: Columns, sheets: Sheets, p: Particles, touch: Any, push: Vector, dt: float) -> None:
    push_face(p, sheets, touch.face, touch.weights, push, dt)
    move_water(
        water,
        store,
        touch.particle,
        push * (water.mobility[touch.particle] / spacing_of(water, touch.particle) ** 3),
        dt,
    )


@inline
def _find(
    water: Water,
    store: Columns,
    sheets: Sheets,
    p: Particles,
    near: Ints,
    odometer: float,
    step: float,
    dt: float,
    touches: NDArray[Any],
) -> int:
    count = 0
    for i in near:
        spacing = spacing_of(water, i)
        radius = RADIUS * spacing
        start, best = get(store.position, water.row[i]) - get(store.velocity, water.row[i]) * dt, -1
        for pair in range(sheets.first[i], sheets.first[i + 1]):
            face = sheets.face[pair]
            reach = max(radius + step, 1.5 * radius * (sheets.grip[face] > 0.0))
            if sheets.due[pair] - odometer > reach:
                continue
            weights, between = closest_on(start, corners_of(p.previous, sheets, face))
            gap = norm(between)
            sheets.due[pair] = odometer + gap
            if 0.0 < gap < reach:
                touch = touches[count]
                touch.particle, touch.face, touch.gap, touch.grips = i, face, gap, False
                for axis in range(3):
                    touch.weights[axis + 1], touch.normal[axis] = weights[axis + 1], along(between, axis) / gap
                touch.radius = (COVERED_RADIUS + (RADIUS - COVERED_RADIUS) * water.exposure[i]) * spacing
                # It stiffens as it is pressed in.
                touch.turn = SPRING_SPEED / spacing * dt * max(radius / max(gap, LAST_STAND * radius), 1.0)
                best, count = count if best < 0 or gap < touches[best].gap else best, count + 1
        if best >= 0:
            touches[best].grips = sheets.grip[touches[best].face] > 0.0
    return count


@kernel
def repel(
    water: Water,
    store: Columns,
    sheets: Sheets,
    p: Particles,
    near: Ints,
    odometer: float,
    step: float,
    dt: float,
    touches: NDArray[Any],
) -> None:
    """For one substep, in which nothing has gone further than `step`. Both sides' motions are swept.

    Each spring is implicit. An explicit one would throw the light cloth far past its particle.
    """
    count = _find(water, store, sheets, p, near, odometer, step, dt, touches)
    pressed = False
    for touch in touches[:count]:
        mass, normal, turn = (
            spacing_of(water, touch.particle) ** 3 / water.mobility[touch.particle],
            normal_of(touch),
            touch.turn,
        )
        opening = dot(relative_motion(water, store, sheets, p, touch, dt), normal)
        pressed |= touch.gap + opening < 2.0 * LAST_STAND * RADIUS * spacing_of(water, touch.particle)
        depth = touch.radius - touch.gap - opening
        wanted = mass * turn * (turn * depth + 2.0 * min(-opening, max(depth, 0.0)))
        if wanted > 0.0:
            give = 1.0 + (1.0 + mass * mobility_at(p, sheets, touch.face, touch.weights)) * turn * (turn + 2.0)
            _push(water, store, sheets, p, touch, normal * (wanted / give), dt)
    for touch in touches[:count]:
        if touch.grips:
            _add_friction(water, store, sheets, p, touch, dt)
    if pressed:
        _stop_short(water, store, sheets, p, touches[:count], dt)


@inline
def _add_friction(water: Water, store: Columns, sheets: Sheets, p: Particles, touch: Any, dt: float) -> None:
    spacing = spacing_of(water, touch.particle)
    mass, normal = spacing**3 / water.mobility[touch.particle], normal_of(touch)
    slide, drag = relative_motion(water, store, sheets, p, touch, dt), wall_drag(touch.gap / spacing)
    rate = sheets.grip[touch.face] * water.viscosity[touch.particle] * drag * dt / spacing**2
    share = mass * rate / (1.0 + rate * (1.0 + mass * mobility_at(p, sheets, touch.face, touch.weights)))
    _push(water, store, sheets, p, touch, (normal * dot(slide, normal) - slide) * share, dt)


@inline
def _stop_short(water: Water, store: Columns, sheets: Sheets, p: Particles, touches: NDArray[Any], dt: float) -> None:
    """With the cloth where it will stay, keep each particle on the side of each face that it began on."""
    for _ in range(8):
        settled = True
        for touch in touches:
            least = LAST_STAND * RADIUS * spacing_of(water, touch.particle)
            lacking = min(least - touch.gap, 0.0) - dot(
                relative_motion(water, store, sheets, p, touch, dt), normal_of(touch)
            )
            if lacking > 1e-3 * min(touch.gap, least):
                move_water(water, store, touch.particle, normal_of(touch) * lacking, dt)
                settled = False
        if settled:
            break
