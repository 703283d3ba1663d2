"""Corotated elastic forces on particles, eight at a time.

A particle's deformation F is the least-squares fit to its bonds. The fit is blind to a zigzag among neighbours, so each
bond is also a spring on its departure from the fit (Ganzenmüller 2015).
"""

from typing import Any, NamedTuple

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    TINY,
    WIDTH,
    Matrix,
    Real,
    absolute,
    along,
    bits,
    cofactors,
    dot,
    first_lanes,
    gather_points,
    get_point,
    inline,
    inverse_sqrt,
    kernel,
    load,
    load_points,
    maximum,
    put_point,
    quick_total,
    scatter_add_points,
    spread,
    store,
    store_points,
    symmetric_product,
    times,
    vector,
    where,
)
from ecs_cloth.soft import Fields

from .bonds import Bonds, Ties

ZIGZAG = 1.0  # that spring's stiffness, over the shear modulus


class Stiffness(NamedTuple):
    bonds: Bonds
    bulk: float  # Pa: λ
    shear: float  # Pa: μ
    rotation: tuple[Floats, Floats, Floats]  # each (3, n): a column, as `add_forces` last found it
    spans: Floats  # (3, slots of a block) working space


@inline
def _deformation(solid: Stiffness, points: Floats, row: int) -> Matrix:
    bonds, own = solid.bonds, load_points(points, row)
    a = b = c = spread(vector(0.0, 0.0, 0.0))
    first = bonds.first[row // WIDTH]
    for slot in range(first, bonds.first[row // WIDTH + 1], WIDTH):
        span, rest = gather_points(points, bonds.other, slot) - own, load(bonds.span, bonds.pattern[slot // WIDTH])
        store(solid.spans, slot - first, span)
        a, b, c = a + span * along(rest, 0), b + span * along(rest, 1), c + span * along(rest, 2)
    return _product((a, b, c), _load(bonds.inverse, row))


@inline
def _pull_bonds(solid: Stiffness, f: Matrix, stress: Matrix, row: int, scale: float, out: Floats) -> None:
    bonds, total = solid.bonds, spread(vector(0.0, 0.0, 0.0))
    volume, spring = load(bonds.volume, row) * scale, load(bonds.firmness, row) * (ZIGZAG * solid.shear * scale)
    a, b, c = _product(stress, _load(bonds.inverse, row))
    pulls = a * volume - f[0] * spring, b * volume - f[1] * spring, c * volume - f[2] * spring
    first = bonds.first[row // WIDTH]
    for slot in range(first, bonds.first[row // WIDTH + 1], WIDTH):
        pull = times(pulls, load(bonds.span, bonds.pattern[slot // WIDTH]))
        pull += load(solid.spans, slot - first) * (load(bonds.weight, bonds.pattern[slot // WIDTH]) * spring)
        scatter_add_points(out, bonds.other, slot, -pull)
        total += pull
    scatter_add_points(out, None, row, total)


@inline
def _load(columns: Any, row: int) -> Matrix:
    return load(columns[0], row), load(columns[1], row), load(columns[2], row)


@inline
def _product(a: Matrix, b: Matrix) -> Matrix:
    return times(a, b[0]), times(a, b[1]), times(a, b[2])


@inline
def _inner(a: Matrix, b: Matrix) -> Real:
    return dot(a[0], b[0]) + dot(a[1], b[1]) + dot(a[2], b[2])


@inline
def _rotation(f: Matrix) -> Matrix:
    """The nearest, which is no reflection even if F is inverted. A rotation is the matrix that is its own cofactors."""
    x = f
    for _ in range(30):
        cof = cofactors(x)
        own, other = inverse_sqrt(_inner(x, x) * (4 / 3) + TINY), inverse_sqrt(_inner(cof, cof) * (4 / 3) + TINY)
        agreement = 1.0 - _inner(x, cof) * own * other * (4 / 3)
        x = x[0] * own + cof[0] * other, x[1] * own + cof[1] * other, x[2] * own + cof[2] * other
        if not bits(agreement > 1e-11):
            break
    return x


@inline
def _stress(solid: Stiffness, r: Matrix, change: Matrix) -> Matrix:
    """Piola's first, by Hooke's law in the turned axes. `change` is F less the rotation."""
    x, y, z = change
    swelling = _inner(r, change) * solid.bulk
    return (
        (x + times(r, vector(dot(x, r[0]), dot(y, r[0]), dot(z, r[0])))) * solid.shear + r[0] * swelling,
        (y + times(r, vector(dot(x, r[1]), dot(y, r[1]), dot(z, r[1])))) * solid.shear + r[1] * swelling,
        (z + times(r, vector(dot(x, r[2]), dot(y, r[2]), dot(z, r[2])))) * solid.shear + r[2] * swelling,
    )


@inline
def _strained(solid: Stiffness, points: Floats, row: int) -> tuple[Matrix, Matrix, Matrix]:
    """F, F less its rotation, and the stress."""
    f, own = _deformation(solid, points, row), first_lanes(solid.bonds.particles - row)
    f = (
        where(own, f[0], vector(1.0, 0.0, 0.0)),
        where(own, f[1], vector(0.0, 1.0, 0.0)),
        where(own, f[2], vector(0.0, 0.0, 1.0)),
    )
    r = _rotation(f)
    for axis in range(3):
        store(solid.rotation[axis], row, r[axis])
    change = f[0] - r[0], f[1] - r[1], f[2] - r[2]
    return f, change, _stress(solid, r, change)


@inline
def add_forces(solid: Stiffness, points: Floats, out: Floats) -> None:
    """Those in N on particles at `points`. Both are (n, 4)."""
    for row in range(0, solid.bonds.particles, WIDTH):
        f, _, stress = _strained(solid, points, row)
        _pull_bonds(solid, f, stress, row, 1.0, out)


@inline
def add_response(solid: Stiffness, shifts: Floats, scale: float, out: Floats) -> None:
    """`scale` times the change in those forces for small `shifts`, with the rotations kept."""
    for row in range(0, solid.bonds.particles, WIDTH):
        f = _deformation(solid, shifts, row)
        _pull_bonds(solid, f, _stress(solid, _load(solid.rotation, row), f), row, scale, out)


@kernel
def survey(solid: Stiffness, ties: Ties, points: Floats, fields: Fields) -> float:
    """Returns the energy in J. A node of the skin shows the values of the particles beneath it."""
    bonds, energy = solid.bonds, 0.0
    fields.forces[:] = 0.0
    for row in range(0, bonds.particles, WIDTH):
        f, change, stress = _strained(solid, points, row)
        _pull_bonds(solid, f, stress, row, 1.0, fields.forces)
        zigzag, first = spread(0.0), bonds.first[row // WIDTH]
        for slot in range(first, bonds.first[row // WIDTH + 1], WIDTH):
            weight = load(bonds.weight, bonds.pattern[slot // WIDTH])
            departure = load(solid.spans, slot - first) * weight - times(
                f, load(bonds.span, bonds.pattern[slot // WIDTH])
            )
            zigzag += dot(departure, departure) / maximum(weight, TINY)
        zigzag *= load(bonds.firmness, row) * (ZIGZAG * solid.shear)
        energy += quick_total(_inner(stress, change) * load(bonds.volume, row) + zigzag) / 2
        ratio = maximum(absolute(dot(f[0], cofactors(f)[0])), 1e-3)
        for part in range(2):
            store_points(fields.stretch[part], row, symmetric_product(f, f)[part])
            store_points(fields.stress[part], row, symmetric_product(stress, f)[part] / ratio)
    for values in fields.stretch + fields.stress:
        for node in range(len(ties.first) - 1):
            total, weights = vector(0.0, 0.0, 0.0), 0.0
            for tie in range(ties.first[node], ties.first[node + 1]):
                weight = max(ties.weight[tie], 0.0)
                total, weights = total + get_point(values, ties.particle[tie]) * weight, weights + weight
            put_point(values, bonds.particles + node, total / weights)
    return energy
