"""Contacts in batches of eight that share no particle, so that a batch is solved at once, in lanes."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..checks import Bools, Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import add, get, get_point, put, store
from ..kernels.rows import Particles
from ..kernels.simd import cross, dot, lowest_bit
from ..kernels.simd_types import WIDTH
from .broad_phase import Pairs, nodes_of
from .forecast import TIERS
from .nodes import Groups, Nodes
from .poses import pivot_at
from .smooth import friction_between
from .tree import Tree

KEY_BITS = 31  # a pair's key has its first part's number above its second's
OPEN = 64  # batches of a class that may be filling at once: a bit for each
# By kind of pair, by which sides are cloth, and by whether it was idle, pressed, or is a rigid body's.
IDLE, PRESSED, RIGID, CLASSES = 0, 8, 16, 24
BATCH = np.dtype(
    [
        ("size", np.int64),
        ("second", np.int64),  # the corner at which each pair's second part starts: 1 or 2
        *((name, np.int64) for name in ("low", "high")),  # the corners that are cloth
        *((name, np.int64) for name in ("is_rigid", "is_pressed")),
        ("is_round", np.int64),  # whether any is with a ball or a bar
        ("is_troubled", np.int64),  # whether any is with a group that is
        ("nodes", np.int32, (4, WIDTH)),
        ("weights", np.float64, (4, WIDTH)),  # of the closest points
        ("shares", np.float64, (4, WIDTH)),  # 1/kg: each weight over its node's mass
        ("normal", np.float64, (3, WIDTH)),  # toward the first part; zero if there is no telling
        ("push", np.float64, (3, WIDTH)),  # N s²: the force on the first part, times the cycle squared
        ("pushed", np.float64, (3, WIDTH)),  # the sum of that, since it was last passed on
        ("drift", np.float64, (3, WIDTH)),  # m: the relative motion in a cycle that colliders bring
        ("gap", np.float64, WIDTH),  # m, to be kept between them
        ("skin", np.float64, WIDTH),  # m
        ("needed", np.float64, WIDTH),  # m along the normal; negative while there is room
        ("depth", np.float64, WIDTH),  # of the overlap, in gaps
        ("most", np.float64, WIDTH),  # N s²: the limit of its push along the normal
        ("mobility", np.float64, WIDTH),  # 1/kg, along the normal
        ("mass", np.float64, WIDTH),  # kg: the inverse of that, or 0
        ("friction", np.float64, WIDTH),
        ("kept", np.float64, WIDTH),  # the share of its push that the next cycle starts from
        ("recovery", np.float64, WIDTH),  # the share of an overlap that a cycle removes
        ("key", np.int64, WIDTH),  # the same from one search to the next
        ("side", np.float64, WIDTH),  # 1 if only the second part's path is set, -1 if only the first's, or 0
        ("spin", np.float64, (3, WIDTH)),  # m: that of each side in a cycle, times its radius
        ("point", np.float64, (3, WIDTH)),  # m; these two are only for rigid bodies
        ("sliding_mass", np.float64, WIDTH),  # kg
    ]
)


class WarmStart(NamedTuple):
    """All that contact carries from one list of pairs, or one frame, to the next."""

    keys: Ints  # (k,)
    forces: Floats  # (3, k) N
    normals: Floats  # (3, k)


class Contacts(NamedTuple):
    batches: NDArray[Any]
    warm: WarmStart
    table: Ints  # (a power of two,) open addressing, from a key to its place in `warm`
    touched: Ints  # the eights of particles that the batches hold
    is_touched: Bools
    moving: Ints  # how many, and then the nodes that they hold of colliders that move on set paths
    is_listed: Bools  # (n,) among those
    filling: Ints  # (CLASSES, OPEN) batches
    is_filling: Ints  # (CLASSES,) a bit for each of those
    holds: Ints  # (CLASSES, n) by node, a bit for each of those that has it
    key_offsets: Ints  # (2, 2) what a key adds to the ranks, by kind of pair


@inline
def pass_on(n: Nodes, g: Groups, p: Particles, batches: NDArray[Any], dt: float, progress: float) -> None:
    """Give colliders and pins the impulses since the last time."""
    for batch in batches:
        for lane in range(batch.size):
            impulse = get(batch.pushed, lane) * (1.0 / dt)
            if dot(impulse, impulse) == 0.0:
                continue
            point = get(batch.normal, lane) * -g.radius[n.group[batch.nodes[0, lane]]]
            for k in range(batch.second):
                point += get_point(n.previous, batch.nodes[k, lane]) * batch.weights[k, lane]
            for k in range(4):
                node = batch.nodes[k, lane]
                if not batch.low <= k < batch.high:
                    group, share = n.group[node], impulse * batch.weights[k, lane]
                    add(g.impulse, group, share)
                    add(g.twist, group, cross(point - pivot_at(g.poses, g.number[group], progress), share))
                elif p.pinned[n.rows[node // WIDTH] + node % WIDTH]:
                    add(p.pull, n.rows[node // WIDTH] + node % WIDTH, impulse * batch.weights[k, lane])
        store(batch.pushed, 0, 0.0)


@inline
def remember(batches: NDArray[Any], warm: WarmStart, dt: float) -> int:
    """Returns how many it has put in `warm`."""
    count = 0
    for batch in batches:
        for lane in range(batch.size):
            warm.keys[count] = batch.key[lane]
            put(warm.forces, count, get(batch.push, lane) * (1.0 / (dt * dt)))
            put(warm.normals, count, get(batch.normal, lane))
            count += 1
    return count


@inline
def _place_of(c: Contacts, mask: int, key: int) -> int:
    """Where a key is in the table, or would go. Fibonacci hashing."""
    place = (key * -7046029254386353131 >> 32) & mask
    while c.table[place] >= 0 and c.warm.keys[c.table[place]] != key:
        place = (place + 1) & mask
    return place


@inline
def _close(c: Contacts, kind: int, bit: int) -> None:
    batch = c.batches[c.filling[kind, bit]]
    c.is_filling[kind] &= ~(1 << bit)
    for k in range(batch.low, batch.high):
        for lane in range(batch.size):
            c.holds[kind, batch.nodes[k, lane]] &= ~(1 << bit)


@inline
def _open(batch: Any, kind: int, nothing: int) -> None:
    second = 1 + kind % 2
    batch.size, batch.second, batch.is_rigid, batch.is_round = 0, second, kind >= RIGID, False
    batch.is_troubled = False
    store(batch.most, 0, 1e300)
    batch.low, batch.high = 0 if kind & 2 else second, 4 if kind & 4 else second
    for k in range(4):
        for lane in range(WIDTH):
            batch.nodes[k, lane] = nothing
    for vectors in (batch.normal, batch.push, batch.pushed, batch.spin):
        store(vectors, 0, 0.0)
    for numbers in (batch.gap, batch.skin, batch.friction, batch.side):
        store(numbers, 0, 0.0)


@inline
def fill(n: Nodes, g: Groups, tree: Tree, pairs: Pairs, c: Contacts, remembered: int, dt: float) -> int:
    """From the finest list, each with the force and normal that it had. Returns the batches, or -1 if out of room."""
    count, mask, cloths = 0, 1, len(g.meets)
    while mask < 2 * remembered:
        mask = 2 * mask + 1
    c.table[: mask + 1] = -1
    for node in c.moving[1 : 1 + c.moving[0]]:
        c.is_listed[node] = False
    c.moving[0] = 0
    for known in range(remembered):
        c.table[_place_of(c, mask, c.warm.keys[known])] = known
    for part in range(len(pairs.counts)):
        slots, second = pairs.slots[TIERS, part], 1 + part % 2
        for pair in range(pairs.counts[part, TIERS]):
            one, other = slots[0, pair], slots[1, pair]
            if second == 2 and tree.rank[one] > tree.rank[other]:
                one, other = other, one
            nodes, offsets = nodes_of(tree, one, other, second), c.key_offsets[second - 1]
            key = (tree.rank[one] + offsets[0] << KEY_BITS) + tree.rank[other] + offsets[1]
            known, a, b = c.table[_place_of(c, mask, key)], n.group[nodes[0]], n.group[nodes[3]]
            kind, taken = second - 1 + 2 * (a < cloths) + 4 * (b < cloths), 0
            if max(g.body[a], g.body[b]) >= 0:  # these are solved one by one
                kind += RIGID
            else:
                kind += PRESSED if known >= 0 and dot(get(c.warm.forces, known), get(c.warm.forces, known)) else IDLE
                for node in nodes:
                    taken |= c.holds[kind, node]
            bit = lowest_bit(c.is_filling[kind] & ~taken)
            if bit == OPEN:
                if count == len(c.batches):
                    return -1
                if c.is_filling[kind] == -1:
                    _close(c, kind, count % OPEN)
                bit = lowest_bit(~c.is_filling[kind])
                _open(c.batches[count], kind, n.nothing)
                c.filling[kind, bit], c.is_filling[kind], count = count, c.is_filling[kind] | 1 << bit, count + 1
            batch = c.batches[c.filling[kind, bit]]
            lane, batch.size = batch.size, batch.size + 1
            for k, node in enumerate(nodes):
                batch.nodes[k, lane] = node
                if batch.low <= k < batch.high:
                    c.holds[kind, node] |= 1 << bit
                    c.is_touched[node // WIDTH] = True
                elif not (
                    c.is_listed[node] or g.is_still[n.group[node]] or g.poses.inverse_mass[g.number[n.group[node]]]
                ):
                    c.is_listed[node], c.moving[1 + c.moving[0]] = True, node
                    c.moving[0] += 1
            if known >= 0:
                put(batch.push, lane, get(c.warm.forces, known) * (dt * dt))
                put(batch.normal, lane, get(c.warm.normals, known))
            batch.key[lane], batch.gap[lane] = key, pairs.sizes[TIERS, part, 0, pair]
            batch.is_round |= max(g.radius[a] * (a >= cloths), g.radius[b] * (b >= cloths)) > 0.0
            batch.is_troubled |= (g.is_troubled[a] or g.is_troubled[b]) and min(a, b) < cloths
            batch.skin[lane] = min(g.radius[a], g.radius[b]) or batch.gap[lane]
            batch.friction[lane] = friction_between(g.friction[a], g.friction[b])
            batch.side[lane] = int(b >= cloths and g.body[b] < 0) - int(a >= cloths and g.body[a] < 0)
            put(batch.spin, lane, get(g.spin, a) * g.radius[a] + get(g.spin, b) * g.radius[b])
            if batch.size == WIDTH:
                _close(c, kind, bit)
    for kind in range(CLASSES):
        while c.is_filling[kind]:
            _close(c, kind, lowest_bit(c.is_filling[kind]))
    return count


@inline
def list_touched(c: Contacts) -> int:
    """After `fill`. Returns how many."""
    count = 0
    for eight in range(len(c.is_touched)):
        c.touched[count] = eight
        count, c.is_touched[eight] = count + c.is_touched[eight], False
    return count
