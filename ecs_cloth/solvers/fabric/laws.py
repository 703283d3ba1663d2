"""The laws of `Fabric`, one element at a time. `docs/fabric.md` writes out the same energies.

Each returns forces and an energy. Whichever a caller ignores is not computed.
"""

from typing import NamedTuple

from ...checks import Bools, Floats
from ...kernels.jit import inline
from ...kernels.memory import fetch, store
from ...kernels.simd import (
    TINY,
    Real,
    Vector,
    dot,
    inverse_sqrt,
    length_and_inverse,
    like,
    maximum,
    minimum,
    root_and_inverse,
    rough_inverse_sqrt,
    square_plus,
    where,
)
from .measured import Law, steepened

POISSON = 0.3  # usual for thin sheets
SHORTEST_REST = 0.05  # of the initial length; an edge drawn in further gets no stiffer
RELAXATION_TIME = 0.01  # s, of the dashpots; it puts the peak of their loss near 16 Hz
BENDING_TIME = 0.1  # s; bending's viscosity over its stiffness, at a damping of 1
# Past its buckling load a triangle stands for wrinkles too fine to draw, and keeps this share of its
# stiffness. With all of it, a mesh could only fold along its own edges: it would lock.
WRINKLED = 0.005
MOST_WRINKLING = 0.2  # of its length; beyond that it stiffens again, so that it does not collapse
# A yarn pushes with at most this share of its stiffness times its length. A push that stayed finite as the
# length vanished would change direction faster than any step could follow.
BUCKLED = 0.25
SHORTEST_TANGENT = 0.9  # of the rest length; keeps a crushed edge from making its joints stiffer
# Explicit steps feed the fastest vibrations: across the kinks of wrinkling, through crushed edges, and
# where bending's stride resonates with them. Stretch is therefore judged this share of a cycle ahead,
# which is a viscosity that takes that energy back out, and is too weak to touch anything slower.
QUIETING = 0.04


class SolverState(NamedTuple):
    """One cloth's particles while it is being solved. A grid's rows are padded to whole lanes, so these are slots."""

    position: Floats  # (3, slots) m, plus the travel in `QUIETING` of a cycle
    velocity: Floats  # (3, slots) m/s
    steady: Floats  # (3, slots) m/s, gained in each fused cycle from forces that hold through the substep
    force: Floats  # (3, slots) N
    bending: Floats  # (3, slots) N, as a series of cycles began
    inverse_mass: Floats  # (slots,) 1/kg, pinned particles' too; 0 for padding
    free: Bools  # (slots,)
    slots: int
    rows: int  # a mesh is one row
    columns: int  # particles in a row, and the slots that it takes
    pitch: int


class Give(NamedTuple):
    """How `extra_strain` softens stretch: to a share of its stiffness up to a knee, with all of it beyond.

    Past the knee the law is the true fabric's, moved along by the extra strain. So no load can add more than that.
    """

    soft: float
    knee: float  # a length over its rest length
    tautest: Floats  # (8,) the least rest length over length so far


class Step(NamedTuple):
    """One cycle's coefficients."""

    dt: float  # s
    retained: float  # share of the velocity that drag leaves
    viscous: float  # stiffness of the damping branch, as a share of the elastic one
    creep: float  # share of its lag that a dashpot makes up
    give: Give | None  # with None, the code for it is not compiled
    law: Law | None  # likewise
    part: int


@inline
def _note(slackness: Real, holds: Real, give: Give) -> None:
    store(give.tautest, 0, minimum(fetch(give.tautest, 0), where(holds > 0.0, slackness, 1.0)))


@inline
def softened(pull: Real, slackness: Real, holds: Real, give: Give | None) -> Real:
    """A `pull` over stiffness and length, where the rest length is `slackness` of that length and `holds` is not 0."""
    if give is None:
        return pull
    _note(slackness, holds, give)
    return pull * give.soft + maximum(1.0 - slackness * give.knee, 0.0) * (1.0 - give.soft)


@inline
def softened_energy(energy: Real, length: Real, rest: Real, give: Give | None) -> Real:
    """Over the stiffness."""
    if give is None:
        return energy
    beyond = maximum(length - rest * give.knee, 0.0)
    return energy * give.soft + beyond * beyond * (0.5 * (1.0 - give.soft))


