"""Cloth that is pinched between colliders on set paths.

No force can make room there, so the solver's would grow until it squeezed the cloth out sideways. These contacts are
made soft: the colliders sink into the cloth, and hold it by friction with a force that grows with the depth.
"""

from typing import Any

from numpy.typing import NDArray

from ..checks import Floats, Ints
from ..kernels.jit import inline
from ..kernels.memory import gather, get, get_point, load, put, store
from ..kernels.simd import Vector, along, bits, dot, lowest_bit, maximum, minimum, spread, where
from .nodes import NEARBY, PINCHED, TANGLED, Groups, Nodes
from .smooth import probe, surface_at

FIRMEST = 3000.0  # m/s², times a contact's mass: its force at a depth of half its gap
FLESH = 120.0  # the same for a mesh that deforms: a hand that passes through a hip must not rip the skirt
FELT, HARD = 0.05, 0.5  # of that: a push that is passed on through the layers; and one that may be a pinch
SUNK = 0.1  # of its gap
OPPOSED = 0.7  # the cosine between one normal and the reverse of another
LAYERS = 3  # steps by which a push is followed through cloth
NEAR = 8.0  # gaps, within which a plane or a ball may be the other jaw
SEVERAL, NONE = -1, -2


@inline
def _pushed_by(batch: Any, least: float) -> int:
    """A bit for each lane whose push would move it by more than this."""
    push, mobility = load(batch.push, 0), load(batch.mobility, 0)
    return int(bits(dot(push, push) * mobility * mobility > least * least))


@inline
def _meets_collider(batch: Any) -> bool:
    return bool(batch.high - batch.low < 4 and not batch.is_rigid)


@inline
def _push_on_cloth(n: Nodes, g: Groups, batch: Any, lane: int) -> tuple[Vector, int]:
    """Its direction, and the group that it comes from."""
    return get(batch.normal, lane) * (-1.0 if batch.low else 1.0), n.group[batch.nodes[0 if batch.low else 3, lane]]


@inline
def _note(bounds: Floats, sources: Ints, node: int, low: Vector, high: Vector, source: int) -> None:
    if source != NONE:
        is_first = sources[node] == NONE
        put(bounds[0], node, low if is_first else minimum(get(bounds[0], node), low))
        put(bounds[1], node, high if is_first else maximum(get(bounds[1], node), high))
        sources[node] = source if is_first or sources[node] == source else SEVERAL


@inline
def _trace(n: Nodes, g: Groups, batches: NDArray[Any], least: float) -> None:
    """For each particle: a box round the directions from which colliders push it, and which colliders."""
    n.pushers[:] = NONE
    for step in range(1 + LAYERS):
        for batch in batches:
            lanes = (
                _pushed_by(batch, least)
                if batch.is_pressed and not batch.is_rigid and _meets_collider(batch) == (step == 0)
                else 0
            )
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                way, group = _push_on_cloth(n, g, batch, lane)
                for k in range(batch.low, batch.high):
                    node = batch.nodes[k, lane]
                    if step == 0:
                        _note(n.pushes, n.pushers[0], node, way, way, SEVERAL if g.deforms[group] else group)
                    else:
                        other = batch.nodes[3 if k < batch.second else 0, lane]
                        for to, source in ((node, other), (other, node)):
                            low, high = get(n.pushes[0], source), get(n.pushes[1], source)
                            _note(n.pushes, n.pushers[0], to, low, high, n.pushers[0, source])


@inline
def _widen(n: Nodes, batches: NDArray[Any]) -> None:
    """Pass each push on to the other corners of the edges and faces that are near a collider, as between scissors."""
    for batch in batches:
        for lane in range(batch.size if _meets_collider(batch) else 0):
            for k in range(batch.low + 1, batch.high):
                one, other = batch.nodes[k - 1, lane], batch.nodes[k, lane]
                for to, source in ((one, other), (other, one)):
                    if n.pushers[0, source] == SEVERAL:
                        low, high = get(n.pushes[0], source), get(n.pushes[1], source)
                        _note(n.pushes[2:], n.pushers[1], to, low, high, SEVERAL)


@inline
def _is_opposed(cycle: Any, n: Nodes, g: Groups, batch: Any, lane: int) -> bool:
    way, group = _push_on_cloth(n, g, batch, lane)
    for k in range(batch.low, batch.high):
        node = batch.nodes[k, lane]
        if batch.weights[k, lane] == 0.0:
            continue
        for ring in range(2):
            against = minimum(get(n.pushes[2 * ring], node) * way, get(n.pushes[2 * ring + 1], node) * way)
            if (
                n.pushers[ring, node] == SEVERAL
                and along(against, 0) + along(against, 1) + along(against, 2) < -OPPOSED
            ):
                return True
        for number in g.smooth:
            distance, normal, _ = probe(surface_at(g.poses, number, cycle.start), get_point(n.previous, node))
            if number != g.number[group] and distance < NEAR * batch.gap[lane] and dot(normal, way) < -OPPOSED:
                return True
    return False


@inline
def soften_pinches(cycle: Any, n: Nodes, g: Groups, batches: NDArray[Any], hardness: float) -> None:
    """After `look`: mark the particles that are pinched, for the rest of the frame, and limit their contacts.

    Those of what is at or near a tangle are limited too, since a part that has hooked it may be moving away.
    """
    sunk = SUNK if hardness == FIRMEST else -SUNK  # a face that is wedged pulls hard before it sinks
    firmest, is_traced = hardness * cycle.dt**2, False
    for batch in batches:
        if not _meets_collider(batch):
            continue
        for looking in (True, False):
            marks = spread(0.0)
            for k in range(batch.low, batch.high):
                marks = maximum(marks, gather(n.trouble, batch.nodes[k], 0))
            depth = load(batch.depth, 0)
            lanes = _pushed_by(batch, HARD * firmest) & bits((depth > sunk) & (marks < PINCHED)) if looking else 0
            if not lanes:
                break
            if not is_traced:
                _trace(n, g, batches, FELT * firmest)
                if hardness == FLESH:
                    _widen(n, batches)
                is_traced = True
            while lanes:
                lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
                if _is_opposed(cycle, n, g, batch, lane):
                    g.pinches[_push_on_cloth(n, g, batch, lane)[1]] = True
                    for k in range(batch.low, batch.high):
                        n.trouble[batch.nodes[k, lane]] = PINCHED
        most = (
            (0.5 + maximum(depth, 0.0)) * load(batch.mass, 0) * where(marks < TANGLED, FIRMEST * cycle.dt**2, firmest)
        )
        store(batch.most, 0, where((marks >= TANGLED) | (marks == NEARBY), most, 1e300))
