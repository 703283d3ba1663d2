"""Which triangle is nearest at each sample.

Nearness is what varies in a straight line across the picture: one over the depth, or for parallel rays minus the depth.
Samples hold their faces' numbers in single precision too, so that eight go together.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...checks import Floats
from ...kernels.jit import inline, kernel
from ...kernels.memory import fetch, get_point, store
from ...kernels.simd import Vector, along, cross, dot, vector, where

NEAR = 1e-4  # m; what is closer is clipped
NOTHING = -1
LANES = np.arange(8, dtype=np.float32)


class Lens(NamedTuple):
    focal: float  # pixels; 0 for parallel rays, whose points are in pixels already
    center_x: float
    center_y: float
    width: int
    height: int


class Flats(NamedTuple):
    """Triangles as they lie in the picture."""

    shapes: Floats  # (t, 9): x and y of each corner from the top down; and nearness = a x + b y + c
    tops: NDArray[np.int32]  # (t,) the first and last rows that each may touch
    bottoms: NDArray[np.int32]
    faces: NDArray[np.int32]  # (t,) what each is a part of


@inline
def _projected(lens: Lens, point: Vector) -> Vector:
    """x, y and nearness."""
    if lens.focal == 0.0:
        return point * vector(1.0, 1.0, -1.0)
    nearness = 1.0 / along(point, 2)
    x, y = along(point, 0) * nearness * lens.focal, along(point, 1) * nearness * lens.focal
    return vector(x + lens.center_x, y + lens.center_y, nearness)


@inline
def _add(flats: Flats, count: int, lens: Lens, face: int, a: Vector, b: Vector, c: Vector, recess: float) -> int:
    a, b, c = _projected(lens, a), _projected(lens, b), _projected(lens, c)
    if along(b, 1) < along(a, 1):
        a, b = b, a
    if along(c, 1) < along(b, 1):
        b, c = c, b
    if along(b, 1) < along(a, 1):
        a, b = b, a
    normal = cross(b - a, c - a)
    left, right = min(along(a, 0), along(b, 0), along(c, 0)), max(along(a, 0), along(b, 0), along(c, 0))
    is_seen = right >= -0.5 and left <= lens.width and along(c, 1) >= -0.5 and along(a, 1) <= lens.height
    if not (is_seen and 0.0 < abs(along(normal, 2)) < math.inf):
        return count
    shape, scale = flats.shapes[count], (1.0 - recess) / along(normal, 2)
    shape[0], shape[1], shape[2], shape[3] = along(a, 0), along(a, 1), along(b, 0), along(b, 1)
    shape[4], shape[5] = along(c, 0), along(c, 1)
    shape[6], shape[7], shape[8] = -along(normal, 0) * scale, -along(normal, 1) * scale, dot(normal, a) * scale
    flats.tops[count] = int(max(along(a, 1) + 0.5, 0.0))
    flats.bottoms[count] = int(min(along(c, 1) + 0.5, lens.height))
    flats.faces[count] = face
    return count + 1


@inline
def _clipped(ahead: Vector, behind: Vector) -> Vector:
    point = ahead + (behind - ahead) * ((along(ahead, 2) - NEAR) / (along(ahead, 2) - along(behind, 2)))
    return vector(along(point, 0), along(point, 1), NEAR)


@kernel
def project(points: Floats, faces: Any, chosen: Any, one_sided: Any, recess: Any, lens: Lens, flats: Flats) -> int:
    """Lay the `chosen` faces flat, and return how many triangles that made: up to two of each.

    `one_sided` and `recess` are by face. The second is a share of the depth, by which it gives way to what lies on it.
    """
    count = 0
    for face in chosen:
        a, b, c = (
            get_point(points, faces[face, 0]),
            get_point(points, faces[face, 1]),
            get_point(points, faces[face, 2]),
        )
        if one_sided[face] and dot(cross(b - a, c - a), a if lens.focal else vector(0.0, 0.0, 1.0)) >= 0.0:
            continue
        ahead = 3 if lens.focal == 0.0 else (along(a, 2) > NEAR) + (along(b, 2) > NEAR) + (along(c, 2) > NEAR)
        if ahead == 0:
            continue
        for _ in range(2 if ahead < 3 else 0):  # until `a` is alone on its side
            if (along(a, 2) > NEAR) != (ahead == 1):
                a, b, c = b, c, a
        if ahead == 1:
            b, c = _clipped(a, b), _clipped(a, c)
        elif ahead == 2:
            count = _add(flats, count, lens, face, _clipped(b, a), _clipped(c, a), c, recess[face])
            a = _clipped(b, a)
        count = _add(flats, count, lens, face, a, b, c, recess[face])
    return count


@kernel
def fill(flats: Flats, count: int, top: int, offsets: Floats, width: int, nearest: Any, owners: Any) -> None:
    """For a band of rows from `top`. A row of pixels is `len(offsets)` rows of samples, each shifted by its own in x.

    The rows have eight samples to spare. Two triangles work out the edge that they share by the same steps, so no
    sample falls between them. `owners` may be None.
    """
    samples, lines, lanes = len(offsets), len(nearest), fetch(LANES, 0)
    nearest[:] = -np.inf
    if owners is not None:
        owners[:] = NOTHING
    bottom, first_y, pitch = top + lines // samples, top - 0.5 + 0.5 / samples, 1.0 / samples
    for k in range(count):
        if flats.bottoms[k] < top or flats.tops[k] >= bottom:
            continue
        shape, face = flats.shapes[k], flats.faces[k]
        x0, y0, x1, y1, x2, y2 = shape[0], shape[1], shape[2], shape[3], shape[4], shape[5]
        across, down, offset = shape[6], shape[7], shape[8]
        long, upper, lower = (x2 - x0) / (y2 - y0), (x1 - x0) / (y1 - y0), (x2 - x1) / (y2 - y1)
        start, turn, stop = _line(y0 - first_y, samples), _line(y1 - first_y, samples), _line(y2 - first_y, samples)
        left, right = int(min(max(0.0, min(x0, x1, x2)), width)), int(min(max(0.0, x0, x1, x2) + 1.5, width))
        sample, steps, is_wide = np.uint32(start) % np.uint32(samples), lanes * across, right - left > 24
        for line in range(start, min(stop, lines)):
            y, shift, nears = first_y + line * pitch, offsets[sample], nearest[np.uint32(line)]
            sample = sample + np.uint32(1) if sample + 1 < samples else np.uint32(0)
            one = x0 + (y - y0) * long - shift
            other = (x0 if line < turn else x1) + (y - (y0 if line < turn else y1)) * (upper if line < turn else lower)
            other -= shift
            if is_wide:
                left, right = int(min(max(0.0, min(one, other)), width)), int(min(max(0.0, one, other) + 1.0, width))
            base, x = across * shift + down * y + offset, left
            while x < right:
                nearness, known, columns = steps + (base + across * x), fetch(nears, x), lanes + x
                is_nearer = ((columns >= one) ^ (columns >= other)) & (nearness > known)
                store(nears, x, where(is_nearer, nearness, known))
                if owners is not None:
                    store(owners[np.uint32(line)], x, where(is_nearer, face, fetch(owners[np.uint32(line)], x)))
                x += 8


@inline
def _line(down: float, samples: int) -> int:
    """The first row of samples that is so many pixels down a band, or more."""
    return math.ceil(min(max(down * samples, 0.0), 1e9))


@kernel
def resolve(nearest: Any, owners: Any, entities: Any, samples: int, depth: Any, entity: Any) -> None:
    """Take each pixel's middle sample, if it is nearer than what is there. `entities` is by face."""
    for y in range(len(depth)):
        nears, faces = nearest[y * samples + samples // 2], owners[y * samples + samples // 2]
        for x in range(depth.shape[1]):
            if faces[x] >= 0 and entities[np.uint32(faces[x])] != NOTHING and nears[x] * depth[y, x] > 1:
                depth[y, x], entity[y, x] = np.float32(1) / nears[x], entities[np.uint32(faces[x])]
