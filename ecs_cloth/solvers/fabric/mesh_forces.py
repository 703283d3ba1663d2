"""`Fabric` on a triangle mesh: a membrane in each triangle, and bending from the angles at its sides.

The membrane is a constant-strain triangle. Bending is the shape operator of mid-edge normals, averaged over the
triangle (Gingold et al., "A Discrete Model for Inelastic Deformation of Thin Shells", 2004).
"""

from typing import Any, NamedTuple

from ...checks import Floats, Ints
from ...kernels.jit import inline, kernel
from ...kernels.memory import (
    fetch,
    gather,
    gather_points,
    gather_spans,
    load,
    load_points,
    scatter_add_points,
    scatter_points,
    store,
    store_points,
)
from ...kernels.simd import (
    TINY,
    Real,
    Vector,
    along,
    bits,
    cross,
    dot,
    length_and_inverse,
    like,
    maximum,
    minimum,
    root_and_inverse,
    rough_inverse_sqrt,
    spread,
    sqrt,
    square_plus,
    total,
    vector,
)
from ...kernels.simd_types import WIDTH
from .laws import Give, SolverState, Step, dashpot
from .measured import Law
from .rope_forces import Bars, bar_energy
from .weave import face_law, judged_squares

BLOCK = 128  # triangles whose working values stay in the nearest cache
# A strain's size has a corner at zero, across which explicit steps would feed rounding errors until they wrinkled.
LEAST_FOLLOWED = 1e-6
FADING = 0.27  # 4 less the square of an `angle` of 150°


class Membranes(NamedTuple):
    size: int
    corners: Ints  # (3, f)
    frame: Floats  # (3, f) 1/m: the inverse of the rest sides from corner 0, which is upper triangular
    stiffness: Floats  # (f,) N m: modulus times area; 0 if a side is retired
    buckling: Floats  # (f,) the greatest compression, as a share of the modulus
    poisson: float


class Hinges(NamedTuple):
    """An entry for each edge, in `Order`. Side k of a triangle is opposite its corner k."""

    size: int
    sides: Ints  # (3, f) hinges
    ends: Ints  # (2, m) points
    wings: Ints  # (2, m) the triangle in which an edge runs from i to j, and the other
    places: Ints  # (2, m) where in `shares` each of those has the edge; a zero's place if it is no hinge
    apart: int  # the sides' starts in `shares`
    rest: Floats  # (2, m) cosine and sine of the angle at rest
    coupling: Floats  # (6, f) N m: moments from the three angles, as 00, 11, 22, 12, 20, 01
    least_height: Floats  # (f,) m; keeps the forces on a crushed triangle bounded
    leeway: Floats  # (f,) how many times the viscosity that the stiffest hinge can bear is stable here
    normal: Floats  # (f, 4) working space, from here on
    spin: Floats  # (f, 4) 1/s
    per_area: Floats  # (f,) 1/m²
    shares: Floats  # (3 apart + 1,) N m: each triangle's moments
    angle: Floats  # (m,)
    rate: Floats  # (m,) 1/s
    leverage: Floats  # (m,) 1/m
    moment: Floats  # (m,) N m


class Parts(NamedTuple):
    """Runs of triangles and of edges, for threads. Each has its own sums, so the bits are the same on any."""

    faces: Ints  # (k + 1,) where each starts, at a multiple of eight
    edges: Ints
    reach: Ints  # (k, 2) the points from which to which its triangles reach
    offsets: Ints  # (k,) what it adds to a point to get its row of `forces`
    forces: Floats  # (rows, 4) N
    totals: Ints  # (slots,) the row in which each particle's sum ends up
    blocks: Floats  # (k, 4, 3, BLOCK)
    alerts: Ints  # (k, 16) the first is 1 if one of its triangles must be judged
    retardation: Floats  # (2,) s: that which the stiffest hinge can bear, and that which is wanted


