"""A tree of boxes over an island's points, triangles and edges, with eight branches to a block: one for each lane.

It is refitted, and never rebuilt (van den Bergen 1997). Each slot has a box for the start of a forecast and one for
its end, so parts that travel together are seen to stay apart.
"""

from typing import NamedTuple

import numpy as np

from ..checks import Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import aligned, fetch, gather, gather_points, get, load, padded, padded_copy, put, store
from ..kernels.simd import Mask, Vector, absolute, along, bits, first_lanes, least, lowest_bit, maximum, minimum, where
from ..kernels.simd_types import WIDTH
from .forecast import FINE, Forecasts
from .nodes import Groups, meet

FAR = 1e30  # m; beyond anything, but still finite
ROUNDING = 4e-7  # of a length, in single precision: a few ulps
POINTS, FACES, EDGES = range(3)
SMALL = 64  # parts; colliders with fewer share a subtree, which is ordered by place
DEEPEST = 128  # blocks that a descent may have waiting
# For each set of lanes, as bits: the lanes, and after them their count. It saves a branch that is seldom foreseen.
_LANES_OF = np.array(
    [[*sorted(range(WIDTH), key=lambda k: ~own >> k & 1), own.bit_count()] for own in range(256)], "i4"
)
Box = tuple[Vector, Vector, Vector, Vector]  # lower and upper corners as a forecast starts, and as it ends


class Tree(NamedTuple):
    """The leaves come first: blocks of points, of triangles, and of edges."""

    corners: Ints  # (3, leaf slots) nodes; a point or an edge repeats its last
    sewn: Floats  # (3, leaf slots) the same for corners that are one particle, or that a seam or a tie joins
    pad: Floats  # (leaf slots,) m, round each part; `-FAR` where there is none, or it has torn
    rank: Ints  # (leaf slots,) from which the keys of its pairs are made
    leaves: Ints  # (4,) the block with which each kind starts
    roots: Ints  # (3,) the top block of each kind
    above: Ints  # (blocks,) the slot that bounds each; those of the roots come after all blocks
    below: Ints  # (slots,) the block that each bounds
    group: Ints  # (blocks,) of all that each holds, or -1
    last: Ints  # (blocks,) the last leaf that each holds
    boxes: Floats  # (4, 3, slots) m from the origin, in single precision, and rounded outward
    origin: Floats  # (3, 1) m, near what moves
    changed: Floats  # (slots,) the least of `Forecasts.changed` within each


