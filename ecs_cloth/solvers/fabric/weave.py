"""A triangle of measured fabric: isotropic with a curve, or woven.

A woven one has the energy of its two yarns and of the angle between them. It wrinkles as an isotropic one does: the
stress is the nearest, in energy, that has no compression beyond the buckling load (Epstein and Forcinito 2001).
"""

from typing import Any

from ...kernels.jit import inline
from ...kernels.memory import load
from ...kernels.simd import (
    TINY,
    Real,
    Vector,
    absolute,
    bits,
    maximum,
    minimum,
    root_and_inverse,
    sqrt,
    where,
)
from .laws import MOST_WRINKLING, WRINKLED, Give, membrane
from .measured import WARP, WEFT, Law, excess, locked

# The rows of a mesh's `Law.weave`: of twice the warp's angle; the roots of the yarns' moduli, and the shear modulus,
# over the mean; how the yarns are coupled; 1 / the root of the two roots; and three for the sides' squared rest
# lengths, negative for a side that is judged by the weft.
COSINE, SINE, ROOT_WEFT, ROOT_WARP, RIGIDITY, COUPLING, PER_ROOT, SIDES = range(8)
LEAST_STRETCH = 0.7  # a yarn that is crushed further makes the shear no stiffer
# Times Euler's load, for a whole wave within the triangle. A weave shears so easily that this does not lock its folds.
HIDDEN = 4.0
MOST_STEPS, NEAR_ENOUGH = 12, 1 + 1e-6


@inline
def _turned(law: Law, at: int, first: Real, second: Real, mixed: Real) -> tuple[Real, Real, Real]:
    """A symmetric tensor, from the triangle's frame to (warp, weft), or back."""
    cosine, sine = load(law.weave[COSINE], at), load(law.weave[SINE], at)
    mean, half_difference = 0.5 * (first + second), 0.5 * (first - second)
    uneven = half_difference * cosine + mixed * sine
    return mean + uneven, mean - uneven, half_difference * sine - mixed * cosine


@inline
def _wrinkling(even: Real, uneven: Real, shear: Real, a: Real, c: Real) -> tuple[Real, Real, Real]:
    """How much slack brings a stress back to the cone `even >= hypot(uneven, shear)`, and the direction there.

    The three moduli are a, 1 - a and c. Newton's method on the inverse of the norm rises to the root from below, as
    in a trust region (Moré and Sorensen 1983).
    """
    slack = maximum(maximum(-even / a, 0.0), maximum(absolute(uneven) - even, (absolute(shear) - even) / (a + c)))
    u = v = slack
    for _ in range(MOST_STEPS):
        first, second = 1.0 / maximum(even + slack, TINY), 1.0 / maximum(even + (a + c) * slack, TINY)
        u, v = minimum(maximum(uneven * first, -1.0), 1.0), minimum(maximum(shear * second, -1.0), 1.0)
        square = u * u + v * v
        if not bits(square > NEAR_ENOUGH):
            break
        step = (sqrt(square) - 1.0) * square / (u * u * first + v * v * second * (a + c) + TINY)
        slack += where(square > NEAR_ENOUGH, step, 0.0)
    return slack, u, v


@inline
def _linear(law: Law, at: int, warp: Real, weft: Real, sine: Real, buckling: Real) -> tuple[Real, Real, Real, Real]:
    """Three stresses and the energy. In terms of strains that are scaled to their moduli, the law is diagonal."""
    r, s, per_root = load(law.weave[ROOT_WARP], at), load(law.weave[ROOT_WEFT], at), load(law.weave[PER_ROOT], at)
    a, rigidity = 0.5 + 0.5 * load(law.weave[COUPLING], at), load(law.weave[RIGIDITY], at)
    added, apart, c = r * warp + s * weft, r * warp - s * weft, rigidity * per_root * per_root
    even, uneven, shear, floor = (
        a * added,
        (1.0 - a) * apart,
        rigidity * sine,
        0.5 * HIDDEN * buckling * per_root * per_root,
    )
    slack, u, v = _wrinkling(even + floor * (r + s), uneven + floor * (s - r), shear * per_root, a, c)
    eased = slack * (1.0 - WRINKLED)
    energy = even * added + uneven * apart + shear * sine - eased * slack * (a + (1.0 - a) * u * u + c * v * v)
    even, uneven = even + a * eased, uneven - (1.0 - a) * eased * u
    return r * (even + uneven), s * (even - uneven), shear - rigidity * per_root * eased * v, 0.5 * energy