class Shell(NamedTuple):
    """Triangles and points are in `Order`. Bars go by edge id, and join particles."""

    membranes: Membranes
    bars: Bars  # for the edges that broken triangles leave behind, and for hems
    hinges: Hinges
    sides: Ints  # (3, f) edge ids
    places: Ints  # (slots,) each particle's point
    points: Floats  # (slots, 4) working space: positions and velocities with x, y and z together
    speeds: Floats
    parts: Parts
    stored: Floats  # (f,) each membrane's energy in the last cycle, over its stiffness
    longest: Floats  # (3, f) m²: each side's greatest squared length since its strain was last noted


@inline
def _sides(sheet: Membranes, points: Floats, at: int) -> tuple[Vector, Vector, Vector]:
    to_second = gather_spans(sheet.frame, points, sheet.corners[0], sheet.corners[1], at)
    from_third = gather_spans(sheet.frame, points, sheet.corners[2], sheet.corners[0], at)
    return -(from_third + to_second), from_third, to_second


@inline
def copy_points(values: Floats, points: Floats, places: Ints) -> None:
    for at in range(0, len(places), WIDTH):
        scatter_points(points, places, at, load(values, at))


@inline
def _stretched(sheet: Membranes, sides: tuple[Vector, Vector, Vector], at: int) -> tuple[Vector, Vector]:
    """The columns of the deformation gradient."""
    _, second, first = sides
    return first * fetch(sheet.frame[0], at), first * fetch(sheet.frame[1], at) - second * fetch(sheet.frame[2], at)


@inline
def _products(a: Vector, b: Vector) -> tuple[Real, Real, Real]:
    return dot(a, a), dot(b, b), dot(a, b)


@inline
def _stress(sheet: Membranes, at: int, products: Any, give: Give | None, law: Law | None, part: int) -> Any:
    return face_law(law, part, at, products, sheet.poisson, fetch(sheet.buckling, at), fetch(sheet.stiffness, at), give)


@inline
def _damping(stored: Real, dashpots: Floats, at: int, step: Step) -> Real:
    """A factor on the stress. The dashpot follows the strain's size only, so a slack triangle stays slack."""
    size, per_size = root_and_inverse(maximum(2.0 * stored, LEAST_FOLLOWED**2))
    remembered = minimum(like(size, load(dashpots, at)), size * (1.0 + 1.0 / step.viscous))
    viscous, remembered = dashpot(size, remembered, 1.0, step)
    store(dashpots, at, remembered)
    return 1.0 + viscous * per_size


@inline
def stretch(shell: Shell, part: int, forces: Floats, dashpots: Floats, step: Step) -> None:
    """In short loops over a block: the processor overlaps their turns, as it cannot those of one long one."""
    sheet, block = shell.membranes, shell.parts.blocks[part]
    along, across, metric, stress = block[0], block[1], block[2], block[3]
    for start in range(shell.parts.faces[part], shell.parts.faces[part + 1], BLOCK):
        count = min(BLOCK, shell.parts.faces[part + 1] - start)
        for k in range(0, count, WIDTH):
            first, second, third = sides = _sides(sheet, shell.points, start + k)
            a, b = _stretched(sheet, sides, start + k)
            squares, products = vector(dot(first, first), dot(second, second), dot(third, third)), _products(a, b)
            squares = judged_squares(step.law, start + k, squares, products, fetch(sheet.stiffness, start + k))
            store(shell.longest, start + k, maximum(fetch(shell.longest, start + k), squares))
            store(along, k, a)
            store(across, k, b)
            store(metric, k, vector(products[0], products[1], products[2]))
        for k in range(0, count, WIDTH):
            products = fetch(metric[0], k), fetch(metric[1], k), fetch(metric[2], k)
            aa, bb, ab, stored = _stress(sheet, start + k, products, step.give, step.law, part)
            store(stress, k, vector(aa, bb, ab))
            store(shell.stored, start + k, stored)
        for k in range(0, count, WIDTH):
            damping = _damping(fetch(shell.stored, start + k), dashpots[1], start + k, step)
            store(stress, k, fetch(stress, k) * (-damping * fetch(sheet.stiffness, start + k)))
        for k in range(0, count, WIDTH):
            at, a, b, ab = start + k, fetch(along, k), fetch(across, k), fetch(stress[2], k)
            first, second = a * fetch(stress[0], k) + b * ab, a * ab + b * fetch(stress[1], k)
            first = first * fetch(sheet.frame[0], at) + second * fetch(sheet.frame[1], at)
            second *= fetch(sheet.frame[2], at)
            scatter_add_points(forces, sheet.corners[0], at, -(first + second))
            scatter_add_points(forces, sheet.corners[1], at, first)
            scatter_add_points(forces, sheet.corners[2], at, second)


