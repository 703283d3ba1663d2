"""Forecasts: a straight path for each node. A pair's place in a list holds while its nodes keep near their paths.

There are three tiers, each shorter and narrower than the last, and lying within it. Only the finest is watched. When
that is renewed, a node gets a new path in a wider tier only if it has to, and only its own pairs are looked at again.

    wide    ═══════════════════════════════════
    middle  ━━━━━━━━━━━┫━━━━━━━━━━━┫━━━━━━━━━━━
    fine    ───┤───┤───┤───┤───┤───┤───┤───┤───    time →
"""

from typing import NamedTuple

from ..checks import FARTHEST, Bools, Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import load, load_points, store, store_points
from ..kernels.rows import Particles
from ..kernels.simd import bits, dot, first_lanes, largest, least, lowest_bit, maximum, minimum, spread, sqrt, where
from ..kernels.simd_types import WIDTH
from .nodes import Nodes, read

TIERS = 3
FINE = TIERS - 1


class Forecasts(NamedTuple):
    start: Floats  # (tiers, 3, n) m, as of the last renewal
    step: Floats  # (tiers, 3, n) m, in a cycle
    changed: Floats  # (n,) the widest tier in which that renewal changed a node's path
    ends: Floats  # (2, n, 4) m: where the paths of one tier start and end, for pairs to gather
    margin: Floats  # (tiers,) m, that a node may stray
    horizon: Floats  # (tiers,) m, the furthest that any node is followed
    longest: Floats  # (tiers,) s, and for how long
    left: Ints  # (tiers,) cycles for which each then held
    watched: Bools  # (n,) false where the path is known
    eights: int  # that hold any such node


@inline
def take_steps(n: Nodes, p: Particles, f: Forecasts, eights: int, passed: int) -> float:
    """Read so many eights, and choose their fine steps. Returns the longest; or -1, less a node that is wild.

    Cloth rings, so a particle's mean step in the cycles that have `passed` foretells more than its present one.
    """
    longest = spread(0.0)
    for eight in range(eights):
        node = eight * WIDTH
        if eight < len(n.rows):
            read(n, p, eight, True)
        step, start, present = load_points(n.motion, node), load_points(n.previous, node), load(n.present, node)
        wild = bits(present & ~(dot(start, start) + dot(step, step) < FARTHEST**2))
        if wild:
            return float(-1 - node - lowest_bit(wild))
        if eight < len(n.rows):
            mean = (start - load(f.start[FINE], node)) * (1.0 / passed) if passed else load(p.travel, n.rows[eight])
            step = where(dot(step - mean, step - mean) < (0.5 * f.margin[FINE]) ** 2, mean, step)
        store(f.step[FINE], node, step)
        longest = maximum(longest, where(present, dot(step, step), 0.0))
    return float(sqrt(largest(longest)))


@inline
def extend(f: Forecasts, passed: int, step: float, dt: float, most: int) -> int:
    """Give each tier that has run out its next stretch, within `most` cycles. Returns the widest of those."""
    widest = FINE
    for tier in range(TIERS):
        f.left[tier] -= passed
        if f.left[tier] <= 0 or tier >= widest:
            f.left[tier] = max(int(min(f.horizon[tier] / step, f.longest[tier] / dt, most)), 1)
            widest = min(widest, tier)
        most = f.left[tier]
    return widest


@inline
def foretell(n: Nodes, f: Forecasts, eights: int, passed: int, expired: int) -> int:
    """Give a node its fine path in each tier that has `expired`, or that would not hold it. Returns the widest."""
    widest, f.changed[eights * WIDTH :] = spread(float(expired)), FINE
    for node in range(0, eights * WIDTH, WIDTH):
        start, step = load_points(n.previous, node), load(f.step[FINE], node)
        changed, changes = spread(float(FINE)), first_lanes(WIDTH)
        store(f.start[FINE], node, start)
        for tier in range(FINE - 1, -1, -1):
            old_step = load(f.step[tier], node)
            old = load(f.start[tier], node) + old_step * passed
            if tier < expired:
                now, room = start - old, (f.margin[tier] - f.margin[tier + 1]) ** 2
                then = now + (step - old_step) * f.left[tier + 1]
                changes = changes & load(f.watched, node) & (maximum(dot(now, now), dot(then, then)) > room)
            store(f.start[tier], node, where(changes, start, old))
            store(f.step[tier], node, where(changes, step, old_step))
            changed = where(changes, float(tier), changed)
        store(f.changed, node, changed)
        widest = minimum(widest, changed)
    return int(least(widest))


@inline
def lay_out(f: Forecasts, tier: int, eights: int) -> None:
    for node in range(0, eights * WIDTH, WIDTH):
        store_points(f.ends[0], node, load(f.start[tier], node))
        store_points(f.ends[1], node, load(f.start[tier], node) + load(f.step[tier], node) * f.left[tier])


@inline
def strays(n: Nodes, p: Particles, f: Forecasts, passed: int) -> bool:
    """From its fine path, so many cycles on. NaN strays too."""
    start, step, found = f.start[FINE], f.step[FINE], 0
    for eight in range(f.eights):
        node = eight * WIDTH
        if eight < len(n.rows):
            position = load(p.position, n.rows[eight])
        else:
            position = load_points(n.previous, node) + load_points(n.motion, node)
        off = position - load(start, node) - load(step, node) * passed
        found |= bits(load(f.watched, node) & ~(dot(off, off) <= f.margin[FINE] ** 2))
    return found != 0
