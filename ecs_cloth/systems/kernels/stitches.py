"""Stitches between particles."""

import math
from typing import Any, NamedTuple

from ...checks import Bools, Floats, Ints
from ...kernels.jit import inline
from ...kernels.memory import add, get
from ...kernels.rows import Particles
from ...kernels.simd import Vector, dot, norm

# Long enough to pass over the jerk with which a stitch draws tight, which grows as the cycles shorten.
LOAD_TIME = 0.001  # s
MORE_SWEEPS = 4  # of linked stitches
ROUNDED = 0.03  # m; a gap that is narrower has been round whatever was in its way
BRISK = 2.0  # m/s; an end so fast is pushed round no more, or the pull of its swing would feed the swing


class Stitches(NamedTuple):
    first: Ints  # (k,) particle rows
    second: Ints  # (k, n) rows, whose mean is the other end
    shares: Floats  # (k, n) their weights in that
    intact: Bools  # (k,)
    slack: Floats  # (k,) m
    impulse: Floats  # (3, k) N s, on `first`, in this frame
    load: Floats  # (3, k) N, averaged over `LOAD_TIME`
    limit: Floats  # (k,) N; a stitch whose load is more rips
    linked: Ints  # the stitches that share a particle with another, as where panels meet at a corner


class Pace(NamedTuple):
    """How each stitch closes."""

    speeds: Floats  # (k,) m/s
    easing: Floats  # (k,) 1/N, by which its load slows it
    # (3, k). A seam that a body blocks must go round it the way that its edges face, as over a shoulder and not under
    # the arm. So both ends are also pushed this way, in proportion to the stitch's pull.
    heading: Floats


@inline
def _give(p: Particles, row: int, impulse: Vector, dt: float) -> None:
    add(p.position, row, impulse * (p.inverse_mass[row] * dt))
    if p.pinned[row]:
        add(p.pull, row, impulse)


@inline
def _tighten(p: Particles, s: Stitches, pace: Pace, k: int, fading: float, dt: float) -> None:
    """Bring a stitch's ends within its slack: a distance constraint, as in PBD."""
    gap, mobility = -get(p.position, s.first[k]), p.inverse_mass[s.first[k]] * dt
    for row, share in zip(s.second[k], s.shares[k]):  # noqa: B905
        gap += get(p.position, row) * share
        mobility += p.inverse_mass[row] * dt * share * share
    distance = norm(gap)
    s.slack[k] = min(s.slack[k], distance)
    if distance > s.slack[k] and mobility > 0.0:
        impulse, aside = gap * ((1.0 - s.slack[k] / distance) / mobility), get(pace.heading, k)
        aside = (aside - gap * (dot(aside, gap) / distance**2)) * (norm(impulse) * min(s.slack[k] / ROUNDED, 1.0))
        for row in (s.first[k], s.second[k, 0]):
            aside = aside * max(1.0 - norm(get(p.position, row) - get(p.previous, row)) / (BRISK * dt), 0.0)
        add(s.impulse, k, impulse)
        add(s.load, k, impulse * (fading / dt))
        _give(p, s.first[k], impulse + aside, dt)
        for row, share in zip(s.second[k], s.shares[k]):  # noqa: B905
            _give(p, row, (aside - impulse) * share, dt)


@inline
def draw_together(cycle: Any, p: Particles, s: Stitches, pace: Pace) -> None:
    fading = -math.expm1(-cycle.dt / LOAD_TIME)
    for k in range(len(s.first)):
        resistance = norm(get(s.load, k)) * pace.easing[k]
        if cycle.pass_index == 0:
            add(s.load, k, get(s.load, k) * -fading)
        if s.intact[k]:
            s.slack[k] = max(s.slack[k] - pace.speeds[k] * cycle.dt / cycle.passes / (1.0 + resistance**2), 0.0)
            _tighten(p, s, pace, k, fading, cycle.dt)
    for _ in range(MORE_SWEEPS):
        for k in s.linked:
            if s.intact[k]:
                _tighten(p, s, pace, k, fading, cycle.dt)
    for k in range(len(s.first) if cycle.pass_index == cycle.passes - 1 else 0):
        if norm(get(s.load, k)) > s.limit[k]:
            s.intact[k] = False
