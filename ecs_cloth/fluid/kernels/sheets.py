"""Water against the faces of cloth (after Huber, Eberhardt and Weiskopf 2015).

A particle is a hundred times heavier than the cloth under it, so the two cannot be solved in turn at the
water's pace. They meet in every one of the cloth's cycles, through a damped spring that both feel at once.
"""

import math
from typing import NamedTuple

from ...checks import Floats, Ints
from ...kernels.closest import Weights, point_to_triangle
from ...kernels.jit import frame_kernel, inline, kernel
from ...kernels.lane_types import WIDTH
from ...kernels.lanes import (
    TINY,
    Vector,
    absolute,
    bits,
    cross,
    dot,
    first_lanes,
    largest,
    maximum,
    minimum,
    norm,
    spread,
    where,
)
from ...kernels.memory import add, gather_points, get, get_point, load, put
from ...kernels.rows import Particles
from .cells import Cells, Columns, Water, cell_along
from .smoothing import REACH, wall_drag

RADIUS = 0.5  # spacings that a particle keeps from cloth
LAST_STAND = 0.25  # of that; the spring's place is then taken by a hard stop
SPRING_SPEED = 10.0  # m/s: the spring's frequency times the spacing. A metre of water presses it in by a fifth.


class Sheets(NamedTuple):
    """The faces that are whole, and those of them within reach of each particle."""

    position: Floats  # (3, n) m, of the cloths' particles
    corners: Ints  # (f, 3) rows of that
    grip: Floats  # (f,) 1 - slip
    first: Ints  # (particles + 2,) where each particle's faces start
    face: Ints  # (pairs,)
    due: Floats  # (pairs,) m; the pair cannot touch until the odometer reads this


@inline
def _corners(points: Floats, sheets: Sheets, face: int) -> tuple[Vector, Vector, Vector]:
    return (
        get(points, sheets.corners[face, 0]),
        get(points, sheets.corners[face, 1]),
        get(points, sheets.corners[face, 2]),
    )


@inline
def _closest(point: Vector, corners: tuple[Vector, Vector, Vector]) -> tuple[Weights, Vector]:
    a, b, c = corners
    w = point_to_triangle(point, a, b, c)
    return w, (a - point) * w[1] + (b - point) * w[2] + (c - point) * w[3]


@kernel
def find_near(
    position: Floats, cells: Cells, sheets: Sheets, bounds: Floats, reach: float, pairs: Ints, gaps: Floats
) -> int:
    """List (particle, face) in `pairs`, for positions within `bounds` (3, 2). Returns how many; they may not fit."""
    count = 0
    for face in range(len(sheets.corners)):
        a, b, c = corners = _corners(sheets.position, sheets, face)
        low = maximum(minimum(minimum(a, b), c) - reach, get(bounds, 0))
        high = minimum(maximum(maximum(a, b), c) + reach, get(bounds, 1))
        if norm(minimum(high - low, 0.0)) != 0.0:
            continue
        normal, middle = cross(b - a, c - a), (a + b + c) / 3.0
        normal, radius = normal / (norm(normal) + TINY), max(norm(a - middle), norm(b - middle), norm(c - middle))
        x, y, z = cell_along(cells, low, 0), cell_along(cells, low, 1), cell_along(cells, low, 2)
        for k in range(z, min(cell_along(cells, high, 2) + 1, z + cells.counts[2])):
            for j in range(y, min(cell_along(cells, high, 1) + 1, y + cells.counts[1])):
                base = cells.counts[0] * (j % cells.counts[1] + cells.counts[1] * (k % cells.counts[2]))
                for i in range(x, min(cell_along(cells, high, 0) + 1, x + cells.counts[0])):
                    stop = cells.first[base + i % cells.counts[0] + 1]
                    for at in range(cells.first[base + i % cells.counts[0]], stop, WIDTH):
                        arm = load(position, at) - middle
                        close = (absolute(dot(arm, normal)) < reach) & (dot(arm, arm) < (radius + reach) ** 2)
                        chosen = bits(first_lanes(stop - at) & close)
                        for lane in range(WIDTH if chosen else 0):
                            gap = norm(_closest(get(position, at + lane), corners)[1]) if chosen >> lane & 1 else reach
                            if gap < reach:
                                if count < len(gaps):
                                    pairs[count, 0], pairs[count, 1], gaps[count] = at + lane, face, gap
                                count += 1
    return count


