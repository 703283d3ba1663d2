"""Reading a texture, filtered to the size of a pixel (Williams, "Pyramidal Parametrics", 1983)."""

import math
from typing import Any

import numpy as np

from ...kernels.jit import inline
from ...kernels.simd import Vector, vector


@inline
def mix(a: Any, b: Any, share: Any) -> Any:
    return a + (b - a) * share


@inline
def _texel(texels: Any, index: int) -> Vector:
    return vector(np.float64(texels[index, 0]), np.float64(texels[index, 1]), np.float64(texels[index, 2]))


@inline
def _bilinear(texels: Any, first: int, width: int, height: int, repeats: int, u: float, v: float) -> Vector:
    if not repeats:  # or its far side would bleed in
        u, v = min(max(u, 0.5 / width), 1.0 - 0.5 / width), min(max(v, 0.5 / height), 1.0 - 0.5 / height)
    x, y = (u - math.floor(u)) * width - 0.5, (math.ceil(v) - v) * height - 0.5
    left, top = math.floor(x), math.floor(y)
    x0, x1 = left if left >= 0 else width - 1, left + 1 if left + 1 < width else 0
    y0, y1 = first + width * (top if top >= 0 else height - 1), first + width * (top + 1 if top + 1 < height else 0)
    upper, lower = mix(_texel(texels, y0 + x0), _texel(texels, y0 + x1), x - left), _texel(texels, y1 + x0)
    return mix(upper, mix(lower, _texel(texels, y1 + x1), x - left), y - top) * (1 / 255)


@inline
def texture_at(
    texels: Any, first: int, width: int, height: int, repeats: int, u: float, v: float, blur: float
) -> Vector:
    """Between the two halvings whose texels are nearest to `blur` of the whole image's in size."""
    if not abs(u) + abs(v) < 1e9:
        u, v = 0.0, 0.0
    while blur >= 2.0 and width * height > 1:
        first, width, height, blur = first + width * height, (width + 1) // 2, (height + 1) // 2, blur / 2
    fine = _bilinear(texels, first, width, height, repeats, u, v)
    if not (blur > 1.0 and width * height > 1):
        return fine
    coarse = _bilinear(texels, first + width * height, (width + 1) // 2, (height + 1) // 2, repeats, u, v)
    return mix(fine, coarse, blur - 1.0)
