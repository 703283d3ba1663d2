"""Stitches between particles."""

from typing import NamedTuple

from ..checks import Bools, Floats, Ints
from .jit import inline, kernel
from .lanes import Vector, norm
from .memory import add, get
from .rows import Particles


class Stitches(NamedTuple):
    first: Ints  # (k,) particle rows
    second: Ints  # (k, n) rows, whose mean is the other end
    intact: Bools  # (k,)
    slack: Floats  # (k,) m
    impulse: Floats  # (3, k) N s, on `first`, in this frame


@inline
def _give(p: Particles, row: int, impulse: Vector, dt: float) -> None:
    add(p.position, row, impulse * (p.inverse_mass[row] * dt))
    if p.pinned[row]:
        add(p.pull, row, impulse)


@kernel
def draw_together(p: Particles, s: Stitches, dt: float, take_up: float) -> None:
    """Shorten each stitch by `take_up` metres, and bring its ends within what is left."""
    share = 1.0 / s.second.shape[1]
    for k in range(len(s.first)):
        if s.intact[k]:
            gap, mobility = -get(p.position, s.first[k]), p.inverse_mass[s.first[k]] * dt
            for row in s.second[k]:
                gap += get(p.position, row) * share
                mobility += p.inverse_mass[row] * dt * share * share
            distance = norm(gap)
            s.slack[k] = max(min(s.slack[k] - take_up, distance), 0.0)
            if distance > s.slack[k] and mobility > 0.0:
                impulse = gap * ((1.0 - s.slack[k] / distance) / mobility)
                add(s.impulse, k, impulse)
                _give(p, s.first[k], impulse, dt)
                for row in s.second[k]:
                    _give(p, row, impulse * -share, dt)