@inline
def _per_area(h: Hinges, sides: tuple[Vector, Vector, Vector], doubled_area: Real, at: int) -> Real:
    square = square_plus(sides[0], square_plus(sides[1], square_plus(sides[2], TINY)))
    extent = square * rough_inverse_sqrt(square)
    return 1.0 / maximum(doubled_area, extent * fetch(h.least_height, at) + TINY)


@inline
def measure_normals(shell: Shell, faces: range) -> None:
    h, corners = shell.hinges, shell.membranes.corners
    for at in faces:
        sides = _sides(shell.membranes, shell.points, at)
        area = cross(sides[0], sides[1])
        size, inverse = length_and_inverse(area)
        normal, spin = area * inverse, area * 0.0
        for k in range(3):
            spin += sides[k] * dot(gather_points(shell.speeds, corners[k], at), normal)
        store_points(h.normal, at, normal)
        store(h.per_area, at, _per_area(h, sides, size, at))
        store_points(h.spin, at, spin * fetch(h.per_area, at))


@inline
def measure_angles(shell: Shell, edges: range) -> None:
    """Set each hinge's `angle`, as `2 sin(change / 2)`, its `rate` and its `leverage`."""
    h, ends = shell.hinges, shell.hinges.ends
    for at in edges:
        span = gather_spans(h.angle, shell.points, ends[0], ends[1], at)
        inverse = length_and_inverse(span)[1]
        one, other = gather_points(h.normal, h.wings[0], at), gather_points(h.normal, h.wings[1], at)
        cosine, sine = dot(one, other), dot(cross(one, other), span) * inverse
        rest_cosine, rest_sine = fetch(h.rest[0], at), fetch(h.rest[1], at)
        cosine, sine = cosine * rest_cosine + sine * rest_sine, sine * rest_cosine - cosine * rest_sine
        # Folded right back, the cosine alone is lost in rounding.
        half_cosine, per_half = root_and_inverse(maximum(0.5 + 0.5 * cosine, 0.25 * sine * sine + 1e-12))
        rate = dot(gather_points(h.spin, h.wings[1], at) - gather_points(h.spin, h.wings[0], at), span) * inverse
        store(h.angle, at, sine * per_half)
        store(h.rate, at, half_cosine * rate)
        store(h.leverage, at, half_cosine * inverse)


@inline
def _by_side(values: Floats, h: Hinges, at: int) -> Vector:
    return vector(gather(values, h.sides[0], at), gather(values, h.sides[1], at), gather(values, h.sides[2], at))


@inline
def _from_others(h: Hinges, at: int, angles: Vector) -> Vector:
    a, b, c = along(angles, 0), along(angles, 1), along(angles, 2)
    bc, ca, ab = fetch(h.coupling[3], at), fetch(h.coupling[4], at), fetch(h.coupling[5], at)
    return vector(ab * b + ca * c, bc * c + ab * a, ca * a + bc * b)


