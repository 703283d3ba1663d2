"""Contact knows surfaces and not insides, so whatever was put inside a solid is first lifted out."""

import itertools

import numpy as np

from ..checks import Bools, Floats
from ..components.cloth_state import ClothState
from ..components.colliders import RoundCollider
from ..components.cylinder import CylinderCollider
from ..components.mesh_collider import MeshCollider
from ..components.motion import NO_TURN
from ..components.solids import BoxCollider, HeightfieldCollider
from ..geometry.boxes import overlapping
from .colliders import Solid
from .contact import BOX_SKIN
from .islands import half_thickness, swept_box


def lift_out(cloths: list[ClothState], solids: list[Solid], gravity: Floats) -> bool:
    """Moves cloth and rigid bodies. Returns whether it moved a body."""
    lifted = any(solid.body for solid in solids) and _lift_bodies(solids, gravity)
    for solid in solids:
        has_inside = isinstance(solid.collider, BoxCollider | CylinderCollider | HeightfieldCollider)
        if has_inside and not solid.collider.run_state.is_troubled:  # out of a pinch there is nowhere to go
            low, high = _inside_of(solid)[:, :, None]
            for cloth in cloths:
                positions, free = cloth.positions, cloth.shape.keep & ~cloth.stores.p.pinned[cloth.rows]
                if len(near := np.flatnonzero(free & ((low <= positions.T) & (high >= positions.T)).all(axis=0))):
                    distances, normals = _distance_at_start(solid, positions[near])
                    inside = distances <= 0
                    positions[near[inside]] += normals[inside] * (half_thickness(cloth) - distances[inside, None])
    return lifted


def _lift_bodies(solids: list[Solid], gravity: Floats) -> bool:
    """From the bottom up, each out of what is fixed or below it. One that moves may do so into another."""
    fixed = [
        s for s in solids if s.body is None and s.skeleton is not None and not isinstance(s.collider, MeshCollider)
    ]
    stack = fixed + sorted((s for s in solids if s.body is not None), key=lambda s: -s.collider.get_pivot() @ gravity)
    boxes, moved, lifted = np.array([_inside_of(solid) for solid in stack]), np.ones(len(stack), bool), False
    while moved.any():
        pairs = overlapping(boxes)
        pairs, moved = pairs[moved[pairs[:, 0]] & (pairs[:, 1] >= len(fixed))], np.zeros_like(moved)
        for lower, own in itertools.groupby(sorted(pairs.tolist()), key=lambda pair: pair[0]):
            uppers = [upper for _, upper in own]
            for upper in itertools.compress(uppers, _lift_off(stack[lower], [stack[k] for k in uppers])):
                boxes[upper], moved[upper], lifted = _inside_of(stack[upper]), True, True
    return lifted


def _inside_of(solid: Solid) -> Floats:
    """A box (2, 3) round it. That of a plane, a room or the ground has no end."""
    if solid.body is not None:
        return np.array([solid.end.min(axis=0) - _radius(solid), solid.end.max(axis=0) + _radius(solid)])
    ends = isinstance(solid.collider, RoundCollider | BoxCollider | CylinderCollider)
    if ends and not getattr(solid.collider, "inside", False):
        return swept_box(solid)
    return np.array([[-np.inf] * 3, [np.inf] * 3])


def _lift_off(other: Solid, bodies: list[Solid]) -> Bools:
    """Returns which were inside it."""
    samples, radii = [_samples(solid) for solid in bodies], np.array([_radius(solid) for solid in bodies])
    first = np.cumsum([0, *map(len, samples)])
    distances, normals = _distance_at_start(other, np.concatenate(samples))
    inside: Bools = np.minimum.reduceat(distances, first[:-1]) <= 0.9 * radii
    for k in np.flatnonzero(inside):
        solid, deepest = bodies[k], first[k] + distances[first[k] : first[k + 1]].argmin()
        clear = radii[k] or BOX_SKIN * np.ptp(solid.end, axis=0).max()
        # The way out is the middle's, as a corner on an edge has two; in a room it is the corner's own.
        way = normals[deepest if getattr(other.collider, "inside", False) else first[k + 1] - 1]
        solid.collider.place_about(solid.collider.get_pivot() + way * (clear - distances[deepest]), NO_TURN)
        solid.start[:] = solid.end[:] = solid.collider.get_nodes()
    return inside


def _radius(solid: Solid) -> float:
    return solid.skeleton.radius if solid.skeleton else 0.0


def _samples(solid: Solid) -> Floats:
    """Its nodes, the middles of its faces, and last its own middle."""
    if len(solid.end) == 1 or solid.skeleton is None:
        return solid.end
    return np.vstack([solid.end, solid.end[solid.skeleton.triangles].mean(axis=1), solid.collider.get_pivot()])


def _distance_at_start(solid: Solid, points: Floats) -> tuple[Floats, Floats]:
    """`distance` knows the shape as the frame will end, so the points are carried there with it."""
    shape, shift = solid.collider, solid.end - solid.start
    if isinstance(shape, BoxCollider | CylinderCollider) and shift.any():
        middle = solid.start.mean(axis=0)
        turn = np.linalg.lstsq(solid.start - middle, solid.end - shape.get_pivot())[0]
        distances, normals = shape.distance(shape.get_pivot() + (points - middle) @ turn)
        return distances, normals @ turn.T
    if np.allclose(shift, shift[0], rtol=0, atol=1e-9):
        return shape.distance(points + shift[0])
    return np.full(len(points), np.inf), np.zeros_like(points)  # it is changing shape, and sweeps what it meets