@inline
def _yarn(law: Law, part: int, way: int, at: int, strain: Real, holds: Real) -> tuple[Real, Real]:
    """Its stress and energy beyond the linear law: from its curve, and so that it does not collapse."""
    root, crush = load(law.weave[ROOT_WEFT + way], at), minimum(strain + MOST_WRINKLING, 0.0)
    tension, energy = excess(law, part, way, at, strain, holds)
    return root * root * (tension + 0.25 * crush), root * root * (energy + 0.125 * crush * crush)


@inline
def _woven(law: Law, part: int, at: int, aa: Real, bb: Real, ab: Real, buckling: Real, holds: Real) -> Any:
    aa, bb, ab = _turned(law, at, aa, bb, ab)
    (warp, per_warp), (weft, per_weft) = root_and_inverse(maximum(aa, 1e-4)), root_and_inverse(maximum(bb, 1e-4))
    m, n = minimum(per_warp, 1.0 / LEAST_STRETCH), minimum(per_weft, 1.0 / LEAST_STRETCH)
    sine, rigidity = ab * m * n, load(law.weave[RIGIDITY], at)
    first, second, shear, energy = _linear(law, at, warp - 1.0, weft - 1.0, sine, buckling)
    along, across = _yarn(law, part, WARP, at, warp - 1.0, holds), _yarn(law, part, WEFT, at, weft - 1.0, holds)
    steeper, locking = locked(law, part, at, sine, 1.0, holds)
    shear += rigidity * (steeper - sine)
    first = (first + along[0] - where(warp > LEAST_STRETCH, shear * sine * m, 0.0)) * per_warp
    second = (second + across[0] - where(weft > LEAST_STRETCH, shear * sine * n, 0.0)) * per_weft
    aa, bb, ab = _turned(law, at, first, second, shear * m * n)
    return aa, bb, ab, energy + along[1] + across[1] + rigidity * locking


@inline
def face_law(
    law: Law | None, part: int, at: int, metric: Any, poisson: float, buckling: Real, holds: Real, give: Give | None
) -> tuple[Real, Real, Real, Real]:
    """As `membrane`, for eight triangles of any fabric.

    An isotropic curve is read at the strain that a strip would need to hold the linear law's energy. So a strip follows
    it exactly, with the same Poisson ratio all the way.
    """
    if law is None:
        return membrane(metric[0], metric[1], metric[2], poisson, buckling, holds, give)
    if len(law.weave):
        return _woven(law, part, at, metric[0], metric[1], metric[2], buckling, holds)  # type: ignore[no-any-return]
    aa, bb, ab, energy = membrane(metric[0], metric[1], metric[2], poisson, buckling, holds, None)
    size, per_size = root_and_inverse(maximum(2.0 * energy, TINY))
    tension, more = excess(law, part, WEFT, at, size, holds)
    factor = 1.0 + tension * per_size
    return aa * factor, bb * factor, ab * factor, energy + more


@inline
def judged_squares(law: Law | None, at: int, squares: Vector, metric: Any, holds: Real) -> Vector:
    """The sides' squared lengths as tearing sees them. In a weave, each is stretched as its nearest yarn is."""
    if law is None:
        return squares
    if not len(law.weave):
        return squares
    warp, weft, _ = _turned(law, at, metric[0], metric[1], metric[2])
    rests = load(law.weave[SIDES:], at)
    return where(holds > 0.0, maximum(rests, 0.0) * warp - minimum(rests, 0.0) * weft, squares)
