"""Water's particles, as maps: how far its front is, how thick it is, and which way it faces.

The maps may be coarser than the picture. Some have eight numbers for each pixel, side by side.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats
from ...kernels.jit import inline, kernel
from ...kernels.memory import fetch, store
from ...kernels.simd import like, maximum, sqrt, where
from .raster import LANES, NEAR, Lens

# In spacings.
BALL, SKIRT, BLOB, FLECK = 0.75, 1.3, 1.5, 1.0  # a particle's radius: in depth, in outline, in thickness, and as foam
JUMP = 4.0  # in depth between two pixels, that parts two surfaces
CLEAR = 3.0  # behind a hidden particle, from which what is there cannot be what hides it
SMOOTHING = 1.4  # the standard deviation of the blur on the slopes
SMALLEST, LARGEST = 1.2, 40.0  # pixels in a spacing; a particle is drawn no smaller or larger
# The lanes of `sums`: thickness in m; absorbance; red, green and blue, and their weight; and the thickness of foam.
THICKNESS, ABSORBANCE, RED, TINTS, FOAM = 0, 1, 2, 5, 6
FAR = 1e30


class Maps(NamedTuple):
    """Float32, by row, with eight pixels to spare in each."""

    solid: Any  # m: the furthest of what is opaque
    front: Any  # m, or `FAR`
    skirt: Any  # m: the same, of the particle that is nearest in the picture
    inside: Any  # spacings within the outline; negative outside
    entity: Any
    froth: Any  # m, to the nearest foam
    sums: Any  # eight a pixel
    slopes: Any  # eight a pixel: weighted, and then the weight, for d ln(depth) / dx and / dy, and for the depth


@kernel
def furthest(depth: Any, scale: float, width: int, solid: Any) -> None:
    """Of the picture's pixels at the corners of each of the map's."""
    for y in range(len(solid)):
        rows = depth[min(int(y * scale), len(depth) - 1)], depth[min(int((y + 1) * scale - 0.5), len(depth) - 1)]
        for x in range(width):
            left, right = min(int(x * scale), len(rows[0]) - 1), min(int((x + 1) * scale - 0.5), len(rows[0]) - 1)
            solid[y, x] = min(max(rows[0][left], rows[0][right], rows[1][left], rows[1][right]), FAR)


@kernel
def place(points: Floats, spacing: float, lens: Lens, depth: Any, scale: float, out: Any) -> None:
    """For each particle: x and y in the map, its depth, a spacing in pixels, and the least `solid` that it shows over.

    One whose middle is hidden must not bulge through the cloth that hides it.
    """
    for i in range(len(points)):
        z = points[i, 2]
        x, y = points[i, 0] / z * lens.focal + lens.center_x, points[i, 1] / z * lens.focal + lens.center_y
        size = min(max(spacing * lens.focal / z, SMALLEST), LARGEST)
        out[i, 3] = 0.0
        if (
            z > max(NEAR, BALL * spacing)
            and -2 * size < x < lens.width + 2 * size
            and -2 * size < y < lens.height + 2 * size
        ):
            row, column = (min(max(int((y + 0.5) * scale), 0), len(depth) - 1), max(int((x + 0.5) * scale), 0))
            is_hidden = depth[row, min(column, depth.shape[1] - 1)] < z
            out[i, 0], out[i, 1], out[i, 2], out[i, 3] = x, y, z, size
            out[i, 4] = z + (CLEAR if is_hidden else -2.0) * spacing


@inline
def _reach(middle: float, radius: float, first: int, stop: int) -> tuple[int, int]:
    return max(math.ceil(middle - radius), first), min(math.floor(middle + radius) + 1, stop)


@kernel
def splat_fronts(rows: tuple[int, int], placed: Any, entities: Any, spacing: float, width: int, maps: Maps) -> None:
    for i in range(len(placed)):
        x, y, z, size, least = placed[i, 0], placed[i, 1], placed[i, 2], placed[i, 3], placed[i, 4]
        (top, bottom), (left, right) = _reach(y, SKIRT * size, *rows), _reach(x, SKIRT * size, 0, width)
        for row in range(top, bottom if size else top):
            for at in range(left, right, 8):
                across = (fetch(LANES, 0) + (at - x)) * (1.0 / size)
                square = across * across + ((row - y) / size) ** 2
                shows, inside = (fetch(maps.solid[row], at) > least) & (square < SKIRT**2), BALL - sqrt(square)
                depth = z - sqrt(maximum(BALL**2 - square, 0.0)) * spacing
                wins = shows & (inside > 0.0) & (depth < fetch(maps.front[row], at))
                store(maps.front[row], at, where(wins, depth, fetch(maps.front[row], at)))
                store(maps.entity[row], at, where(wins, entities[i], fetch(maps.entity[row], at)))
                wins = shows & (inside > fetch(maps.inside[row], at))
                store(maps.inside[row], at, where(wins, inside, fetch(maps.inside[row], at)))
                store(maps.skirt[row], at, where(wins, z, fetch(maps.skirt[row], at)))


@kernel
def splat_volumes(rows: tuple[int, int], placed: Any, looks: Any, spacing: float, lens: Lens, maps: Maps) -> None:
    """`looks` (n, 8) are as `sums`, for a metre of each particle's water. Deep colour counts for less."""
    lanes = fetch(LANES, 0)
    for i in range(len(placed)):
        x, y, z, size, least = placed[i, 0], placed[i, 1], placed[i, 2], placed[i, 3], placed[i, 4]
        (top, bottom), (left, right) = _reach(y, BLOB * size, *rows), _reach(x, BLOB * size, 0, lens.width)
        if not (size and top < bottom and left < right):
            continue
        front = maps.front[min(max(int(y + 0.5), 0), lens.height - 1), min(max(int(x + 0.5), 0), lens.width - 1)]
        fading = 1.0 / (1.0 + (max(z - front, 0.0) * looks[i, 7]) ** 2)
        peak = 3 / math.pi * spacing**3 * (lens.focal / (z * size)) ** 2  # m, times the radius squared in spacings
        own = fetch(looks[i], 0) * where(lanes < RED, 1.0, where(lanes < FOAM, like(lanes, fading), 0.0))
        own, per_square, least = (
            like(lanes, own * (peak / BLOB**2)),
            np.float32(1 / (BLOB * size) ** 2),
            max(least, z - spacing),
        )
        for row in range(top, bottom):
            left_over, solid, sums = np.float32(1 - (row - y) ** 2 * per_square), maps.solid[row], maps.sums[row]
            start, stop = _reach(x, math.sqrt(max(float(left_over / per_square), 0.0)), left, right)
            for at in range(start, stop):
                weight = (left_over - np.float32(at - x) ** 2 * per_square) * np.float32(solid[at] > least)
                store(sums, 8 * at, fetch(sums, 8 * at) + own * (weight * weight))
        for row in range(top, bottom if looks[i, FOAM] else top):
            for at in range(left, right):
                weight = 1.0 - ((row - y) ** 2 + (at - x) ** 2) / (FLECK * size) ** 2
                if weight > 0.0 and maps.solid[row, at] > least:
                    maps.sums[row, 8 * at + FOAM] += looks[i, FOAM] * peak / FLECK**2 * weight * weight
                    maps.froth[row, at] = min(maps.froth[row, at], z - BALL * spacing)


