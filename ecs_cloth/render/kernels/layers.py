"""Laying water over a picture: the water behind the foam, the foam, and the water before it (Bagar et al. 2010)."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats
from ...kernels.jit import inline, kernel
from ...kernels.memory import fetch, get_point, store
from ...kernels.simd import Vector, along, dot, like, norm, vector
from .raster import Lens
from .splatting import ABSORBANCE, FAR, FOAM, RED, THICKNESS, TINTS, Maps

INDEX = 1.333  # of refraction
HEAD_ON = ((INDEX - 1) / (INDEX + 1)) ** 2  # the share of light that is reflected
BENT = 8.0  # spacings of thickness, beyond which what is behind is shifted no further
FOAM_DEPTH = 0.6  # spacings of foam that hide two thirds of what is behind
SLANT = 2.5  # absorbance that a grazing ray gains, as it is reflected within. Without it thin water would not be seen.
RIPPLES = 4.0  # of extra light on a gentle slope; it stands for the clouds and the caustics by which waves are seen
RIM = 0.7  # spacings within the outline, over which the surface turns away
_SRGB = np.arange(256) / 255
TO_LIGHT = np.where(_SRGB <= 0.04045, _SRGB / 12.92, ((_SRGB + 0.055) / 1.055) ** 2.4)
FROM_ROOT = np.rint(np.interp((np.arange(1025) / 1024) ** 2, TO_LIGHT, np.arange(256))).astype(np.uint8)


class Canvas(NamedTuple):
    behind: Any  # (h, w, 3) uint8: the picture with no water; or empty, for depth alone
    color: Any
    solid: Any  # (h, w) float32: its depth
    depth: Any
    entity: Any
    vectors: Floats  # (2, 3): toward the sun, and up


@kernel
def settle(spacing: float, lens: Lens, maps: Maps, is_smooth: bool) -> None:
    """Turn the sums into values that can be interpolated, each times a last lane that is 1 where there is any.

    `slopes` get the slopes, the depth, `inside` and the depth of the foam; `sums` get the means. The depth is the
    blurred one, unless it `is_smooth` already.
    """
    for y in range(lens.height):
        for x in range(lens.width):
            own, sums, z = maps.slopes[y, 8 * x : 8 * x + 8], maps.sums[y, 8 * x : 8 * x + 8], maps.front[y, x]
            if z >= FAR:
                continue
            rim = max(1.0 - maps.inside[y, x] / RIM, 0.0) ** 2 * spacing * lens.focal / z
            outward_x = maps.inside[y, max(x - 1, 0)] - maps.inside[y, min(x + 1, lens.width - 1)]
            outward_y = maps.inside[max(y - 1, 0), x] - maps.inside[min(y + 1, lens.height - 1), x]
            slope_x, slope_y, z = (
                own[0] / (own[1] + 1e-20),
                own[2] / (own[3] + 1e-20),
                z if is_smooth else own[4] / own[5],
            )
            own[0], own[1], own[2], own[3] = slope_x + rim * outward_x, slope_y + rim * outward_y, z, maps.inside[y, x]
            own[4], own[7] = min(maps.froth[y, x] - z, sums[THICKNESS]) * (sums[FOAM] > 0), 1.0
            own[5] = 1.0 * (sums[FOAM] > 0)
            sums[ABSORBANCE] /= sums[THICKNESS] + 1e-30
            for channel in range(RED, TINTS):
                sums[channel] /= sums[TINTS] + 1e-30


@inline
def _between(values: Any, top: int, bottom: int, left: int, right: int, x: float, y: float) -> Any:
    upper = fetch(values[top], 8 * left) * (1.0 - x) + fetch(values[top], 8 * right) * x
    return upper * (1.0 - y) + (fetch(values[bottom], 8 * left) * (1.0 - x) + fetch(values[bottom], 8 * right) * x) * y


@inline
def _light_at(picture: Any, y: int, x: int) -> Vector:
    return vector(TO_LIGHT[picture[y, x, 0]], TO_LIGHT[picture[y, x, 1]], TO_LIGHT[picture[y, x, 2]])


@inline
def _through(behind: Vector, own: Vector, absorbance: float) -> Vector:
    return own + (behind - own) * math.exp(-absorbance)


@inline
def _shade(canvas: Canvas, lens: Lens, y: int, x: int, spacing: float, shape: Any, sums: Any) -> Vector:
    """In linear light."""
    ray = vector((x - lens.center_x) / lens.focal, (y - lens.center_y) / lens.focal, 1.0)
    normal = vector(shape[0], shape[1], -1.0 - shape[0] * along(ray, 0) - shape[1] * along(ray, 1))
    normal, length, z = normal / norm(normal), norm(ray), shape[2]
    view, sun = ray / -length, get_point(canvas.vectors, 0)
    facing, thickness = max(dot(normal, view), 0.0), min(sums[THICKNESS], canvas.solid[y, x] - z)

    # The ray bends towards the normal. What it then meets is taken from the picture, unless that is before the water.
    aside = (view * facing - normal) * ((1 - 1 / INDEX) * min(thickness, BENT * spacing) * lens.focal / (z + thickness))
    row = min(max(int(y + along(aside, 1) + 0.5), 0), lens.height - 1)
    column = min(max(int(x + along(aside, 0) + 0.5), 0), lens.width - 1)
    row, column = (row, column) if canvas.solid[row, column] > z else (y, x)
    thickness = min(sums[THICKNESS], canvas.solid[row, column] - z) * length

    up, slant = (
        get_point(canvas.vectors, 1),
        SLANT * (1.0 - facing) * min((canvas.solid[y, x] - z) / (4 * spacing), 1.0),
    )
    ripple = RIPPLES * dot(normal - up * dot(normal, up), sun) * max(dot(normal, up), 0.0) ** 8
    lit = 0.62 + 0.38 * dot(normal, sun) + min(max(ripple, -0.3), 0.3)
    own, before = vector(sums[RED], sums[RED + 1], sums[RED + 2]) * lit, 0.0
    hidden = 1.0 - math.exp(-sums[FOAM] / (FOAM_DEPTH * spacing)) if sums[FOAM] else 0.0
    if hidden:
        before = min(max(shape[4] / max(shape[5], 1e-9), 0.0), thickness)
    light = _through(_light_at(canvas.behind, row, column), own, sums[ABSORBANCE] * (thickness - before) + slant)
    if hidden:
        light = _through(light + (0.72 + 0.28 * lit - light) * hidden, own, sums[ABSORBANCE] * before)

    mirrored = normal * (2.0 * facing) - view
    sky = min(max(0.75 + 2.0 * dot(mirrored, up), 0.35), 1.0)
    reflected = (HEAD_ON + (1.0 - HEAD_ON) * (1.0 - facing) ** 5) * (1.0 - hidden)  # Schlick's
    glint = max(1.0 - (1.0 - dot(mirrored, sun)) * 20.0, 0.0) ** 4 * 0.7
    return light + (sky - light) * reflected + glint


@kernel
def lay(rows: tuple[int, int], canvas: Canvas, lens: Lens, small: Lens, spacing: float, maps: Maps, room: Any) -> None:
    """`lens` is the picture's, and `small` the maps'. `room` (2, 8) is working space."""
    scale, shape, sums = small.focal / lens.focal, room[0], room[1]
    for y in range(*rows):
        down = min(max((y + 0.5) * scale - 0.5, 0.0), small.height - 1.0)
        top, bottom = int(down), min(int(down) + 1, small.height - 1)
        for x in range(lens.width):
            across = min(max((x + 0.5) * scale - 0.5, 0.0), small.width - 1.0)
            left, right = int(across), min(int(across) + 1, small.width - 1)
            near_y, near_x = int(down + 0.5), int(across + 0.5)
            if maps.front[near_y, near_x] >= FAR:
                continue
            store(shape, 0, _between(maps.slopes, top, bottom, left, right, across - left, down - top))
            per_weight = 1.0 / shape[7]
            store(shape, 0, like(shape, fetch(shape, 0) * per_weight))
            z, gap = shape[2], canvas.solid[y, x] - shape[2]
            cover = min(shape[3] * spacing * lens.focal / z + 0.5, gap / (0.2 * spacing), 1.0)
            if not cover > 0.0:
                continue
            if shape[3] > 0.0 and maps.entity[near_y, near_x] >= 0:
                canvas.depth[y, x], canvas.entity[y, x] = z, int(maps.entity[near_y, near_x])
            if len(canvas.behind):
                store(sums, 0, _between(maps.sums, top, bottom, left, right, across - left, down - top) * per_weight)
                behind = _light_at(canvas.behind, y, x)
                light = behind + (_shade(canvas, lens, y, x, spacing, shape, sums) - behind) * cover
                for channel in range(3):
                    value = along(light, channel)
                    canvas.color[y, x, channel] = FROM_ROOT[
                        int(math.sqrt(min(value, 1.0)) * 1024 + 0.5) if value > 0 else 0
                    ]
