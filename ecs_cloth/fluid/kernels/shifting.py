"""Moving particles through the water that they stand for, to keep them evenly spread."""

import math

from ecs_cloth.ext.checks import Floats
from ecs_cloth.ext.simd import TINY, Vector, along, dot, get, get_point, inline, kernel, norm, put_point, vector

from .cells import Span, Water, spacing_of
from .exposure import ramp
from .pressure import MOST_RELIEF, WARM, Demand
from .repulsion import LAST_STAND, RADIUS
from .sheets import Sheets
from .walls import Contacts

SPREADING, MOST_SPREADING = 20.0, 0.6  # a step's diffusion, over spacing times relative travel; and in spacings²
BESIDE_GAP = 0.5, 0.25  # closures, in 1/spacings: of a particle that is, and of one that is not
MOST_SHIFT = 0.3  # spacings in a step, for want of order alone
# A lattice under strain stays in balance until it collapses all at once. An error in the closure, at random, lets it
# yield. It grows as the neighbours' moments stray from the unit matrix by more than those of disorder do.
JITTER, MOST_JITTER = 0.04, 0.15  # 1/spacings
EVEN = 0.12


@inline
def _jitter(point: Vector, label: int) -> Vector:
    """From -1 to 1 on each axis. It depends on nothing that a checkpoint lacks."""
    seed = (
        label + int(min(abs(along(point, 0) + 0.7 * along(point, 1) + 0.3 * along(point, 2)), 1e9) * 1e6) & 0x7FFFFFFF
    )
    for _ in range(2):
        seed = (seed ^ seed >> 15) * 0x2C1B3C6D & 0x7FFFFFFF
    return vector(float(seed & 1023), float(seed >> 10 & 1023), float(seed >> 20 & 1023)) / 511.5 - 1.0


@kernel
def plan_packing(
    span: Span,
    water: Water,
    bulk: Floats,
    stir: Floats,
    still: float,
    slack: float,
    pulls: bool,
    dt: float,
    demand: Demand,
    rough: Floats,
) -> None:
    """Complete the `demand`, and turn the last `rough` pressure into one to start from.

    To save memory, `bulk` becomes how far each particle is of flowing bulk, and `stir` its diffusion, in m² a step.
    """
    for i in range(span.start, span.stop):
        spacing = spacing_of(water, i)
        deep = bulk[i] * (not water.held[i])
        flowing = deep * (min(max(stir[i] / still - 0.5, 0.0), 1.0) if still else 1.0)
        spreading = flowing * min(SPREADING * dt / spacing * stir[i], MOST_SPREADING)
        bulk[i], stir[i] = flowing, spreading * spacing**2
        demand.slack[i] += slack * flowing * math.sqrt(spreading / MOST_SPREADING)
        demand.excess[i] = min(demand.excess[i], MOST_RELIEF + demand.slack[i])
        demand.usual[i] = water.borne[i] - water.smooth[i]
        # The shift is that of a pressure, which the rough one may cancel where it would thin the water out; but not
        # beside a gap, which that would hold open.
        pull = pulls * ramp(norm(get_point(water.closure, i)) * spacing, BESIDE_GAP)
        demand.least[i] = -pull * deep**2 * stir[i] / (2.0 * water.mobility[i] * dt**2)
        rough[i] = max(WARM * rough[i], demand.least[i])
        if water.held[i]:
            rough[i] = demand.least[i] = water.pressure[i] - water.smooth[i]


@kernel
def spread_out(span: Span, water: Water, diffusion: Floats, dt: float, out: Floats) -> None:
    """The velocities, with that of a shift down the fill's gradient (Lind et al. 2012). `diffusion` is m² a step."""
    for i in range(span.start, span.stop):
        spacing = spacing_of(water, i)
        shift = vector(0.0, 0.0, 0.0)
        if diffusion[i]:
            uneven, crossed = get(water.straight, i) - 1.0, get(water.crossed, i)
            size = min(
                JITTER + max(math.sqrt(dot(uneven, uneven) + 2.0 * dot(crossed, crossed)) - EVEN, 0.0), MOST_JITTER
            )
            jitter = _jitter(get_point(water.point, i) / spacing, water.label[i]) * (size / spacing)
            shift = (get_point(water.closure, i) + jitter) * -diffusion[i]
            shift *= min(MOST_SHIFT * spacing / (norm(shift) + TINY), 1.0)
        put_point(out, i, get_point(water.velocity, i) + shift / dt)
        if water.flat_axis >= 0:
            out[i, water.flat_axis] = 0.0


@kernel
def displace(water: Water, sheets: Sheets, c: Contacts, count: int, offsets: Floats) -> float:
    """Move the particles by `offsets` (n, 3), but not half way to cloth. Returns the longest way that one went."""
    longest = 0.0
    for i in range(water.size):
        offset = get_point(offsets, i)
        for pair in range(sheets.first[i], sheets.first[i + 1]) if len(sheets.face) else range(0):
            room = 0.5 * max(sheets.due[pair] - LAST_STAND * RADIUS * spacing_of(water, i), 0.0)
            offset *= min(room / (norm(offset) + TINY), 1.0)
        offset *= min(0.5 * spacing_of(water, i) / (norm(offset) + TINY), 1.0)
        longest = max(longest, norm(offset))
        put_point(offsets, i, offset)
        put_point(water.point, i, get_point(water.point, i) + offset)
    for k in range(count):
        c.distance[k] += dot(get_point(offsets, c.particle[k]), get(c.normal, k))
    return longest


@kernel
def accelerate(span: Span, water: Water, dt: float) -> None:
    for i in range(span.start, span.stop):
        put_point(water.velocity, i, get_point(water.velocity, i) + get_point(water.acceleration, i) * dt)


@kernel
def travel_beyond(span: Span, water: Water, dt: float, velocities: Floats) -> None:
    """Turn `velocities` into the way that they would take each particle beyond where its own does."""
    for i in range(span.start, span.stop):
        put_point(velocities, i, (get_point(velocities, i) - get_point(water.velocity, i)) * dt)
