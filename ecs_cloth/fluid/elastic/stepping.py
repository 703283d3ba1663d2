"""One implicit step of a solid of particles, with its skin.

The step is Houbolt's (1950): of second order, so that a slow swing lasts, while what it cannot resolve dies at once.
With A the elastic acceleration of the last step, that of this one is A + a, where `(2 m + dt² K) a = f - m A`.
"""

from typing import Any, NamedTuple

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import (
    TINY,
    WIDTH,
    Particles,
    Vector,
    add,
    bits,
    dot,
    first_lanes,
    get,
    get_point,
    inline,
    largest,
    load,
    load_points,
    maximum,
    put,
    put_point,
    quick_total,
    spread,
    store_points,
    store_where,
    vector,
    where,
)

from .bonds import Ties
from .forces import Stiffness, add_forces, add_response

HEALING = 0.25, 0.01  # s that a dent lasts: while it is pressed, and once it is not
SURPRISE = 0.1  # spacings by which the solve may correct a particle
MOST_ITERATIONS = 300
ROUGHNESS, SHORTFALL, LAST_ROUGHNESS, LAST_DT = range(4)  # of `Step.report`


class Step(NamedTuple):
    """By particle. The masses count each one's share of the skin."""

    mass: Floats  # (n,) kg
    inverse_mass: Floats  # (n,) 0 where it is held
    acceleration: Floats  # (n, 4) m/s²
    position: Floats  # (n, 4) and the rest likewise
    correction: Floats
    residual: Floats
    direction: Floats
    response: Floats
    dent: Floats  # (nodes, 4) m, from the skin's place on the particles
    report: Floats  # (4,) the frame's worst share of the limits and of the residual allowed; the last share, and step


class Settings(NamedTuple):
    spacing: float  # m
    damping: float  # s
    tolerance: float  # on the residual, as a share of the elastic acceleration
    stray: float  # m that a step may take the skin from its place
    shortest: float  # s: the step below which a shorter is not asked for


@inline
def _place_of(ties: Ties, points: Floats, node: int) -> Vector:
    place = vector(0.0, 0.0, 0.0)
    for tie in range(ties.first[node], ties.first[node + 1]):
        place += get_point(points, ties.particle[tie]) * ties.weight[tie]
    return place


@inline
def _keep_skin_forces(p: Particles, start: int, count: int, ties: Ties, step: Step, dt: float) -> None:
    """A force moves the skin by dt² over its mass. A shorter step would fling it back, so the rest stays as a dent."""
    if dt < 0.99 * step.report[LAST_DT]:
        for row in range(0, count, WIDTH):
            store_points(step.position, row, load(p.previous, start + row))
        for node in range(len(ties.first) - 1):
            dent = get_point(step.dent, node)
            stray = get(p.previous, start + count + node) - _place_of(ties, step.position, node) - dent
            put_point(step.dent, node, dent + stray * (1 - (dt / step.report[LAST_DT]) ** 2))
    step.report[LAST_DT] = dt


@inline
def _take_up_skin(p: Particles, start: int, count: int, ties: Ties, step: Step, dt: float) -> float:
    """Leave in `response` the kg m by which contact and water have moved the skin. Returns the most m, squared."""
    step.response[:], worst = 0.0, 0.0
    for node in range(len(ties.first) - 1):
        dent = get_point(step.dent, node)
        stray = get(p.position, start + count + node) - _place_of(ties, step.position, node) - dent
        healed = dent * (dt / (HEALING[0] if dot(stray, dent) > 1e-3 * dot(dent, dent) else HEALING[1]))
        healed = healed if dot(dent, dent) > TINY else dent
        put_point(step.dent, node, dent - healed)
        amount, worst = (stray + healed) * p.mass[start + count + node], max(worst, dot(stray, stray))
        for tie in range(ties.first[node], ties.first[node + 1]):
            i = ties.particle[tie]
            put_point(step.response, i, get_point(step.response, i) + amount * ties.weight[tie])
    return worst


