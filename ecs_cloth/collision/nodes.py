"""The nodes of a contact island, copied from the stores with x, y and z together, so that pairs can gather them."""

from typing import Any, NamedTuple

from ..checks import Bools, Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import get, load, load_points, put, put_point, store, store_points, store_where
from ..kernels.rows import Particles
from ..kernels.simd import cross, vector
from ..kernels.simd_types import WIDTH
from .poses import Poses, node_at, spin_of

NEARBY, LOOSE, TANGLED, PINCHED = 0.25, 0.5, 1.0, 2.0


class Nodes(NamedTuple):
    """The particles of some cloths, each in whole eights; the corners of some colliders; and one that is nothing."""

    previous: Floats  # (n, 4) m, where the cycle began
    motion: Floats  # (n, 4) m, since then
    rest: Floats  # (n, 4) m
    inverse_mass: Floats  # (n,) 1/kg; 0 for a collider's
    present: Bools  # (n,)
    group: Ints  # (n,)
    source: Ints  # (n,) of a collider's: which of its nodes it is
    trouble: Floats  # (n,) in this frame, of a particle: 0, or from `NEARBY` to `PINCHED`
    outward: Floats  # (n, 4) unit normals, of a collider that is in such trouble; or zero
    pushes: (
        Floats  # (4, 3, n) working space, as is the next: two bounds for a particle's own, and two for its neighbours'
    )
    pushers: Ints  # (2, n)
    rows: Ints  # (eights of particles,) where each starts in the store
    nothing: int


class Groups(NamedTuple):
    """An entry for each cloth, and then for each collider."""

    poses: Poses
    first: Ints  # its first node
    number: Ints  # of a collider in the set, or -1
    body: Ints  # the same, if it is a rigid body that this contact moves
    is_still: Bools  # through this frame
    deforms: Bools  # whether it may pinch cloth by itself
    is_troubled: Bools  # whether it has its `outward` normals; or, of a cloth, `LOOSE` particles
    pinches: Bools  # whether it has, in this frame
    radius: Floats  # m, kept clear round it
    friction: Floats  # negative: take the other side's
    spin: Floats  # (3, groups) rad in this cycle, before contact
    impulse: Floats  # (3, groups) N s, received in this frame
    twist: Floats  # (3, groups) N m s, about its pivot
    meets: Bools  # (cloths, groups)
    smooth: Ints  # the numbers of the planes, balls and bars on set paths


@inline
def meet(g: Groups, one: int, other: int) -> bool:
    """Either may be -1, for several."""
    low, high = min(one, other), max(one, other)
    if low < len(g.meets):
        return bool(low < 0 or g.meets[low, high])
    return bool(low != high and max(g.body[low], g.body[high]) >= 0)


@inline
def read(n: Nodes, p: Particles, eight: int, whole: bool) -> None:
    """Its motion; and if `whole`, the rest too."""
    row, node = n.rows[eight], eight * WIDTH
    store_points(n.motion, node, load(p.position, row) - load(p.previous, row))
    if whole:
        store_points(n.previous, node, load(p.previous, row))
        store(n.inverse_mass, node, load(p.inverse_mass, row))


@inline
def write(n: Nodes, p: Particles, eight: int) -> None:
    row, node = n.rows[eight], eight * WIDTH
    change = load_points(n.motion, node) - (load(p.position, row) - load(p.previous, row))
    store_where(load(n.present, node), p.position, row, load(p.position, row) + change)


@inline
def place_colliders(cycle: Any, n: Nodes, g: Groups, listed: Ints, whole: bool, still_too: bool) -> None:
    """Unless `whole`, only the `listed` nodes of those on set paths, so that a fine mesh costs little.

    A rigid body that this contact does not move has just gone its whole way, and sweeps through it now.
    """
    poses = g.poses
    for node in listed:
        own = poses.first[g.number[n.group[node]]] + n.source[node]
        start = get(poses.start, own)
        previous = start + (get(poses.end, own) - start) * cycle.start
        put_point(n.previous, node, previous)
        put_point(n.motion, node, start + (get(poses.end, own) - start) * cycle.end - previous)
    for group in range(len(g.meets), len(g.number)):
        if g.is_still[group] and not still_too:
            continue
        k = g.number[group]
        went, spin = poses.inverse_mass[k] > 0.0 and g.body[group] < 0, get(poses.turn, k) * (cycle.end - cycle.start)
        if went:
            x, y, z = vector(1.0, 0.0, 0.0), vector(0.0, 1.0, 0.0), vector(0.0, 0.0, 1.0)
            spin = (
                cross(x, get(poses.axes[0], k)) + cross(y, get(poses.axes[1], k)) + cross(z, get(poses.axes[2], k))
            ) * 0.5
        put(g.spin, group, spin_of(poses, k) if g.body[group] >= 0 else spin)
        for node in range(g.first[group], g.first[group + 1] if whole or poses.inverse_mass[k] > 0.0 else 0):
            own = poses.first[k] + n.source[node]
            previous = get(poses.start, own) if went else node_at(poses, k, own, cycle.start, 0.0)
            put_point(n.previous, node, previous)
            put_point(n.motion, node, node_at(poses, k, own, cycle.end, 1.0) - previous)
