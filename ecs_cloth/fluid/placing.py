"""Where new water may be put."""

import numpy as np

from ecs_cloth import Cloth, Collider, MeshCollider, World
from ecs_cloth.ext import distances_to, state_of
from ecs_cloth.ext.checks import Bools, Floats

from .kernels.sheets import mark_blocked
from .sorting import bare_faces


def is_reachable(world: World, starts: Floats, ends: Floats) -> Bools:
    """For short segments (n, 3): false for those that end in a solid, or pass through one or through cloth."""
    blocked, meshes = (
        np.zeros(len(ends), bool),
        [(cloth.positions, cloth.faces) for cloth in (c for _, c in world.get_component(Cloth))],
    )
    if not len(ends):
        return blocked
    samples = np.concatenate([starts + (ends - starts) * share for share in (0.25, 0.5, 0.75, 1)])
    for _, solid in world.get_component(Collider):
        state_of(world).colliders.nodes_of(solid)
        if isinstance(solid, MeshCollider):
            meshes.append((solid.vertices, solid.faces))
        else:
            distances = distances_to(solid, samples, solid.get_pivot(), solid.run_state.orientation)[0]
            blocked |= (distances.reshape(4, -1) < 0).any(axis=0)
    lower, upper = np.minimum(starts, ends).min(axis=0), np.maximum(starts, ends).max(axis=0)
    for points, faces in meshes:
        apart = np.c_[points < lower, points > upper][faces].all(axis=1).any(axis=1)
        mark_blocked(starts.T.copy(), ends.T.copy(), bare_faces(points.T.copy(), faces[~apart], np.zeros(0)), blocked)
    return ~blocked


def is_near_cloth(cloth: Cloth, points: Floats, distance: float) -> Bools:
    """True for all `points` (n, 3) within `distance` of a whole face, and for some a little beyond."""
    from scipy.spatial import KDTree

    found, corners = np.zeros(len(points), bool), cloth.positions[cloth.faces]
    if len(corners):
        longest = np.linalg.norm(corners - np.roll(corners, 1, axis=1), axis=2).max()
        reach = np.hypot(distance, longest / 3**0.5)
        lower, upper = cloth.positions.min(axis=0) - distance, cloth.positions.max(axis=0) + distance
        near = np.flatnonzero(((points > lower) & (points < upper)).all(axis=1))
        found[near] = KDTree(cloth.positions).query(points[near], distance_upper_bound=reach)[0] < reach
    return found
