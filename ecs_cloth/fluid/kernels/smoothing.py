"""The cubic spline, which reaches two spacings, and what a flat wall adds to it."""

import math

from ecs_cloth.ext.simd import Real, inline, maximum, sqrt, where

REACH = 2.0  # spacings
OWN_FILL = 1 / math.pi
WALL_VIRIAL = 1.82  # of a layer one spacing away, -q slope(q) / 3 over fill(q), each summed
# Nearer than this the spline flattens, so that pressure would not part two particles. Here it goes on
# straight instead (Thomas and Couchman 1992).
_STEEPEST = 2 / 3


@inline
def fill(q: Real) -> Real:
    """The share of the rest density that a neighbour gives."""
    far, near = maximum(2.0 - maximum(q, _STEEPEST), 0.0), maximum(1.0 - maximum(q, _STEEPEST), 0.0)
    return (0.25 * far * far * far - near * near * near + maximum(_STEEPEST - q, 0.0)) * OWN_FILL


@inline
def slope(q: Real) -> Real:
    """`fill`'s derivative; it is negative."""
    far, near = maximum(2.0 - q, 0.0), maximum(1.0 - q, 0.0)
    return where(q < _STEEPEST, -1.0, 3.0 * near * near - 0.75 * far * far) * OWN_FILL


@inline
def fill_and_steepness(q: Real, inverse: Real, is_flat: bool) -> tuple[Real, Real]:
    """`fill`, and `slope` over `q`, whose `inverse` is given.

    In a flat world a particle stands for an endless row, a spacing apart, of which three are in reach. So a slice
    flows just as a stack of slices would, and meets the same walls.
    """
    if not is_flat:
        return fill(q), slope(q) * inverse
    beside = sqrt(q * q + 1.0)
    return fill(q) + 2.0 * fill(beside), slope(q) * inverse + 2.0 * slope(beside) / beside


@inline
def own_fill(is_flat: bool) -> float:
    return OWN_FILL * (1.5 if is_flat else 1.0)


@inline
def _layer(q: float) -> tuple[float, float]:
    """`fill` summed over a plane of particles this far away, and its derivative."""
    if q >= 1.0:
        far = max(2.0 - q, 0.0)
        return far**4 * (0.25 - 0.1 * far), -0.5 * q * far**3
    return 0.7 - q * q * (1.0 - q * q * (0.75 - 0.3 * q)), -2.0 * q * (1.0 - q * q * (1.5 - 0.75 * q))


@inline
def wall_fill(q: float) -> tuple[float, float]:
    """What a wall at this distance adds, and its derivative, with no wall particles (Eitzlmayr et al. 2014).

    The wall stands for the mirror image of the particle's own layer. So a row half a spacing from it has
    just the rest density, and is pushed as hard as by a row of its own kind.
    """
    image = max(2.0 * q, _STEEPEST)
    share, change = _layer(image)
    return min(share + change * (2.0 * q - image), 0.9), 2.0 * change


@inline
def wall_drag(q: float) -> float:
    """On a particle that slides along a wall with no slip, in units of viscosity / spacing²."""
    image = max(2.0 * q, _STEEPEST)
    return -4.0 * _layer(image)[1] / image
