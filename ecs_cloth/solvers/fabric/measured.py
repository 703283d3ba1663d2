"""What a measured fabric adds to the linear laws: the steepening of its curves, and its weave.

A curve is its least slope, which the linear law takes, plus an excess that is read from a table. A fabric that needs
none of this has `None` for its `Law`, and then none of it is compiled.
"""

from typing import Any, NamedTuple

from ...checks import Floats
from ...kernels.jit import inline
from ...kernels.memory import load, look_up, store
from ...kernels.simd import (
    TINY,
    Real,
    absolute,
    along,
    bits,
    lane,
    largest,
    like,
    maximum,
    minimum,
    rough_inverse_sqrt,
    spread,
    where,
)
from ...kernels.simd_types import WIDTH

WEFT, WARP, SHEAR, WAYS = range(4)  # a rope or an isotropic mesh has only the first
CELLS = 512
ROWS = CELLS + 2  # of one curve: one for compression, the cells, and one for beyond its end


class Law(NamedTuple):
    table: Floats  # (regions x WAYS x ROWS, 4) the excess, over the linear modulus: slope, intercept, and energy at 0
    starts: Floats  # (WAYS, elements) the first row of each one's curve
    per_strain: Floats  # (WAYS,) cells; 0 if that way is straight everywhere
    toe: Floats  # (WAYS,) the strain up to which there is no excess, so that slack cloth need not look
    last: Floats  # (WAYS,) the row that the cycle is short enough for; past it a curve goes on straight
    settings: Floats  # (4,) the strain in each way that raises the alarm; 1 if a call is a second try
    reached: Floats  # (parts, 32) for each way, in eight lanes: the highest strain in this frame
    weave: Floats  # (k, elements), as a kind of cloth wants it; or empty


@inline
def _read(law: Law, way: int, starts: Real, strain: Real, stretch: Real, rest: Real) -> tuple[Real, Real]:
    """The excess tension times `rest`, and the energy times its square. `stretch` is the strain times `rest`."""
    row = look_up(law.table, starts + minimum(maximum(0.0, strain * law.per_strain[way] + 1.0), law.last[way]))
    slope, intercept = along(row, 0), along(row, 1) * rest
    return intercept + slope * stretch, along(row, 2) * rest * rest + (intercept + 0.5 * slope * stretch) * stretch


@inline
def _note(law: Law, part: int, way: int, strain: Real) -> None:
    store(law.reached[part], way * WIDTH, maximum(load(law.reached[part], way * WIDTH), strain))


@inline
def excess(law: Law, part: int, way: int, at: int, strain: Real, holds: Real) -> tuple[Real, Real]:
    """The tension and the energy per area that eight elements have beyond the linear ones, over their modulus."""
    strain = where(holds > 0.0, strain, 0.0)
    if not bits(strain > law.toe[way]):
        return spread(0.0), spread(0.0)
    _note(law, part, way, strain)
    return _read(law, way, load(law.starts[way], at), strain, strain, 1.0)


@inline
def excess_energy(law: Law | None, way: int, element: int, strain: float) -> float:
    """Of one element."""
    if law is None:
        return 0.0
    return float(lane(_read(law, way, spread(law.starts[way, element]), spread(strain), spread(strain), 1.0)[1], 0))


@inline
def steepened(law: Law | None, part: int, way: int, at: int, length: Real, rest: Real, holds: Real) -> Any:
    """The length at which a linear yarn would pull as hard, and the excess energy over its stiffness."""
    if law is None:
        return length, like(length, 0.0)
    stretch = where(holds * rest > 0.0, length - rest, 0.0)
    if not bits(stretch > rest * law.toe[way]):
        return length, like(length, 0.0)
    strain = stretch * rough_inverse_sqrt(rest * rest + TINY)  # only to find its row, so it needs no division
    _note(law, part, way, strain)
    tension, energy = _read(law, way, load(law.starts[way], at), strain, stretch, rest)
    return length + tension, energy


@inline
def locked(law: Law | None, part: int, at: int, skew: Real, unit: float, holds: Real) -> Any:
    """The same for a `skew`, which is the sine of the shear angle times `unit`."""
    if law is None:
        return skew, like(skew, 0.0)
    tension, energy = excess(law, part, SHEAR, at, absolute(skew) * (1.0 / unit), holds)
    return skew + where(skew < 0.0, -unit, unit) * tension, energy * (unit * unit)


@inline
def is_outrun(law: Law | None) -> bool:
    """Whether an element has gone on to where its curve is too steep for the cycle."""
    found = False
    if law is not None:
        for part in range(len(law.reached)):
            for way in range(WAYS):
                found |= largest(load(law.reached[part], way * WIDTH)) > law.settings[way]
    return found


@inline
def can_be_outrun(law: Law | None) -> bool:
    if law is None:
        return False
    return bool(min(min(law.settings[WEFT], law.settings[WARP]), law.settings[SHEAR]) < 1e300)