@inline
def _moments(h: Hinges, at: int, retardation: Real | float) -> tuple[Vector, Real]:
    """By side, and the energy.

    An angle changes sign as its hinge folds through itself, and the triangle's other hinges would chatter at that
    jump. So in the last 30° of a fold, its coupling to them fades smoothly out of the energy.
    """
    angles, viscous = _by_side(h.angle, h, at), _by_side(h.rate, h, at) * retardation
    own, squares = fetch(h.coupling, at) * (angles + viscous), angles * angles
    if bits(maximum(maximum(along(squares, 0), along(squares, 1)), along(squares, 2)) > 4.0 - FADING):
        beyond = maximum(squares - (4.0 - FADING), 0.0) * (1.0 / FADING)
        share = 1.0 - beyond * beyond
        elastic = _from_others(h, at, angles * share)
        others = elastic * (share - (4.0 / FADING) * squares * beyond) + _from_others(h, at, viscous * share) * share
        return own + others, 0.5 * dot(own + elastic * share, angles)
    moments = own + _from_others(h, at, angles + viscous)
    return moments, 0.5 * dot(moments, angles)


@inline
def share_moments(h: Hinges, faces: range, stable: float, wanted: float) -> None:
    """Both are retardations, in s. One sliver must not take the damping from the whole mesh."""
    for at in faces:
        moments = _moments(h, at, minimum(fetch(h.leeway, at) * stable, wanted))[0]
        for k, moment in enumerate((along(moments, 0), along(moments, 1), along(moments, 2))):
            store(h.shares, k * h.apart + at, moment)


@inline
def sum_moments(h: Hinges, edges: range) -> None:
    for at in edges:
        store(
            h.moment,
            at,
            (gather(h.shares, h.places[0], at) + gather(h.shares, h.places[1], at)) * fetch(h.leverage, at),
        )


@inline
def add_bending(shell: Shell, faces: range, forces: Floats) -> None:
    h, corners = shell.hinges, shell.membranes.corners
    for at in faces:
        sides, normal = _sides(shell.membranes, shell.points, at), load_points(h.normal, at)
        torque = normal * 0.0
        for k in range(3):
            torque += sides[k] * gather(h.moment, h.sides[k], at)
        torque *= fetch(h.per_area, at)
        for k in range(3):
            scatter_add_points(forces, corners[k], at, normal * dot(sides[k], torque))


@inline
def energy(shell: Shell, m: SolverState, dashpots: Floats, step: Step) -> Real:
    sheet = shell.membranes
    stored = bar_energy(shell.bars, m, dashpots[0], step, None)
    copy_points(m.position, shell.points, shell.places)
    measure_normals(shell, range(0, sheet.size, WIDTH))
    measure_angles(shell, range(0, shell.hinges.size, WIDTH))
    for at in range(0, sheet.size, WIDTH):
        a, b = _stretched(sheet, _sides(sheet, shell.points, at), at)
        stretching = _stress(sheet, at, _products(a, b), step.give, step.law, 0)[3]
        stored += fetch(sheet.stiffness, at) * stretching + _moments(shell.hinges, at, 0.0)[1]
    return total(stored)


@kernel
def side_stresses(sheet: Membranes, points: Floats, give: Give | None, law: Law | None, out: Floats) -> None:
    """Fill `out` (2, 3, f), per unit modulus: the normal stress along each side, and what `membrane` gives."""
    for at in range(0, sheet.size, WIDTH):
        sides = _sides(sheet, points, at)
        alpha, beta, gamma = fetch(sheet.frame[0], at), fetch(sheet.frame[1], at), fetch(sheet.frame[2], at)
        a, b = _stretched(sheet, sides, at)
        aa, bb, ab, _ = _stress(sheet, at, _products(a, b), give, law, 0)
        store(out[1], at, vector(aa, bb, ab))
        along, across = a * aa + b * ab, a * ab + b * bb
        # The sides' directions in the rest frame, up to scale.
        for k, (x, y) in enumerate(((-beta - gamma, alpha), (beta, -alpha), (gamma, spread(0.0)))):
            traction = (along * x + across * y) / sqrt(x * x + y * y)
            store(out[0, k], at, dot(traction, sides[k]) * length_and_inverse(sides[k])[1])