def grow(parts: list[Ints], ranks: list[Ints], rest: Floats, group: Ints, cloths: int) -> tuple[Tree, list[Ints]]:
    """`parts` are the (k, 3) nodes of each kind, and the last node is nothing. Also gives each part's slot."""
    slots, families, leaves = [], [], [0]
    for corners in parts:
        own = group[corners[:, 0]]
        family = np.where((own >= cloths) & (np.bincount(own)[own] < SMALL), group.max() + 1, own)
        order = by_halves(rest[corners].mean(axis=1), family)
        places, blocks = _in_eights(family[order])
        slots.append(places[np.argsort(order)] + WIDTH * leaves[-1])
        families.append(blocks)
        leaves.append(leaves[-1] + len(blocks))
    filled, corners = np.concatenate(slots), np.full((3, WIDTH * leaves[-1]), len(rest) - 1)
    rank = np.zeros(WIDTH * leaves[-1], np.int64)
    corners[:, filled], rank[filled] = np.concatenate(parts).T, np.concatenate(ranks)

    links, roots, count = [np.zeros((2, 0), np.int64)], [0, 0, 0], leaves[-1]
    for kind in (FACES, EDGES):
        blocks, family = np.arange(leaves[kind], leaves[kind + 1]), families[kind]
        while len(blocks) > 1:  # a family that has come to one block waits for the others
            joins = np.bincount(family)[family] > 1
            family, joins = (family, joins) if joins.any() else (family * 0, ~joins)
            places, parents = _in_eights(family[joins])
            links.append(np.stack([blocks[joins], WIDTH * count + places]))
            blocks = np.concatenate([count + np.arange(len(parents)), blocks[~joins]])
            family, count = np.concatenate([parents, family[~joins]]), count + len(parents)
        roots[kind] = blocks[0]
    above, below = np.full(count, WIDTH * count), np.zeros(WIDTH * count, np.int64)
    above[: leaves[FACES]] += 3 + np.arange(leaves[FACES])  # points are only asked about, and have no branches
    above[roots[FACES:]] += [FACES, EDGES]
    lowest, highest, last = np.full(count, group.max()), np.zeros(count, np.int64), np.arange(count)
    last[leaves[-1] :] = 0
    np.minimum.at(lowest, filled // WIDTH, group[corners[0, filled]])
    np.maximum.at(highest, filled // WIDTH, group[corners[0, filled]])
    for blocks, places in links:
        above[blocks], below[places] = places, blocks
        for combine, values in ((np.minimum, lowest), (np.maximum, highest), (np.maximum, last)):
            combine.at(values, places // WIDTH, values[blocks])
    boxes = padded(4, 3, above.max() + 1, dtype=np.float32)
    boxes[::2], boxes[1::2] = FAR, -FAR
    by_leaf = padded_copy(corners, np.int32), padded(*corners.shape), aligned(len(rank)), rank
    by_block = above, below, np.where(lowest == highest, lowest, -1), last
    by_slot = boxes, np.zeros((3, 1)), padded(above.max() + 1) + FINE
    return Tree(*by_leaf, np.array(leaves), np.array(roots), *by_block, *by_slot), slots


def by_halves(centres: Floats, family: Ints) -> Ints:
    """The order of a k-d tree within each family: every run of a power of two is split across its longest side."""
    order = np.argsort(family, kind="stable")
    within = np.arange(len(order)) - np.searchsorted(family[order], family[order])
    for power in range(int(within.max(initial=0)).bit_length(), 3, -1):
        starts, points = within % (1 << power) == 0, centres[order]
        runs, first = np.cumsum(starts) - 1, np.flatnonzero(starts)
        axes = (np.maximum.reduceat(points, first) - np.minimum.reduceat(points, first)).argmax(axis=1)
        order = order[np.lexsort((points[np.arange(len(order)), axes[runs]], runs))]
    return order


def _in_eights(family: Ints) -> tuple[Ints, Ints]:
    """Slots for items that come family by family, in blocks that no two share; and each block's family."""
    if not len(family):
        return family, np.zeros(1, np.int64)
    first = np.flatnonzero(np.diff(family, prepend=-1))
    sizes = np.diff(first, append=len(family))
    blocks = -(-sizes // WIDTH)
    offsets = WIDTH * (np.cumsum(blocks) - blocks) - first
    return np.arange(len(family)) + np.repeat(offsets, sizes), np.repeat(family[first], blocks)


@inline
def _lanes(tree: Tree, block: int) -> Box:
    boxes, at = tree.boxes, block * WIDTH
    return fetch(boxes[0], at), fetch(boxes[1], at), fetch(boxes[2], at), fetch(boxes[3], at)


@inline
def _box(tree: Tree, slot: int) -> Box:
    return get(tree.boxes[0], slot), get(tree.boxes[1], slot), get(tree.boxes[2], slot), get(tree.boxes[3], slot)


@inline
def _round(box: Box) -> Box:
    return least(box[0]), -least(-box[1]), least(box[2]), -least(-box[3])


@inline
def fit_leaves(tree: Tree, g: Groups, f: Forecasts, first: int, stop: int, boxes: bool, still_too: bool) -> None:
    """Set `changed` in these blocks; and their `boxes`, from the tier that is laid out."""
    for block in range(first, stop):
        if not still_too and tree.group[block] >= 0 and g.is_still[tree.group[block]]:
            store(tree.changed, block * WIDTH, float(FINE))
            continue
        at, count = block * WIDTH, 1 if block < tree.leaves[FACES] else 3 if block < tree.leaves[EDGES] else 2
        pad, changed = load(tree.pad, at), gather(f.changed, tree.corners[0], at)
        for corner in range(1, count):
            changed = minimum(changed, gather(f.changed, tree.corners[corner], at))
        store(tree.changed, at, where(pad < 0.0, float(FINE), changed))
        for end in range(2 * boxes):
            low = high = gather_points(f.ends[end], tree.corners[0], at)
            for corner in range(1, count):
                points = gather_points(f.ends[end], tree.corners[corner], at)
                low, high = minimum(low, points), maximum(high, points)
            low, high = low - get(tree.origin, 0), high - get(tree.origin, 0)
            store(tree.boxes[2 * end], at, where(pad < 0.0, FAR, low - (pad + absolute(low) * ROUNDING)))
            store(tree.boxes[2 * end + 1], at, where(pad < 0.0, -FAR, high + (pad + absolute(high) * ROUNDING)))


@inline
def fit_branches(tree: Tree, g: Groups, still_too: bool) -> None:
    for block, above in enumerate(tree.above):
        tree.changed[above] = FINE
        if still_too or tree.group[block] < 0 or not g.is_still[tree.group[block]]:
            tree.changed[above] = least(load(tree.changed, block * WIDTH))
            for k, bound in enumerate(_round(_lanes(tree, block))):
                put(tree.boxes[k], above, bound)


@inline
def _overlap(a: Box, b: Box) -> Mask:
    """False where one stays beyond the other, along some axis, from start to end."""
    apart = maximum(minimum(a[0] - b[1], a[2] - b[3]), minimum(b[0] - a[1], b[2] - a[3]))
    return maximum(maximum(along(apart, 0), along(apart, 1)), along(apart, 2)) <= 0.0


@inline
def _pair_leaves(tree: Tree, own: int, other: int, second: int, whole: bool, found: Ints, count: int) -> int:
    theirs, at, new = _lanes(tree, other), other * WIDTH, load(tree.changed, other * WIDTH) == 0.0
    mine = bits(_overlap(_lanes(tree, own), _box(tree, tree.above[other])))
    afresh = (1 << WIDTH) - 1 if whole else bits(load(tree.changed, own * WIDTH) == 0.0)
    if not bits(new):
        mine &= afresh
    while mine:
        lane = lowest_bit(mine)
        slot, mine = own * WIDTH + lane, mine & (mine - 1)
        near = _overlap(_box(tree, slot), theirs) & ~first_lanes(lane + 1 if other == own else 0)
        for k in range(second):
            corner = tree.sewn[k, slot]
            near = near & ~((load(tree.sewn[0], at) == corner) | (load(tree.sewn[1], at) == corner))
            near = near & ~(load(tree.sewn[2], at) == corner)
        hits = bits(near) & (bits(new) | -(afresh >> lane & 1))
        if count <= found.shape[1] - WIDTH:
            for k in range(WIDTH):
                found[0, count + k] = slot
                found[1, count + k] = at + _LANES_OF[hits, k]
        count += _LANES_OF[hits, WIDTH]
    return count


@inline
def collect(tree: Tree, g: Groups, own: int, second: int, whole: bool, waiting: Ints, found: Ints, count: int) -> int:
    """Add to `found` (2, capacity) the triangles near a leaf of points, or the later edges near a leaf of edges.

    Unless `whole`, one of a pair must have changed. Returns the new count, which may be more than fit.
    """
    box, waiting[0], depth = _box(tree, tree.above[own]), tree.roots[second], 1
    afresh = -int(whole or tree.changed[tree.above[own]] == 0.0)
    while depth:
        depth -= 1
        block = waiting[depth]
        if tree.last[block] < own or not meet(g, tree.group[own], tree.group[block]):
            continue
        if block < tree.leaves[-1]:
            count = _pair_leaves(tree, own, block, second, whole, found, count)
            continue
        hits = bits(_overlap(box, _lanes(tree, block))) & (afresh | bits(load(tree.changed, block * WIDTH) == 0.0))
        while hits:
            waiting[depth], depth, hits = tree.below[block * WIDTH + lowest_bit(hits)], depth + 1, hits & (hits - 1)
    return count
