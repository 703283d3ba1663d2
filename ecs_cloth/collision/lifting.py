"""Contact knows surfaces and not insides, so whatever was put inside a solid is first lifted out."""

import numpy as np

from ..checks import Floats
from ..components.cloth_state import ClothState
from ..components.colliders import RoundCollider
from ..components.motion import NO_TURN
from ..components.solids import BoxCollider, HeightfieldCollider, MeshCollider
from .colliders import Solid
from .contact import BOX_SKIN
from .islands import half_thickness


def lift_out(cloths: list[ClothState], solids: list[Solid], gravity: Floats) -> bool:
    """Moves cloth and rigid bodies. Returns whether it moved a body."""
    lifted = False
    below = [solid for solid in solids if solid.body is None]
    bodies = sorted((s for s in solids if s.body is not None), key=lambda s: -s.collider.get_pivot() @ gravity)
    for solid in bodies:
        for other in below:
            if other.skeleton is not None and not isinstance(other.collider, MeshCollider):
                lifted |= _lift_body(solid, other)
        below.append(solid)
    for solid in solids:
        if isinstance(solid.collider, BoxCollider | HeightfieldCollider):
            for cloth in cloths:
                positions, keep = cloth.positions, cloth.shape.keep
                distances, normals = _distance_at_start(solid, np.where(keep[:, None], positions, 0.0))
                inside = (distances <= 0) & keep & ~cloth.stores.p.pinned[cloth.rows]
                positions[inside] += normals[inside] * (half_thickness(cloth) - distances[inside, None])
    return lifted


def _lift_body(solid: Solid, other: Solid) -> bool:
    shape = solid.collider
    radius = shape.radius if isinstance(shape, RoundCollider) else 0.0
    skeleton = solid.skeleton
    assert skeleton is not None
    samples = np.vstack([solid.end, solid.end[skeleton.triangles].mean(axis=1), shape.get_pivot()])
    distances, normals = _distance_at_start(other, samples)
    if inside := bool(distances.min() <= 0.9 * radius):
        clear = radius or BOX_SKIN * np.ptp(solid.end, axis=0).max()
        # The way out is the middle's, as a corner on an edge has two; in a room it is the corner's own.
        way = normals[distances.argmin() if getattr(other.collider, "inside", False) else -1]
        shape.place_about(shape.get_pivot() + way * (clear - distances.min()), NO_TURN)
        solid.start[:] = solid.end[:] = shape.get_nodes()
    return inside


def _distance_at_start(solid: Solid, points: Floats) -> tuple[Floats, Floats]:
    """`distance` knows the shape as the frame will end, so the points are carried there with it."""
    shape, shift = solid.collider, solid.end - solid.start
    if isinstance(shape, BoxCollider) and shift.any():
        middle = solid.start.mean(axis=0)
        turn = np.linalg.lstsq(solid.start - middle, solid.end - shape.center)[0]
        distances, normals = shape.distance(shape.center + (points - middle) @ turn)
        return distances, normals @ turn.T
    if np.allclose(shift, shift[0], rtol=0, atol=1e-9):
        return shape.distance(points + shift[0])
    return np.full(len(points), np.inf), np.zeros_like(points)  # it is changing shape, and sweeps what it meets
