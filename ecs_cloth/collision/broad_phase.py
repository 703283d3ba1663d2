"""The broad phase: for each tier of forecast, the points and triangles, and the pairs of edges, that may touch."""

from typing import NamedTuple

from ..checks import Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import gather, load, store
from ..kernels.simd import Real, absolute, bits, dot, first_lanes, lowest_bit, maximum, minimum, norm, where
from ..kernels.simd_types import WIDTH
from .forecast import FINE, TIERS, Forecasts
from .narrow_phase import closest, corners_of
from .nodes import Groups, Nodes, meet
from .tree import Tree, collect

SINKING = 0.4  # of its gap: how far a pair that nothing foretold may close before it is noticed
LEAST_REACH = 1.02  # gaps; so that a pair at rest stays in the list
RUN = 8  # leaves that a part takes at a time
CHUNK = 256  # candidates that are sifted at a time, while they are in the nearest cache
NEEDED = TIERS + 1  # among a part's counts: the room that it last needed


class Pairs(NamedTuple):
    """A list for each tier, after one of candidates. Each is in parts, for threads; the odd parts hold edges."""

    slots: Ints  # (tiers + 1, parts, 2, capacity) in the tree
    sizes: Floats  # (tiers + 1, parts, 2, capacity): the gap to be kept, in m, and how many of the two may stray
    counts: Ints  # (parts, 16) by list
    nodes: Ints  # (parts, CHUNK / 8, 4, 8) working space, as are the next two
    near: Ints  # (parts, CHUNK / 8) a bit for each lane
    waiting: Ints  # (parts, DEEPEST)
    asked: Ints  # (2, 2) the leaves of points, and of edges, whose neighbours are sought
    radius: Floats  # (n,) m, of each node
    loose: Floats  # (n,) 1 for a node that is given a margin
    cloth: Floats  # (n,) the group of a cloth's node; NaN, which equals nothing, for a collider's
    sinking: float
    most: int  # pairs in a part


@inline
def nodes_of(tree: Tree, one: int, other: int, second: int) -> tuple[int, int, int, int]:
    """A point and a triangle, or two edges."""
    corners = tree.corners
    if second == 1:
        return corners[0, one], corners[0, other], corners[1, other], corners[2, other]
    return corners[0, one], corners[1, one], corners[0, other], corners[1, other]


@inline
def _may_touch(f: Forecasts, nodes: Ints, second: int, reach: Real) -> int:
    """A bit for each lane; 0 if the plane between their closest points still parts them when the forecast ends."""
    between, end = closest(corners_of(f.ends[0], nodes), second)[1], corners_of(f.ends[1], nodes)
    a, b, c = dot(end[0], between), dot(end[1], between), maximum(dot(end[2], between), dot(end[3], between))
    later, square = a - maximum(b, c) if second == 1 else minimum(a, b) - c, dot(between, between)
    return int(bits((square < reach * reach) | (later * absolute(later) < reach * reach * square)))


