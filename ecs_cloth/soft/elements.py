"""Neo-Hookean forces on tetrahedra, eight at a time.

The energy of a unit of volume at rest is `μ/2 (tr FᵀF - 3) - μ ln J + λ/2 (J - 1)²`. In the last term J is averaged at
the particles, against locking (Bonet and Burton 1998). Written by cofactors, as by Smith et al. 2018, the stress needs
no inverse; and below `CRUSHED` the logarithm gives way to a polynomial. So a flat or inverted element pushes back.
"""

import math
from typing import Any, NamedTuple

from ecs_cloth.ext.checks import Floats, Ints
from ecs_cloth.ext.simd import (
    WIDTH,
    Matrix,
    Particles,
    Real,
    absolute,
    along,
    bits,
    cofactors,
    dot,
    first_lanes,
    gather,
    gather_points,
    get_point,
    inline,
    kernel,
    largest,
    load,
    load_points,
    maximum,
    put_point,
    quick_total,
    scatter_add,
    scatter_add_points,
    spread,
    sqrt,
    store,
    store_points,
    store_where,
    symmetric_product,
    times,
    vector,
    where,
)

from .solver import Fields

CRUSHED = 0.2  # of its volume
MOST_STEPS = 1000  # in a cycle


class Elements(NamedTuple):
    """The shape at rest. Spare lanes have no volume."""

    corners: Ints  # (t / 8, 4, 8), flat
    pattern: Ints  # (t / 8,) where each block's gradients begin. Blocks that are alike share theirs.
    gradients: Floats  # (patterns, 9, 8) flat, 1/m: of the shape functions of corners 1 to 3
    volumes: Floats  # (t,) m³
    per_share: Floats  # (n,) 1/m³: one over the volume that each particle stands for
    rest: Floats  # (3, n) m
    cells: int
    particles: int


class Law(NamedTuple):
    bulk: float  # Pa: λ
    shear: float  # Pa: μ
    lag: float = 0.0  # s; forces are taken so far ahead along the velocity, which damps as a dashpot does
    frequency: float = 0.0  # rad/s, the highest at rest
    held_axis: int = -1  # in plane strain


class Work(NamedTuple):
    """By particle, and (n, 4) but for the first two."""

    pressure: Floats  # (n,) Pa, positive in tension
    outside: Floats  # (3, n) m/s², from all else
    position: Floats
    velocity: Floats
    probe: Floats  # where the forces are taken
    force: Floats


