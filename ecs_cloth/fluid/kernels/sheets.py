"""The faces near each particle, and what they part."""

from typing import NamedTuple

from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.simd import (
    TINY,
    WIDTH,
    Vector,
    Weights,
    absolute,
    bits,
    cross,
    dot,
    first_lanes,
    gather_points,
    get,
    get_point,
    inline,
    kernel,
    load,
    maximum,
    minimum,
    norm,
    point_to_triangle,
    put,
)

from .cells import Cells, Water, cell_along, cell_near
from .smoothing import REACH


class Sheets(NamedTuple):
    """The faces that are whole, and those of them within reach of each particle."""

    position: Floats  # (3, n) m, of the cloths' particles
    corners: Ints  # (f, 3) rows of that
    grip: Floats  # (f,) 1 - slip
    first: Ints  # (particles + 2,) where each particle's faces start
    face: Ints  # (pairs,)
    due: Floats  # (pairs,) m; the pair cannot touch until the odometer reads this
    impulse: Floats  # (3, n) N s, that the cloths' particles have had from water in this frame


@inline
def corners_of(points: Floats, sheets: Sheets, face: int) -> tuple[Vector, Vector, Vector]:
    return (
        get(points, sheets.corners[face, 0]),
        get(points, sheets.corners[face, 1]),
        get(points, sheets.corners[face, 2]),
    )


@inline
def closest_on(point: Vector, corners: tuple[Vector, Vector, Vector]) -> tuple[Weights, Vector]:
    a, b, c = corners
    w = point_to_triangle(point, a, b, c)
    return w, (a - point) * w[1] + (b - point) * w[2] + (c - point) * w[3]


@kernel
def find_near(
    position: Floats, cells: Cells, sheets: Sheets, faces: Ints, bounds: Floats, reach: float, pairs: Ints, gaps: Floats
) -> int:
    """List (particle, face) in `pairs`, for positions within `bounds` (3, 2). Returns how many; they may not fit."""
    count = 0
    for face in faces:
        a, b, c = corners = corners_of(sheets.position, sheets, face)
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
                            gap = (
                                norm(closest_on(get(position, at + lane), corners)[1]) if chosen >> lane & 1 else reach
                            )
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


@kernel
def mark_blocked(starts: Floats, ends: Floats, sheets: Sheets, blocked: Bools) -> None:
    """Mark the segments (3, n) that pass through any face."""
    for face in range(len(sheets.corners)):
        corners = corners_of(sheets.position, sheets, face)
        for k in range(len(blocked)):
            blocked[k] |= crosses(get(starts, k), get(ends, k) - get(starts, k), corners)[0]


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
        direct = dot(span, span) < (1.5 * REACH * water.widest) ** 2  # and not across a periodic side
        for pair in range(sheets.first[i], sheets.first[i + 1]):
            parted |= bits(crosses(point, span, corners_of(sheets.position, sheets, sheets.face[pair]))[0] & direct)
        for lane in range(min(WIDTH, stop - at)):
            others[kept] = others[at + lane]
            kept += 1 - (parted >> lane & 1)
    return kept


@kernel
def measure_gaps(water: Floats, rows: Ints, cloth: Floats, sheets: Sheets, out: Floats) -> None:
    """For each listed pair, whose particle is at one of `rows` in `water` (3, n)."""
    for pair in range(len(out)):
        out[pair] = norm(closest_on(get(water, rows[pair]), corners_of(cloth, sheets, sheets.face[pair]))[1])


@kernel
def hold_back(vertices: Floats, points: Floats, cells: Cells, sheets: Sheets, reach: float, owners: Ints) -> None:
    """Draw each vertex of the water's surface back to the near side of any face between it and its nearest particle.

    `points` are sorted by `cells`, and `sheets` lists the faces within `reach` of each. `owners` gets those particles.
    """
    for vertex in range(vertices.shape[1]):
        place, nearest, best = get(vertices, vertex), reach, -1
        for k in range(27):
            cell = cell_near(cells, place, k)
            for i in range(cells.first[cell], cells.first[cell + 1]):
                if norm(get(points, i) - place) < nearest:
                    nearest, best = norm(get(points, i) - place), i
        for pair in range(sheets.first[best], sheets.first[best + 1]) if best >= 0 else range(0):
            point = get(points, best)
            through, share = crosses(
                point, (place - point) * 1.1, corners_of(sheets.position, sheets, sheets.face[pair])
            )
            if through:
                place = point + (place - point) * share
        put(vertices, vertex, place)
        owners[vertex] = max(best, 0)
