"""Walls of triangles, with no wall particles (after Chang et al. 2020).

By the divergence theorem the spline's integral over a solid is a sum over the triangles within reach, and
each triangle's part is an integral along its sides. A side that two flat triangles share cancels, so how a
surface is divided does not matter.
"""

import math

import numpy as np

from ecs_cloth.ext.checks import Bools, Floats, Ints
from ecs_cloth.ext.simd import TINY, Vector, cross, dot, get, get_point, inline, kernel, norm, put, vector

from .cells import Water, spacing_of
from .sheets import Sheets, closest_on, corners_of
from .smoothing import REACH
from .walls import Contacts, add_contact, rescale

MOST_CONTACTS = 4  # of a particle with one mesh
_STEPS = 512


def _tables() -> Floats:
    """By distance from a plane: the spline's integral over the half space behind it, and over the plane."""
    q = np.linspace(0, REACH, 16 * _STEPS + 1)

    def beyond(values: Floats) -> Floats:
        return np.append(np.cumsum((values[1:] + values[:-1])[::-1])[::-1] * q[1] / 2, 0.0)

    plane = 2 * beyond(q * (0.25 * (2 - q) ** 3 - np.maximum(1 - q, 0) ** 3))
    return np.pad(np.stack([beyond(plane), plane], axis=1)[::16], ((0, 1), (0, 0)))


_TABLE = _tables()


@inline
def half_space(q: float) -> tuple[float, float]:
    place = (q / REACH if 0.0 <= q < REACH else 1.0) * _STEPS  # NaN is out of reach
    k, part = int(place), place - int(place)
    return _TABLE[k, 0] + part * (_TABLE[k + 1, 0] - _TABLE[k, 0]), _TABLE[k, 1] + part * (
        _TABLE[k + 1, 1] - _TABLE[k, 1]
    )