@kernel
def group_by_particle(pairs: Ints, gaps: Floats, sheets: Sheets) -> None:
    """`sheets.first` must be zero."""
    for k in range(len(gaps)):
        sheets.first[pairs[k, 0] + 2] += 1
    for i in range(2, len(sheets.first)):
        sheets.first[i] += sheets.first[i - 1]
    for k in range(len(gaps)):
        place = sheets.first[pairs[k, 0] + 1]
        sheets.face[place], sheets.due[place], sheets.first[pairs[k, 0] + 1] = pairs[k, 1], gaps[k], place + 1


@inline
def crosses(point: Vector, span: Vector, corners: tuple[Vector, Vector, Vector]) -> tuple[Vector, Vector]:
    """Whether a segment from `point` passes through a face, with its edges; and the share of it that lies before."""
    a, b, c = corners[0] - point, corners[1] - point, corners[2] - point
    u, v, w = dot(span, cross(b, c)), dot(span, cross(c, a)), dot(span, cross(a, b))
    total, volume = u + v + w, dot(a, cross(b, c))
    slack, share = -1e-9 * total * total, volume / total
    return (u * total >= slack) & (v * total >= slack) & (w * total >= slack) & (share > 0.0) & (share < 1.0), share


@inline
def drop_parted(sheets: Sheets, water: Water, i: int, others: Ints, start: int, stop: int) -> int:
    """Take out of a list the neighbours that a face parts from particle `i`. Returns its new end."""
    if not len(sheets.face) or sheets.first[i] == sheets.first[i + 1]:
        return stop
    point, kept = get_point(water.point, i), start
    for k in range(WIDTH):
        others[stop + k] = i
    for at in range(start, stop, WIDTH):
        span, parted = gather_points(water.point, others, at) - point, 0
        direct = dot(span, span) < (1.5 * REACH * water.spacing) ** 2  # and not across a periodic side
        for pair in range(sheets.first[i], sheets.first[i + 1]):
            parted |= bits(crosses(point, span, _corners(sheets.position, sheets, sheets.face[pair]))[0] & direct)
        for lane in range(min(WIDTH, stop - at)):
            others[kept] = others[at + lane]
            kept += 1 - (parted >> lane & 1)
    return kept


@kernel
def measure_gaps(water: Floats, rows: Ints, cloth: Floats, sheets: Sheets, out: Floats) -> None:
    """For each listed pair, whose particle is at one of `rows` in `water` (3, n)."""
    for pair in range(len(out)):
        out[pair] = norm(_closest(get(water, rows[pair]), _corners(cloth, sheets, sheets.face[pair]))[1])


@frame_kernel
def fastest(p: Particles, count: int) -> float:
    """The longest way that a cloth's particle has gone in this substep."""
    most = spread(0.0)
    for row in range(0, count, WIDTH):
        moved = load(p.position, row) - load(p.previous, row)
        most = maximum(most, where(first_lanes(count - row), dot(moved, moved), 0.0))
    return math.sqrt(largest(most))


@inline
def _motion(p: Particles, sheets: Sheets, face: int, weights: Weights, moved: Vector) -> Vector:
    """Of a particle that has `moved`, relative to a point of a face."""
    for k in range(3):
        row = sheets.corners[face, k]
        moved += (get(p.position, row) - get(p.previous, row)) * weights[k + 1]
    return moved


@inline
def _mobility(p: Particles, sheets: Sheets, face: int, weights: Weights) -> float:
    mobility = 0.0
    for k in range(3):
        mobility += weights[k + 1] ** 2 * p.inverse_mass[sheets.corners[face, k]]
    return mobility


@inline
def _push_face(p: Particles, sheets: Sheets, face: int, weights: Weights, push: Vector, dt: float) -> None:
    """`push` is the force on the water, times the step squared."""
    for k in range(3):
        row = sheets.corners[face, k]
        add(p.position, row, push * (weights[k + 1] * p.inverse_mass[row]))
        if p.pinned[row]:
            add(p.pull, row, push * (weights[k + 1] / dt))