@inline
def _sift(
    n: Nodes, g: Groups, f: Forecasts, tree: Tree, pairs: Pairs, tier: int, part: int, first: int, count: int, kept: int
) -> int:
    """Add to a tier's list those of a chunk of candidates that may touch. In short loops, whose turns overlap."""
    slots, sizes, second = pairs.slots[0, part], pairs.sizes[0, part], 1 + part % 2
    nodes, near, into = pairs.nodes[part], pairs.near[part], pairs.slots[tier + 1, part]
    eights = (count + WIDTH - 1) // WIDTH
    for eight in range(eights):
        for k in range(WIDTH):
            pair = first + min(eight * WIDTH + k, count - 1)
            for corner, node in enumerate(nodes_of(tree, slots[0, pair], slots[1, pair], second)):
                nodes[eight, corner, k] = node
    for eight in range(eights):
        at, own = first + eight * WIDTH, nodes[eight]
        if tier == 0:
            store(sizes[0], at, gather(pairs.radius, own[0], 0) + gather(pairs.radius, own[3], 0))
            store(sizes[1], at, gather(pairs.loose, own[0], 0) + gather(pairs.loose, own[3], 0))
        gap = load(sizes[0], at)
        reach = maximum(gap * (1.0 - pairs.sinking) + load(sizes[1], at) * f.margin[tier], gap * LEAST_REACH)
        near[eight] = _may_touch(f, own, second, reach) & bits(first_lanes(count - eight * WIDTH))
    for eight in range(eights if tier == 0 else 0):  # parts that are close at rest must not push each other away
        at, own = first + eight * WIDTH, nodes[eight]
        alike = gather(pairs.cloth, own[0], 0) == gather(pairs.cloth, own[3], 0)
        if near[eight] & bits(alike):
            gap, apart = load(sizes[0], at), norm(closest(corners_of(n.rest, own), second)[1])
            store(sizes[0], at, where(alike, minimum(gap, 0.5 * apart), gap))
            near[eight] &= bits(~alike | (apart >= 0.01 * gap))
    for eight in range(eights):
        lanes = near[eight]
        while lanes:
            k, lanes = lowest_bit(lanes), lanes & (lanes - 1)
            pair, place = first + eight * WIDTH + k, min(kept, into.shape[1] - 1)
            for side in range(2):
                into[side, place], pairs.sizes[tier + 1, part, side, place] = slots[side, pair], sizes[side, pair]
            if tier == 0:
                kept += meet(g, n.group[nodes[eight, 0, k]], n.group[nodes[eight, 3, k]])
            else:
                kept += min(tree.pad[slots[0, pair]], tree.pad[slots[1, pair]]) >= 0.0  # or it has torn
    return kept


@inline
def _copy(tree: Tree, pairs: Pairs, part: int, source: int, span: range, target: int, tier: int, changed: bool) -> int:
    """Those pairs of one list that have `changed` in a tier, or that have not, to another. Returns how many."""
    slots, sizes, count = pairs.slots[source, part], pairs.sizes[source, part], 0
    into, sizes_into = pairs.slots[target, part], pairs.sizes[target, part]
    for pair in span:
        one, other = slots[0, pair], slots[1, pair]
        into[0, count], into[1, count] = one, other
        sizes_into[0, count], sizes_into[1, count] = sizes[0, pair], sizes[1, pair]
        count += (min(tree.changed[one], tree.changed[other]) <= tier) == changed
    return count


@inline
def draw_up(n: Nodes, g: Groups, f: Forecasts, tree: Tree, pairs: Pairs, tier: int, part: int, whole: bool) -> None:
    """Renew a part of a tier's list: `whole`, or where paths have changed. To do it twice changes nothing."""
    counts, room, second = pairs.counts[part], pairs.slots.shape[3] - WIDTH, 1 + part % 2
    kept = 0 if whole else _copy(tree, pairs, part, tier + 1, range(counts[tier + 1]), tier + 1, tier, False)
    begin, count = pairs.asked[part % 2, 0], 0
    at, stop = (0, counts[tier]) if tier else (begin + RUN * (part // 2), pairs.asked[part % 2, 1])
    while at < stop and count <= room and kept <= pairs.most:
        count = 0
        if tier:
            count = _copy(tree, pairs, part, tier, range(at, min(at + CHUNK, stop)), 0, FINE if whole else tier, True)
            at += CHUNK
        while tier == 0 and at < stop and count < CHUNK // 2:
            count = collect(tree, g, at, second, whole, pairs.waiting[part], pairs.slots[0, part], count)
            at += 1 if (at + 1 - begin) % RUN else 1 + RUN * (len(pairs.counts) // 2 - 1)
        for first in range(0, count if count <= room else 0, CHUNK):
            kept = _sift(n, g, f, tree, pairs, tier, part, first, min(CHUNK, count - first), kept)
    counts[tier + 1], counts[NEEDED] = min(kept, room), max(kept, count)
