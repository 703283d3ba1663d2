"""Contact knows surfaces and not insides, so whatever was put inside a solid is first lifted out."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ...checks import Floats
from ...components.colliders import NO_TURN, RoundCollider
from ...components.solids import BoxCollider, HeightfieldCollider, MeshCollider
from .cast import Solid, half_thickness
from .layout import BOX_SKIN

if TYPE_CHECKING:
    from ...world import World


def lift_out(world: World, solids: list[Solid]) -> None:
    """Moves cloth and rigid bodies, and updates those bodies' `solids` in place."""
    below = [solid for solid in solids if solid.body is None]
    bodies = sorted((s for s in solids if s.body is not None), key=lambda s: -s.collider._pivot() @ world.gravity)
    for solid in bodies:
        for other in below:
            if other.collider._skeleton() is not None and not isinstance(other.collider, MeshCollider):
                _lift_body(solid, other)
        below.append(solid)
    for solid in solids:
        if isinstance(solid.collider, BoxCollider | HeightfieldCollider):
            for cloth in world._tables.cloths:
                positions, keep = cloth.positions, cloth._shape.keep
                distances, normals = _distance_at_start(solid, np.where(keep[:, None], positions, 0.0))
                inside = (distances <= 0) & keep & ~world._tables.p.pinned[cloth._rows]
                positions[inside] += normals[inside] * (half_thickness(cloth) - distances[inside, None])


def _lift_body(solid: Solid, other: Solid) -> None:
    shape = solid.collider
    radius = shape.radius if isinstance(shape, RoundCollider) else 0.0
    skeleton = shape._skeleton()
    assert skeleton is not None
    samples = np.vstack([solid.end, solid.end[skeleton.triangles].mean(axis=1), shape._pivot()])
    distances, normals = _distance_at_start(other, samples)
    if distances.min() <= 0.9 * radius:
        clear = radius or BOX_SKIN * np.ptp(solid.end, axis=0).max()
        # The way out is the middle's, as a corner on an edge has two; in a room it is the corner's own.
        way = normals[distances.argmin() if getattr(other.collider, "inside", False) else -1]
        shape._place(shape._pivot() + way * (clear - distances.min()), NO_TURN)
        solid.start[:] = solid.end[:] = shape._nodes()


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