@inline
def _unsoftened(buckling: Real, give: Give | None) -> Real:
    """Euler's load depends on bending alone."""
    if give is None:
        return buckling
    return buckling * (1.0 / give.soft)


@inline
def dashpot(extent: Real, dashpots: Real, size: Real, step: Step) -> tuple[Real, Real]:
    """A spring and a dashpot in series, beside the elastic spring: a standard linear solid (Zener 1948).

    Returns the extent to add to the elastic one, and the new dashpots. A NaN dashpots starts at rest.
    The branch slips at a quarter of the element's `size`, so that it cannot feed on a shock.
    """
    lag = where(dashpots == dashpots, extent - dashpots, 0.0) * (1.0 - step.creep)
    lag = minimum(maximum(lag, -0.25 * size), 0.25 * size)
    return lag * step.viscous, extent - lag


@inline
def bar(
    span: Vector, rest: Real, stiffness: Real, dashpots: Real, step: Step, law: Law | None, way: int, at: int
) -> tuple[Vector, Real, Real]:
    """A length of yarn: the force on its first end, its dashpots, and its energy. The last three say which curve."""
    length, inverse = length_and_inverse(span)
    steeper, more = steepened(law, step.part, way, at, length, rest, stiffness)
    viscous, dashpots = dashpot(steeper, dashpots, rest, step)
    stretch, buckled = length - rest, rest * (1.0 / (1.0 + BUCKLED))
    stored = where(length < buckled, BUCKLED * (buckled * rest - length * length), stretch * stretch)
    pull = softened(maximum((steeper - rest + viscous) * inverse, -BUCKLED), rest * inverse, stiffness, step.give)
    return (
        span * (stiffness * pull),
        dashpots,
        stiffness * softened_energy(0.5 * stored + more, length, rest, step.give),
    )


@inline
def yarn_pull(per_length: Real, rest: Real, slack: Real, stiffness: Real, step: Step) -> Real:
    """`bar`'s force over its span, while its dashpot stands still. `slack` includes the dashpot's share."""
    pull = maximum(1.0 + step.viscous - slack * per_length, -BUCKLED)
    return stiffness * softened(pull, rest * per_length, stiffness, step.give)


class Cell(NamedTuple):
    """A grid's cell at rest."""

    falling: float  # the weights of its diagonals' squares, at which they balance
    rising: float
    least: float  # m²; keeps the forces bounded as a cell is crushed to a point
    unit: float  # m of skew for each radian of shear


@inline
def skew_of(falling: Vector, rising: Vector, cell: Cell) -> tuple[Real, Real]:
    """A cell resists a difference between its diagonals, which neither stretch nor twist changes.

    Returns that difference, in m, and 1 / their sum; both by way of their squares, which takes no root of either.
    """
    first, second = dot(falling, falling), dot(rising, rising)
    per_sum = rough_inverse_sqrt(2.0 * first + (2.0 * second + cell.least))
    return (cell.falling * first - cell.rising * second) * per_sum, per_sum


@inline
def shear_pulls(skew: Real, per_sum: Real, force: Real, cell: Cell) -> tuple[Real, Real]:
    """Along each diagonal, over its span, from the `force` that resists the `skew`. The second is a push."""
    pull, share = 2.0 * force * per_sum, skew * per_sum
    return pull * (cell.falling - share), pull * (cell.rising + share)


@inline
def tangent(span: Vector, rest: Real) -> tuple[Vector, Real, Real]:
    """An edge's direction, 1 / the length that scales it, and 1 if that is its own length."""
    square, least = square_plus(span, TINY), rest * rest * SHORTEST_TANGENT**2
    inverse = inverse_sqrt(maximum(square, least))
    return span * inverse, inverse, like(square, where(square > least, 1.0, 0.0))


@inline
def across(along: tuple[Vector, Real, Real], change: Vector) -> Vector:
    """How a tangent responds to a `change` of its span. The map is its own transpose."""
    direction, inverse, normalised = along
    return (change - direction * (dot(direction, change) * normalised)) * inverse