@inline
def _gradient(mesh: Elements, first: int, corner: int) -> Any:
    at, values = mesh.pattern[first // WIDTH] + 3 * WIDTH * corner, mesh.gradients
    return vector(load(values, at), load(values, at + WIDTH), load(values, at + 2 * WIDTH))


@inline
def _spans(mesh: Elements, points: Floats, first: int) -> Matrix:
    origin = gather_points(points, mesh.corners, 4 * first)
    return (
        gather_points(points, mesh.corners, 4 * first + WIDTH) - origin,
        gather_points(points, mesh.corners, 4 * first + 2 * WIDTH) - origin,
        gather_points(points, mesh.corners, 4 * first + 3 * WIDTH) - origin,
    )


@inline
def _deformation(mesh: Elements, points: Floats, first: int) -> Matrix:
    spans = _spans(mesh, points, first)
    a, b, c = _gradient(mesh, first, 0), _gradient(mesh, first, 1), _gradient(mesh, first, 2)
    return (
        times(spans, vector(along(a, 0), along(b, 0), along(c, 0))),
        times(spans, vector(along(a, 1), along(b, 1), along(c, 1))),
        times(spans, vector(along(a, 2), along(b, 2), along(c, 2))),
    )


@inline
def _average_volumes(mesh: Elements, work: Work) -> None:
    """Leave each particle's J in `pressure`."""
    work.pressure[:] = 0.0
    for first in range(0, mesh.cells, WIDTH):
        spans = _spans(mesh, work.probe, first)
        quarter = where(first_lanes(mesh.cells - first), dot(spans[0], cofactors(spans)[0]) * (1 / 24), 0.0)
        for corner in range(4):
            scatter_add(work.pressure, mesh.corners, 4 * first + corner * WIDTH, quarter)
    for row in range(0, mesh.particles, WIDTH):
        store(work.pressure, row, load(work.pressure, row) * load(mesh.per_share, row))


@inline
def _stress(mesh: Elements, law: Law, work: Work, first: int, f: Matrix) -> tuple[Matrix, Real]:
    """Piola's first; and about how many times stiffer than at rest the elements are."""
    cof, swelling = cofactors(f), spread(-1.0)
    for corner in range(4):
        swelling += gather(work.pressure, mesh.corners, 4 * first + corner * WIDTH) * 0.25
    ratio = dot(f[0], cof[0])
    inverse = 1.0 / maximum(ratio, CRUSHED)
    tension = law.bulk * swelling - law.shear * (inverse + maximum(CRUSHED - maximum(ratio, 0.0), 0.0) / CRUSHED**2)
    diagonal, off = symmetric_product(cof, cof)
    mean = dot(diagonal, vector(1 / 3, 1 / 3, 1 / 3))
    widest = mean + sqrt((dot(diagonal - mean, diagonal - mean) + 2.0 * dot(off, off)) * (2 / 3))
    size = sqrt((dot(f[0], f[0]) + dot(f[1], f[1]) + dot(f[2], f[2])) * (1 / 3))
    stiffness = law.shear + absolute(tension) * size + (law.bulk + law.shear * inverse * inverse) * widest
    stress = (
        f[0] * law.shear + cof[0] * tension,
        f[1] * law.shear + cof[1] * tension,
        f[2] * law.shear + cof[2] * tension,
    )
    return stress, stiffness * (1.0 / (law.bulk + 3 * law.shear))


@inline
def _find_forces(mesh: Elements, law: Law, work: Work) -> float:
    """At `probe`. Returns the most that any element has stiffened."""
    _average_volumes(mesh, work)
    work.force[:] = 0.0
    stiffest = spread(0.0)
    for first in range(0, mesh.cells, WIDTH):
        stress, stiffening = _stress(mesh, law, work, first, _deformation(mesh, work.probe, first))
        stiffest, rest = maximum(stiffest, stiffening), spread(vector(0.0, 0.0, 0.0))
        for corner in range(3):
            pull = times(stress, _gradient(mesh, first, corner)) * load(mesh.volumes, first)
            scatter_add_points(work.force, mesh.corners, 4 * first + (corner + 1) * WIDTH, -pull)
            rest += pull
        scatter_add_points(work.force, mesh.corners, 4 * first, rest)
    return float(largest(stiffest))


def stable_step(law: Law, stiffening: float) -> float:
    """In s, for central differences."""
    frequency = law.frequency * math.sqrt(stiffening)
    damping = frequency * law.lag / 2
    return 0.95 * 2 / frequency / (math.sqrt(1 + damping**2) + damping)


_stable_step = inline(stable_step)


@inline
def advance(cycle: Any, p: Particles, start: int, mesh: Elements, law: Law, work: Work) -> None:
    """Redo the cycle's free flight with the elastic forces: in one step, or more while a strain has stiffened it."""
    axis, dt, left = law.held_axis, cycle.dt, cycle.dt
    free = vector(1.0 * (axis != 0), 1.0 * (axis != 1), 1.0 * (axis != 2))
    for row in range(0, mesh.particles, WIDTH):
        began, own = load(p.previous, start + row), first_lanes(mesh.particles - row)
        mean = (load(p.position, start + row) - began) * (1.0 / dt)
        velocity = where(load(p.pinned, start + row), mean, load(p.velocity, start + row))
        store(work.outside, row, (mean - velocity) * free * (1.0 / dt))
        store_points(work.position, row, where(own, began * free + load(mesh.rest, row) * (1.0 - free), 0.0))
        store_points(work.velocity, row, where(own, velocity * free, 0.0))
    while left > 0.0:
        for row in range(0, mesh.particles, WIDTH):
            store_points(work.probe, row, load_points(work.position, row) + load_points(work.velocity, row) * law.lag)
        steps = left / max(_stable_step(law, _find_forces(mesh, law, work)), dt / MOST_STEPS)
        step = left / math.ceil(steps) if steps > 1.0 else left
        for row in range(0, mesh.particles, WIDTH):
            impulse, own = load_points(work.force, row) * free * step, first_lanes(mesh.particles - row)
            gain = impulse * load(p.inverse_mass, start + row) + load(work.outside, row) * step
            velocity = load_points(work.velocity, row) + where(own, gain, 0.0)
            store_points(work.velocity, row, velocity)
            store_points(work.position, row, load_points(work.position, row) + velocity * step)
            if bits(own & load(p.pinned, start + row)):
                store_where(own & load(p.pinned, start + row), p.pull, start + row, load(p.pull, start + row) + impulse)
        left -= step
    for row in range(0, mesh.particles, WIDTH):
        own, at = first_lanes(mesh.particles - row) & ~load(p.pinned, start + row), start + row
        position = load_points(work.position, row)
        store_where(own, p.position, at, position)
        # The cycle will add to the velocity whatever motion `travel` has not foreseen.
        store_where(own, p.velocity, at, load_points(work.velocity, row))
        store_where(own, p.travel, at, position - load(p.previous, at))


@kernel
def find_forces(mesh: Elements, law: Law, work: Work) -> None:
    _find_forces(mesh, law, work)


@kernel
def survey(mesh: Elements, law: Law, work: Work, fields: Fields, ratios: Floats) -> float:
    """At `probe`: the mean of each particle's elements, and the energy in J. `ratios` (8,) is working space."""
    _find_forces(mesh, law, work)
    for values in fields.stretch + fields.stress:
        values[:] = 0.0
    energy = 0.0
    for first in range(0, mesh.cells, WIDTH):
        f, volumes = _deformation(mesh, work.probe, first), load(mesh.volumes, first)
        stretch, stress = symmetric_product(f, f), symmetric_product(_stress(mesh, law, work, first, f)[0], f)
        for at in range(4 * first, 4 * (first + WIDTH), WIDTH):
            for part in range(2):
                scatter_add_points(fields.stretch[part], mesh.corners, at, stretch[part] * (volumes * 0.25))
                scatter_add_points(fields.stress[part], mesh.corners, at, stress[part] * (volumes * 0.25))
        energy += law.shear / 2 * quick_total(dot(stretch[0] - 1.0, vector(1.0, 1.0, 1.0)) * volumes)
        store(ratios, 0, dot(f[0], cofactors(f)[0]))
        for lane in range(WIDTH):
            energy -= law.shear * _logarithm(ratios[lane]) * mesh.volumes[first + lane]
    for i in range(mesh.particles):
        ratio, per_share = work.pressure[i], mesh.per_share[i]
        energy += law.bulk / 2 * (ratio - 1.0) ** 2 / per_share
        put_point(fields.forces, i, get_point(work.force, i))
        for part in range(2):
            put_point(fields.stretch[part], i, get_point(fields.stretch[part], i) * per_share)
            put_point(fields.stress[part], i, get_point(fields.stress[part], i) * (per_share / max(abs(ratio), 1e-3)))
    return energy


@inline
def _logarithm(ratio: float) -> float:
    """Continued below `CRUSHED` as `_stress` continues its slope."""
    short = max(CRUSHED - max(ratio, 0.0), 0.0) / CRUSHED
    return math.log(max(ratio, CRUSHED)) - short - short**2 / 2 + 2 * min(ratio, 0.0) / CRUSHED