@inline
def _solve(solid: Stiffness, step: Step, weight: float, allowed: float) -> None:
    """`(2 m + weight K) correction = residual`, by conjugate gradients.

    The masses are the preconditioner, so the momentum is right after any number of iterations.
    """
    count, size, keep = solid.bonds.particles, spread(0.0), 0.0
    for row in range(0, count, WIDTH):
        residual = load_points(step.residual, row)
        size += dot(residual, residual) * load(step.inverse_mass, row)
    step.correction[:], step.direction[:], left = 0.0, 0.0, quick_total(size)
    for _ in range(MOST_ITERATIONS):
        if not left > allowed:
            return
        for row in range(0, count, WIDTH):
            way = load_points(step.residual, row) * load(step.inverse_mass, row)
            way += load_points(step.direction, row) * keep
            store_points(step.direction, row, way)
            store_points(step.response, row, way * (load(step.mass, row) * 2.0))
        add_response(solid, step.direction, -weight, step.response)
        curvature = size = spread(0.0)
        for row in range(0, count, WIDTH):
            curvature += dot(load_points(step.direction, row), load_points(step.response, row))
        length = left / quick_total(curvature)
        for row in range(0, count, WIDTH):
            correction = load_points(step.correction, row) + load_points(step.direction, row) * length
            residual = load_points(step.residual, row) - load_points(step.response, row) * length
            store_points(step.correction, row, correction)
            store_points(step.residual, row, residual)
            size += dot(residual, residual) * load(step.inverse_mass, row)
        keep, left = quick_total(size) / left, quick_total(size)
    step.report[SHORTFALL] = max(step.report[SHORTFALL], (left / allowed) ** 0.5)


@inline
def advance(cycle: Any, p: Particles, start: int, solid: Stiffness, ties: Ties, step: Step, given: Settings) -> bool:
    """Returns whether the next step should be shorter."""
    count, dt = solid.bonds.particles, cycle.dt
    _keep_skin_forces(p, start, count, ties, step, dt)
    for row in range(0, count, WIDTH):
        store_points(step.position, row, where(first_lanes(count - row), load(p.position, start + row), 0.0))
    roughness = _take_up_skin(p, start, count, ties, step, dt) ** 0.5 / given.stray
    scale, floor = spread(0.0), (1e-9 * given.spacing / dt**2) ** 2
    for row in range(0, count, WIDTH):
        amount, last, mass = load_points(step.response, row), load_points(step.acceleration, row), load(step.mass, row)
        position = load_points(step.position, row) + amount * load(step.inverse_mass, row) + last * (dt * dt)
        ahead = (position - load(p.previous, start + row)) * (given.damping / dt)
        store_points(step.position, row, position)
        store_points(step.direction, row, where(first_lanes(count - row), position + ahead, 0.0))
        # A held particle's is the force on it, which no iteration looks at.
        store_points(step.residual, row, where(load(step.inverse_mass, row) > 0.0, -last * mass, amount / (dt * dt)))
        scale += (dot(last, last) * given.tolerance**2 + floor) * mass
    add_forces(solid, step.direction, step.residual)
    _solve(solid, step, dt * (dt + given.damping), quick_total(scale))
    worst = spread(0.0)
    for row in range(0, count, WIDTH):
        correction, at = load_points(step.correction, row), start + row
        position, held = load_points(step.position, row) + correction * (dt * dt), load(p.pinned, at)
        worst, own = maximum(worst, dot(correction, correction)), first_lanes(count - row)
        store_points(step.acceleration, row, load_points(step.acceleration, row) + correction)
        store_points(step.position, row, position)
        store_where(own & ~held, p.position, at, position)
        if bits(own & held):
            store_where(own & held, p.pull, at, load(p.pull, at) + load_points(step.residual, row) * dt)
    for node in range(len(ties.first) - 1):
        at, place = start + count + node, _place_of(ties, step.position, node) + get_point(step.dent, node)
        if p.pinned[at]:
            add(p.pull, at, (place - get(p.position, at)) * (p.mass[at] / dt))
        else:
            put(p.position, at, place)
    roughness = max(roughness, largest(worst) ** 0.5 * dt * dt / (SURPRISE * given.spacing))
    step.report[ROUGHNESS], step.report[LAST_ROUGHNESS] = max(step.report[ROUGHNESS], roughness), roughness
    return bool(roughness > 1.0 and dt > given.shortest * 1.01)