@inline
def joint(
    spans: tuple[Vector, Vector],
    rates: tuple[Vector, Vector],
    rests: tuple[Real, Real],
    rest_turn: Real,
    stiffness: Real,
    retardation: float,
) -> tuple[Vector, Vector, Real]:
    """Two edges in a row resist a change in their turn, `2 sin(angle / 2)`: a discrete curvature, as in elastic rods.

    Returns the forces on the two outer particles, which the middle one balances, and the energy.
    """
    before, after = tangent(spans[0], rests[0]), tangent(spans[1], rests[1])
    turn, inverse = length_and_inverse(after[0] - before[0])
    inward = (after[0] - before[0]) * inverse
    rate = dot(inward, across(after, rates[1]) - across(before, rates[0]))
    excess = turn - rest_turn
    moment = inward * (stiffness * (excess + retardation * rate))
    return -across(before, moment), -across(after, moment), 0.5 * stiffness * excess * excess


@inline
def straight_moment(turn: Vector, rate: Vector, stiffness: Real, retardation: float) -> Vector:
    """`joint`'s moment where the edges are in line at rest, from the difference of their tangents and its `rate`."""
    return turn * (stiffness * (1.0 + retardation * dot(turn, rate) / square_plus(turn, TINY)))


@inline
def _tension_field(major: Real, minor: Real, poisson: float, buckling: Real) -> tuple[Real, Real, Real]:
    """Stresses and energy per unit modulus, from the principal strains: plane stress, with a floor.

    The floor is the relaxed energy of tension-field theory (Pipkin 1986), moved from zero to Euler's buckling load.
    """
    second = maximum((minor + poisson * major) * (1.0 / (1.0 - poisson * poisson)), -buckling)
    first = maximum(major + poisson * second, -buckling)
    return first, second, first * (major - 0.5 * first + poisson * second) + second * (minor - 0.5 * second)


@inline
def _principal_stresses(major: Real, minor: Real, poisson: float, buckling: Real) -> tuple[Real, Real, Real]:
    """`_tension_field`, with some stiffness left in wrinkles."""
    first, second, relaxed = _tension_field(major, minor, poisson, buckling)
    taut_major = (major + poisson * minor) * (1.0 / (1.0 - poisson * poisson))
    taut_minor = (minor + poisson * major) * (1.0 / (1.0 - poisson * poisson))
    taut = 0.5 * (taut_major * major + taut_minor * minor)
    crush_major, crush_minor = minimum(major + MOST_WRINKLING, 0.0), minimum(minor + MOST_WRINKLING, 0.0)
    return (
        first + WRINKLED * (taut_major - first) + 0.25 * crush_major,
        second + WRINKLED * (taut_minor - second) + 0.25 * crush_minor,
        relaxed + WRINKLED * (taut - relaxed) + 0.125 * (crush_major * crush_major + crush_minor * crush_minor),
    )


@inline
def membrane(
    aa: Real, bb: Real, ab: Real, poisson: float, buckling: Real, holds: Real, give: Give | None
) -> tuple[Real, Real, Real, Real]:
    """Isotropic cloth, from the dot products of its deformation gradient's columns, a and b.

    Returns the same three entries of the second Piola stress, and the energy per area, per unit modulus.
    """
    mean, half_difference = 0.5 * (aa + bb), 0.5 * (aa - bb)
    radius, per_radius = root_and_inverse(half_difference * half_difference + ab * ab + TINY)
    major, per_major = root_and_inverse(maximum(mean + radius, 1e-4))
    minor, per_minor = root_and_inverse(maximum(mean - radius, 1e-4))
    first, second, energy = _principal_stresses(major - 1.0, minor - 1.0, poisson, _unsoftened(buckling, give))
    if give is not None:  # past the knee: the same fabric, cut so much larger, and so slack until then
        _note(per_major, holds, give)
        more = _tension_field(major - give.knee, minor - give.knee, poisson, 0.0)
        first, second = (
            first * give.soft + more[0] * (1.0 - give.soft),
            second * give.soft + more[1] * (1.0 - give.soft),
        )
        energy = energy * give.soft + more[2] * (1.0 - give.soft)
    first, second = first * per_major, second * per_minor
    even, uneven = 0.5 * (first + second), 0.5 * (first - second) * per_radius
    return even + uneven * half_difference, even - uneven * half_difference, uneven * ab, energy
