"""The broad phase: for each tier of forecast, the points and triangles, and the pairs of edges, that may touch."""

from typing import NamedTuple

from ..checks import Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import gather, load, store
from ..kernels.simd import Real, bits, dot, first_lanes, lane, lowest_bit, maximum, minimum, norm, where
from ..kernels.simd_types import WIDTH
from .forecast import Forecasts
from .narrow_phase import closest, corners_of
from .nodes import Groups, Nodes, meet
from .tree import EDGES, POINTS, Tree, collect

SINKING = 0.4  # of its gap: how far a pair that nothing foretold may close before it is noticed
LEAST_REACH = 1.02  # gaps; so that a pair at rest stays in the list
RUN = 8  # leaves that a part takes at a time
CHUNK = 256  # candidates that are sifted at a time, while they are in the nearest cache


class Pairs(NamedTuple):
    """A list for each tier, after one of candidates. Each is in parts, for threads; the odd parts hold edges."""

    slots: Ints  # (tiers + 1, parts, 2, capacity) in the tree
    sizes: Floats  # (tiers + 1, parts, 2, capacity): the gap to be kept, in m, and how many of the two may stray
    counts: Ints  # (parts, 16) by list; any may be more than fit
    nodes: Ints  # (parts, 4, 8) working space, from here on
    waiting: Ints  # (parts, DEEPEST)
    radius: Floats  # (n,) m, of each node
    loose: Floats  # (n,) 1 for a node that is given a margin
    cloth: Floats  # (n,) the group of a cloth's node; NaN, which equals nothing, for a collider's
    sinking: float


@inline
def nodes_of(tree: Tree, one: int, other: int, second: int) -> tuple[int, int, int, int]:
    """A point and a triangle, or two edges."""
    corners = tree.corners
    if second == 1:
        return corners[0, one], corners[0, other], corners[1, other], corners[2, other]
    return corners[0, one], corners[1, one], corners[0, other], corners[1, other]


@inline
def _reach(pairs: Pairs, gap: Real, margin: Real) -> Real:
    return maximum(gap * (1.0 - pairs.sinking) + margin, gap * LEAST_REACH)


@inline
def _sift(n: Nodes, g: Groups, f: Forecasts, tree: Tree, pairs: Pairs, tier: int, part: int, count: int) -> None:
    """Add to a tier's list those of `count` pairs in the one before that its forecast does not keep apart."""
    slots, sizes, nodes, second = pairs.slots[tier, part], pairs.sizes[tier, part], pairs.nodes[part], 1 + part % 2
    kept, into, sizes_into = pairs.counts[part, tier + 1], pairs.slots[tier + 1, part], pairs.sizes[tier + 1, part]
    cycles = f.until[tier] - f.made[tier]
    for at in range(0, count, WIDTH):
        for k in range(WIDTH):
            pair = min(at + k, count - 1)
            nodes[0, k], nodes[1, k], nodes[2, k], nodes[3, k] = nodes_of(tree, slots[0, pair], slots[1, pair], second)
        if tier == 0:
            store(sizes[0], at, gather(pairs.radius, nodes[0], 0) + gather(pairs.radius, nodes[3], 0))
            store(sizes[1], at, gather(pairs.loose, nodes[0], 0) + gather(pairs.loose, nodes[3], 0))
        gap, loose, start = load(sizes[0], at), load(sizes[1], at), corners_of(n.previous, nodes)
        between, step = closest(start, second)[1], corners_of(f.latest, nodes)
        # The plane between their closest points may still part them when the forecast ends.
        a, b = dot(start[0] + step[0] * cycles, between), dot(start[1] + step[1] * cycles, between)
        c = maximum(dot(start[2] + step[2] * cycles, between), dot(start[3] + step[3] * cycles, between))
        later, distance = a - maximum(b, c) if second == 1 else minimum(a, b) - c, norm(between)
        reach = _reach(pairs, gap, loose * f.margin[tier])
        near = bits(first_lanes(count - at) & ((distance < reach) | (later < reach * distance)))
        if near and tier == 0:  # parts of a cloth that are close at rest must not push each other away
            alike = gather(pairs.cloth, nodes[0], 0) == gather(pairs.cloth, nodes[3], 0)
            if bits(alike):
                lesser = where(alike, minimum(gap, 0.5 * norm(closest(corners_of(n.rest, nodes), second)[1])), gap)
                near, gap = near & bits(lesser >= 0.005 * gap), lesser
        while near:
            k, near = lowest_bit(near), near & (near - 1)
            one, other = slots[0, at + k], slots[1, at + k]
            holds = min(tree.pad[one], tree.pad[other]) >= 0.0
            if holds and (tier > 0 or meet(g, n.group[nodes[0, k]], n.group[nodes[3, k]])):
                if kept < into.shape[1] - WIDTH:
                    into[0, kept], into[1, kept] = one, other
                    sizes_into[0, kept], sizes_into[1, kept] = lane(gap, k), sizes[1, at + k]
                kept += 1
    pairs.counts[part, tier + 1] = kept


@inline
def draw_up(n: Nodes, g: Groups, f: Forecasts, tree: Tree, pairs: Pairs, tier: int, part: int, most: int) -> None:
    """One part of a tier's list: from the tree for the widest, and else from the tier above. Past `most` it stops."""
    counts, room, kind = pairs.counts[part], pairs.slots.shape[3] - WIDTH, EDGES if part % 2 else POINTS
    leaf, stop, counts[tier + 1] = tree.leaves[kind] + RUN * (part // 2), tree.leaves[kind + 1], 0
    while True:
        count = counts[tier] if tier else 0
        while tier == 0 and leaf < stop and count < CHUNK:
            count = collect(tree, g, leaf, 1 + part % 2, pairs.waiting[part], pairs.slots[0, part], count)
            leaf += 1 if (leaf + 1 - tree.leaves[kind]) % RUN else 1 + RUN * (len(pairs.counts) // 2 - 1)
        if count > room:
            counts[tier + 1] = max(counts[tier + 1], count)
            return
        _sift(n, g, f, tree, pairs, tier, part, count)
        if tier or leaf >= stop or counts[1] > most:
            return
