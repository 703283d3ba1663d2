"""Stitches between particles."""

import math
from typing import Any, NamedTuple

from ...checks import Bools, Floats, Ints
from ...kernels.jit import inline
from ...kernels.memory import add, get
from ...kernels.rows import Particles
from ...kernels.simd import Vector, norm

# Long enough to pass over the jerk with which a stitch draws tight, which grows as the cycles shorten.
LOAD_TIME = 0.001  # s


class Stitches(NamedTuple):
    first: Ints  # (k,) particle rows
    second: Ints  # (k, n) rows, whose mean is the other end
    shares: Floats  # (k, n) their weights in that
    intact: Bools  # (k,)
    slack: Floats  # (k,) m
    impulse: Floats  # (3, k) N s, on `first`, in this frame
    load: Floats  # (3, k) N, averaged over `LOAD_TIME`
    limit: Floats  # (k,) N; a stitch whose load is more rips


@inline
def _give(p: Particles, row: int, impulse: Vector, dt: float) -> None:
    add(p.position, row, impulse * (p.inverse_mass[row] * dt))
    if p.pinned[row]:
        add(p.pull, row, impulse)


@inline
def draw_together(cycle: Any, p: Particles, s: Stitches, speed: float) -> None:
    """Shorten each stitch at `speed`, and bring its ends within what is left: a distance constraint, as in PBD."""
    dt, take_up = cycle.dt, speed * cycle.dt / cycle.passes
    fading = -math.expm1(-dt / LOAD_TIME)
    for k in range(len(s.first)):
        if cycle.pass_index == 0:
            add(s.load, k, get(s.load, k) * -fading)
        if s.intact[k]:
            gap, mobility = -get(p.position, s.first[k]), p.inverse_mass[s.first[k]] * dt
            for row, share in zip(s.second[k], s.shares[k]):  # noqa: B905
                gap += get(p.position, row) * share
                mobility += p.inverse_mass[row] * dt * share * share
            distance = norm(gap)
            s.slack[k] = max(min(s.slack[k] - take_up, distance), 0.0)
            if distance > s.slack[k] and mobility > 0.0:
                impulse = gap * ((1.0 - s.slack[k] / distance) / mobility)
                add(s.impulse, k, impulse)
                add(s.load, k, impulse * (fading / dt))
                _give(p, s.first[k], impulse, dt)
                for row, share in zip(s.second[k], s.shares[k]):  # noqa: B905
                    _give(p, row, impulse * -share, dt)
            if cycle.pass_index == cycle.passes - 1 and norm(get(s.load, k)) > s.limit[k]:
                s.intact[k] = False
