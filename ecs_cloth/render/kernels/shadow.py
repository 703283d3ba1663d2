"""Soft shadows from a depth map, after Fernando, "Percentage-Closer Soft Shadows" (2005)."""

from typing import Any, NamedTuple

import numpy as np

from ...checks import Floats
from ...kernels.jit import inline
from ...kernels.memory import get_point, look_up
from ...kernels.simd import Mask, Real, Vector, along, bits, dot, floor, maximum, minimum, vector, where

SPREAD = 0.05  # the tangent of the sun's angular radius
SHARPEST, WIDEST = 1.5, 40.0  # texels: a penumbra's radius
TILE = 16  # texels


def _disc(count: int) -> Floats:
    """(count, 3): x, y and radius of points spread evenly over the unit disc."""
    radius, angle = np.sqrt((np.arange(count) + 0.5) / count), np.arange(count) * np.pi * (3 - np.sqrt(5))
    return np.stack([radius * np.cos(angle), radius * np.sin(angle), radius], axis=1)


SEARCH, FILTER = _disc(7), _disc(28)


class Shadows(NamedTuple):
    """The scene as the sun sees it. Lengths along its rays are in texels too."""

    axes: Floats  # (4, 3): three rows from the camera's space, and then a shift
    side: int  # texels
    nearest: Any  # (side * side,) float32, with an empty border that is wider than any penumbra
    highest: Any  # ((side / TILE)²,): the most of `nearest` within a penumbra of each tile
    lift: float  # m, off a surface, which the map knows only to a texel


@inline
def _gap(shadows: Shadows, place: Vector, reach: Real, taps: Floats, k: int) -> tuple[Real, Mask]:
    """How far the map at one tap is above a place; and whether that is enough to hide the sun.

    What is only a little above and far aside cannot, which spares a sloping face its own shadow.
    """
    row, column = floor(along(place, 1) + reach * taps[k, 1]), floor(along(place, 0) + reach * taps[k, 0])
    gap = look_up(shadows.nearest, row * shadows.side + column) - along(place, 2)
    return gap, gap > maximum((reach * taps[k, 2] - SHARPEST) * (0.25 / SPREAD), 0.0)


@inline
def sunlight(shadows: Shadows, point: Vector, normal: Vector, wanted: Mask) -> Real:
    """The share of the sun that each lane's point sees. `normal` is its surface's, on the sunny side."""
    point, axes, edge = point + normal * shadows.lift, shadows.axes, WIDEST + 1
    place = vector(dot(get_point(axes, 0), point), dot(get_point(axes, 1), point), dot(get_point(axes, 2), point))
    place = place + get_point(axes, 3)
    x, y = along(place, 0) + 0.5, along(place, 1) + 0.5
    wanted = wanted & (x > edge) & (y > edge) & (x < shadows.side - edge) & (y < shadows.side - edge)
    place = vector(where(wanted, x, edge), where(wanted, y, edge), 1.0 - along(place, 2))
    tile = floor(along(place, 1) * (1 / TILE)) * (shadows.side // TILE) + floor(along(place, 0) * (1 / TILE))
    reach = (look_up(shadows.highest, tile) - along(place, 2)) * SPREAD
    wanted, none = wanted & (reach > 0.0), along(place, 0) * 0.0
    if not bits(wanted):
        return none + 1.0
    reach = minimum(maximum(where(wanted, reach, 0.0), SHARPEST), WIDEST)
    gap, blocks = _gap(shadows, place, none, SEARCH, 0)
    gaps, found = where(blocks, gap, 0.0), where(blocks, none + 1.0, 0.0)
    for k in range(len(SEARCH)):
        gap, blocks = _gap(shadows, place, reach, SEARCH, k)
        gaps, found = gaps + where(blocks, gap, 0.0), where(blocks, found + 1.0, found)
    wanted = wanted & (found > 0.0)
    if not bits(wanted & (found <= len(SEARCH))):  # each is in full sun or full shade
        return where(wanted, none, 1.0)
    reach, hidden = minimum(maximum(where(wanted, gaps / found * SPREAD, 0.0), SHARPEST), WIDEST), none
    for k in range(len(FILTER)):
        hidden = where(_gap(shadows, place, reach, FILTER, k)[1], hidden + 1.0 / len(FILTER), hidden)
    return where(wanted, where(found > len(SEARCH), none, 1.0 - hidden), 1.0)
