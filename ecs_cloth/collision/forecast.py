"""Forecasts: a straight path for each node. A list of pairs drawn up from one holds while no node strays from it.

There are three tiers, each shorter and narrower than the last, and lying within it. So only the finest need be
watched, and most lists are picked from the one above, with no search.

    wide    ═══════════════════════════════════
    middle  ━━━━━━━━━━━┫━━━━━━━━━━━┫━━━━━━━━━━━
    fine    ───┤───┤───┤───┤───┤───┤───┤───┤───    time →
"""

from typing import NamedTuple

from ..checks import FARTHEST, Bools, Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import load, load_points, store, store_points
from ..kernels.rows import Particles
from ..kernels.simd import bits, dot, largest, lowest_bit, maximum, spread, sqrt, where
from ..kernels.simd_types import WIDTH
from .nodes import Nodes, read

TIERS = 3


class Forecasts(NamedTuple):
    start: Floats  # (tiers, 3, n) m
    step: Floats  # (tiers, 3, n) m, in a cycle
    latest: Floats  # (n, 4) m, the step that new forecasts take
    margin: Floats  # (tiers,) m, that a node may stray
    horizon: Floats  # (tiers,) m, the furthest that any node is followed
    longest: Floats  # (tiers,) s, and for how long
    made: Ints  # (tiers,) the cycle in which each begins, and that in which it has run out
    until: Ints
    watched: Bools  # (n,) false where the path is known
    eights: int  # that hold any such node


@inline
def take_steps(n: Nodes, p: Particles, f: Forecasts) -> float:
    """Read all nodes. Returns the longest step; or -1, less a node that is wild.

    Where the two are close, a particle's velocity foretells more than its motion, which contact has yet to correct.
    """
    longest = spread(0.0)
    for eight, node in enumerate(range(0, n.nothing, WIDTH)):
        if eight < len(n.rows):
            read(n, p, eight, True)
        step, start, present = load_points(n.motion, node), load_points(n.previous, node), load(n.present, node)
        wild = bits(present & ~(dot(start, start) + dot(step, step) < FARTHEST**2))
        if wild:
            return float(-1 - node - lowest_bit(wild))
        if eight < len(n.rows):
            travel = load(p.travel, n.rows[eight])
            step = where(dot(step - travel, step - travel) < (0.25 * f.margin[-1]) ** 2, travel, step)
        store_points(f.latest, node, step)
        longest = maximum(longest, where(present, dot(step, step), 0.0))
    return float(sqrt(largest(longest)))


@inline
def cycles_for(f: Forecasts, tier: int, step: float, dt: float, most: int) -> int:
    return max(int(min(f.horizon[tier] / step, f.longest[tier] / dt, most)), 1)


@inline
def lies_within(n: Nodes, f: Forecasts, tier: int, clock: int, cycles: int) -> bool:
    """Whether a new forecast for this tier would, margin and all, keep within the one above."""
    start, step, passed = f.start[tier - 1], f.step[tier - 1], clock - f.made[tier - 1]
    room, outside = (f.margin[tier - 1] - f.margin[tier]) ** 2, 0
    for node in range(0, f.eights * WIDTH, WIDTH):
        now = load_points(n.previous, node) - load(start, node) - load(step, node) * passed
        then = now + (load_points(f.latest, node) - load(step, node)) * cycles
        outside |= bits(load(f.watched, node) & (maximum(dot(now, now), dot(then, then)) > room))
    return outside == 0


@inline
def foretell(n: Nodes, f: Forecasts, tier: int, clock: int, cycles: int) -> None:
    f.made[tier], f.until[tier] = clock, clock + cycles
    for node in range(0, f.eights * WIDTH, WIDTH):
        store(f.start[tier], node, load_points(n.previous, node))
        store(f.step[tier], node, load_points(f.latest, node))


@inline
def strays(n: Nodes, p: Particles, f: Forecasts, tier: int, clock: int) -> bool:
    """By the end of this cycle. NaN strays too."""
    start, step, passed, found = f.start[tier], f.step[tier], clock + 1 - f.made[tier], 0
    for eight in range(f.eights):
        node = eight * WIDTH
        if eight < len(n.rows):
            position = load(p.position, n.rows[eight])
        else:
            position = load_points(n.previous, node) + load_points(n.motion, node)
        off = position - load(start, node) - load(step, node) * passed
        found |= bits(load(f.watched, node) & ~(dot(off, off) <= f.margin[tier] ** 2))
    return found != 0