@kernel
def find_slopes(spacing: float, lens: Lens, maps: Maps) -> None:
    """They are blurred, and not the depth, which would bend a plane at its edges."""
    front, jump = maps.front, JUMP * spacing
    for y in range(lens.height):
        for x in range(lens.width):
            front[y, x] = front[y, x] if front[y, x] < FAR else maps.skirt[y, x]
    for y in range(lens.height):
        for x in range(lens.width):
            z, own = front[y, x], maps.slopes[y, 8 * x : 8 * x + 8]
            if z < FAR:
                for lane, next_z in (
                    (0, front[y, min(x + 1, lens.width - 1)]),
                    (2, front[min(y + 1, lens.height - 1), x]),
                ):
                    weight = 1.0 * (
                        abs(next_z - z) < jump and (x + 1 < lens.width if lane == 0 else y + 1 < lens.height)
                    )
                    own[lane], own[lane + 1] = weight * 2.0 * (next_z - z) / (next_z + z) * lens.focal, weight
                own[4], own[5] = z, 1.0


@inline
def _follow(maps: Maps, y: int, x: int, last_y: int, last_x: int, length: float, jump: float) -> None:
    z = maps.front[y, x]
    if z < FAR and abs(z - maps.front[last_y, last_x]) < jump:
        kept = length / (length + z)
        last, own = fetch(maps.slopes[last_y], 8 * last_x), fetch(maps.slopes[y], 8 * x)
        store(maps.slopes[y], 8 * x, own + last * kept)


@kernel
def blur(spacing: float, lens: Lens, maps: Maps) -> None:
    """Over the same distance in the world at any depth, and never across a jump.

    It is recursive, as Gastal and Oliveira's (2011), so its cost does not grow with its width.
    """
    length, jump = SMOOTHING / 2 * spacing * lens.focal, JUMP * spacing
    for _ in range(2):
        for y in range(lens.height):
            for x in range(1, lens.width):
                _follow(maps, y, x, y, x - 1, length, jump)
            for x in range(lens.width - 2, -1, -1):
                _follow(maps, y, x, y, x + 1, length, jump)
        for y in range(1, lens.height):
            for x in range(lens.width):
                _follow(maps, y, x, y - 1, x, length, jump)
        for y in range(lens.height - 2, -1, -1):
            for x in range(lens.width):
                _follow(maps, y, x, y + 1, x, length, jump)