@inline
def shadow_of(corners: tuple[Vector, Vector, Vector]) -> tuple[float, Vector]:
    """For corners in spacings from a point: this triangle's part of the integral, and of its gradient."""
    normal = cross(corners[1] - corners[0], corners[2] - corners[0])
    normal = normal / (norm(normal) + TINY)
    height = -dot(corners[0], normal)
    solid, sheet = half_space(abs(height))
    volume = area = 0.0
    for k in range(3):
        a, b = corners[k], corners[(k + 1) % 3]
        length = norm(b - a) + TINY
        aside, start = dot(cross(a, b), normal) / length, dot(a, b - a) / length
        half = math.sqrt(max(REACH**2 - height**2 - aside**2, 0.0))
        low, high = min(max(start, -half), start + length), max(min(start + length, half), start)
        if aside and (low > start or high < start + length):  # out of reach, it only sweeps an angle
            angle = math.atan2(aside * (low - start), aside**2 + low * start)
            angle += math.atan2(aside * (start + length - high), aside**2 + (start + length) * high)
            volume, area = volume + solid * angle, area + sheet * angle
        pieces = math.ceil((high - low) / 0.7) if 0.0 < high - low < 3 * REACH else 0
        for point in range(2 * pieces):  # two Gauss points in each
            along = low + (high - low) / pieces * (point // 2 + 0.2113248654 + 0.5773502692 * (point % 2))
            across = aside**2 + along**2 + TINY
            distance = math.sqrt(across + height**2)
            far_solid, far_sheet = half_space(distance)
            angle = aside / across * (high - low) / (2 * pieces)
            volume, area = (
                volume + (solid - far_solid * abs(height) / distance) * angle,
                area + (sheet - far_sheet) * angle,
            )
    return math.copysign(1.0, height) * volume / (2 * math.pi), normal * (-area / (2 * math.pi))


@inline
def _integral(
    point: Vector, mesh: Sheets, faces: Ints, spacing: float, normals: Floats, own: range
) -> tuple[float, Vector]:
    """Less the far side of a thin wall, which would cancel the near side and leave the water nothing to rest on.

    That is a face that is turned away from the point, and against one of its `own` contacts' `normals` (3, n).
    """
    volume, gradient = 0.0, vector(0.0, 0.0, 0.0)
    rising, rising_slope = volume, gradient  # of far faces, by the sign of their part
    falling, falling_slope = volume, gradient
    for face in faces:
        a, b, c = corners_of(mesh.position, mesh, face)
        part, change = shadow_of(((a - point) / spacing, (b - point) / spacing, (c - point) / spacing))
        volume, gradient, facing = volume + part, gradient + change, 0.0
        for k in own:
            facing = max(facing, -dot(change, get(normals, k)) * math.copysign(1.0, part) / (norm(change) + TINY))
        far = min(max((facing - 0.5) / 0.35, 0.0), 1.0)
        if part > 0.0:
            rising, rising_slope = rising + part * far, rising_slope + change * far
        else:
            falling, falling_slope = falling + part * far, falling_slope + change * far
    return (volume - falling, gradient - falling_slope) if volume > 0.0 else (rising - volume, rising_slope - gradient)


@kernel
def solid_shares(points: Floats, mesh: Sheets, spacing: float, out: Floats) -> None:
    """The spline's integral over the solid, at each of `points` (3, n), whose faces `mesh` lists."""
    for i in range(len(out)):
        faces = mesh.face[mesh.first[i] : mesh.first[i + 1]]
        out[i] = _integral(get(points, i), mesh, faces, spacing, points, range(0))[0]


@inline
def nearest_new(mesh: Sheets, i: int, point: Vector, reach: float, c: Contacts, first: int, count: int) -> int:
    """The nearest face that lies beyond none of the planes of the contacts so far, or -1."""
    best, chosen = reach, -1
    for pair in range(mesh.first[i], mesh.first[i + 1]):
        if mesh.due[pair] < best:
            new = True
            if count > first:
                between = closest_on(point, corners_of(mesh.position, mesh, mesh.face[pair]))[1]
                for k in range(first, count):
                    new &= dot(between, get(c.normal, k)) < 0.9 * c.distance[k]
            if new:
                best, chosen = mesh.due[pair], mesh.face[pair]
    return chosen


@kernel
def find_planes(mesh: Sheets, inner: Bools, planes: Floats) -> None:
    """Each face's normal and offset (4, f). One at the mesh's rim gets no normal, so that it is level with none."""
    for face in range(len(inner)):
        a, b, c = corners_of(mesh.position, mesh, face)
        up = cross(b - a, c - a)
        put(planes, face, up * (inner[face] / (norm(up) + TINY)))
        planes[3, face] = dot(get(planes, face), a)


@inline
def _is_flat(planes: Floats, faces: Ints, spacing: float) -> bool:
    normal, offset = get(planes, faces[0]), planes[3, faces[0]]
    for face in faces:
        if dot(get(planes, face), normal) < 1.0 - 1e-12 or abs(planes[3, face] - offset) > 1e-6 * spacing:
            return False
    return True


@kernel
def mesh_contacts(
    water: Water, mesh: Sheets, planes: Floats, velocity: Floats, near: Ints, wall: int, reach: float, c: Contacts
) -> int:
    """For the particles `near` a mesh whose nodes have this `velocity` (3, n). Returns how many contacts that made.

    Each gets its nearest face and, in a corner, the next few, which share the whole integral. Where
    all in reach is one plane, the integral is a half space's, which the contact has already.
    """
    count = 0
    for i in near:
        spacing = spacing_of(water, i)
        point, first = get_point(water.point, i), count
        faces = mesh.face[mesh.first[i] : mesh.first[i + 1]]
        flat = _is_flat(planes, faces, spacing)
        for _ in range(1 if flat else MOST_CONTACTS):
            face = nearest_new(mesh, i, point, max(reach, REACH * spacing * (count > first)), c, first, count)
            if face < 0:
                break
            corners = corners_of(mesh.position, mesh, face)
            weights, between = closest_on(point, corners)
            distance, up = norm(between), cross(corners[1] - corners[0], corners[2] - corners[0])
            normal = between / distance if distance else up / (norm(up) + TINY)
            count = add_contact(c, count, i, wall, distance, normal, spacing)
            u, v, w = corners_of(velocity, mesh, face)
            put(c.drift, count - 1, -(u * weights[1] + v * weights[2] + w * weights[3]))
        if not flat and count > first and c.density_ratio[first] > 0.0:
            volume, gradient = _integral(point, mesh, faces, spacing, c.normal, range(first, count))
            _weigh_contacts(c, first, count, volume, gradient, spacing)
    return count


@inline
def _weigh_contacts(c: Contacts, first: int, stop: int, volume: float, gradient: Vector, spacing: float) -> None:
    """Give a particle's contacts, between them, the fill of the whole solid, whose integral is `volume`.

    In terms of -log(1 - share), walls that meet at right angles add. The integral is scaled as those of flat
    walls at the contacts' distances would have to be, to become the fills that a flat wall has.
    """
    fills, solids, fill_slope, solid_slope = 0.0, TINY, gradient * 0.0, gradient * 0.0
    for k in range(first, stop):
        solid, sheet = half_space(c.distance[k] / spacing)
        fills, solids = fills - math.log(1.0 - c.density_ratio[k]), solids - math.log(1.0 - solid)
        fill_slope += get(c.gradient, k) / (1.0 - c.density_ratio[k])
        solid_slope -= get(c.normal, k) * (sheet / ((1.0 - solid) * spacing))
    whole, scale = -math.log(1.0 - min(volume, 0.95)), fills / solids
    slope = gradient * (scale / ((1.0 - min(volume, 0.95)) * spacing)) + (fill_slope - solid_slope * scale) * (
        whole / solids
    )
    share = whole * scale / (fills + TINY)
    for k in range(first, stop):
        rescale(c, k, share, (slope - fill_slope * share) * (1.0 if k == first else 0.0))


@kernel
def winding_numbers(points: Floats, mesh: Sheets, out: Floats) -> None:
    """Of all faces, round each of `points` (3, n): plus or minus 1 inside a closed mesh, and 0 outside."""
    for i in range(len(out)):
        out[i] = 0.0
        for face in range(len(mesh.corners)):
            a, b, c = corners_of(mesh.position, mesh, face)
            a, b, c = a - get(points, i), b - get(points, i), c - get(points, i)
            below = norm(a) * norm(b) * norm(c) + dot(a, b) * norm(c) + dot(b, c) * norm(a) + dot(c, a) * norm(b)
            out[i] += math.atan2(dot(a, cross(b, c)), below) / (2 * math.pi)