@kernel
def repel(
    water: Water, store: Columns, sheets: Sheets, p: Particles, near: Ints, odometer: float, step: float, dt: float
) -> None:
    """For one substep, in which nothing has gone further than `step`. Both sides' motions are swept."""
    radius, frequency, pressed = RADIUS * water.spacing, SPRING_SPEED / water.spacing, False
    for i in near:
        row, mass = water.row[i], water.spacing**3 / water.mobility[i]
        moved = get(store.velocity, row) * dt
        start, first_moved, nearest, best = get(store.position, row) - moved, moved, 1.5 * radius, -1
        for pair in range(sheets.first[i], sheets.first[i + 1]):
            face = sheets.face[pair]
            if sheets.due[pair] - odometer - step > (nearest if sheets.grip[face] else radius):
                continue
            weights, between = _closest(start, _corners(p.previous, sheets, face))
            gap = norm(between)
            sheets.due[pair] = odometer + gap
            if sheets.grip[face] and gap < nearest:
                nearest, best = gap, face
            opening = dot(_motion(p, sheets, face, weights, moved), between) / (gap + TINY)
            if gap + opening < radius and gap > 0.0:
                turn = frequency * dt * radius / max(gap, LAST_STAND * radius)  # it stiffens as it is pressed in
                wanted = mass * (turn * turn * (radius - gap - opening) - 2.0 * turn * opening)
                push = max(wanted, 0.0) / (
                    1.0 + (1.0 + mass * _mobility(p, sheets, face, weights)) * turn * (turn + 2.0)
                )
                _push_face(p, sheets, face, weights, between * (push / gap), dt)
                moved += between * (push / (gap * mass))
                pressed |= gap + opening < 2.0 * LAST_STAND * radius
        if best >= 0:
            weights, between = _closest(start, _corners(p.previous, sheets, best))
            slide = _motion(p, sheets, best, weights, moved)
            slide -= between * (dot(slide, between) / (nearest * nearest + TINY))
            rate = sheets.grip[best] * water.viscosity[i] * wall_drag(nearest / water.spacing) * dt / water.spacing**2
            drag = slide * (-mass * rate / (1.0 + rate * (1.0 + mass * _mobility(p, sheets, best, weights))))
            _push_face(p, sheets, best, weights, drag, dt)
            moved += drag / mass
        add(store.position, row, moved - first_moved)
        add(store.velocity, row, (moved - first_moved) / dt)
    if pressed:
        _stop_short(water, store, sheets, p, near, odometer + step, dt)


@inline
def _stop_short(
    water: Water, store: Columns, sheets: Sheets, p: Particles, near: Ints, odometer: float, dt: float
) -> None:
    """With the cloth where it will stay, keep each particle on the side of each face that it began on."""
    least = LAST_STAND * RADIUS * water.spacing
    for i in near:
        row = water.row[i]
        moved = get(store.velocity, row) * dt
        start = get(store.position, row) - moved
        for _ in range(8):
            settled = True
            for pair in range(sheets.first[i], sheets.first[i + 1]):
                if sheets.due[pair] - odometer < 2.0 * least:
                    weights, between = _closest(start, _corners(p.previous, sheets, sheets.face[pair]))
                    gap = norm(between) + TINY
                    lacking = (
                        min(least - gap, 0.0)
                        - dot(_motion(p, sheets, sheets.face[pair], weights, moved), between) / gap
                    )
                    if lacking > 1e-3 * min(gap, least):
                        moved, settled = moved + between * (lacking / gap), False
                        put(store.position, row, start + moved)
                        put(store.velocity, row, moved / dt)
            if settled:
                break


@kernel
def hold_back(vertices: Floats, points: Floats, cells: Cells, sheets: Sheets, reach: float) -> None:
    """Draw each vertex of the water's surface back to the near side of any face between it and its nearest particle.

    `points` are sorted by `cells`, and `sheets` lists the faces within `reach` of each.
    """
    for vertex in range(vertices.shape[1]):
        place, nearest, best = get(vertices, vertex), reach, -1
        x, y, z = cell_along(cells, place, 0), cell_along(cells, place, 1), cell_along(cells, place, 2)
        for k in range(27):
            line = (y + k // 3 % 3 - 1) % cells.counts[1] + cells.counts[1] * ((z + k // 9 - 1) % cells.counts[2])
            cell = (x + k % 3 - 1) % cells.counts[0] + cells.counts[0] * line
            for i in range(cells.first[cell], cells.first[cell + 1]):
                if norm(get(points, i) - place) < nearest:
                    nearest, best = norm(get(points, i) - place), i
        for pair in range(sheets.first[best], sheets.first[best + 1]) if best >= 0 else range(0):
            point = get(points, best)
            through, share = crosses(point, (place - point) * 1.1, _corners(sheets.position, sheets, sheets.face[pair]))
            if through:
                place = point + (place - point) * share
        put(vertices, vertex, place)
