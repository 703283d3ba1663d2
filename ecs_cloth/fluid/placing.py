"""Where new water may be put."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..checks import Bools, Floats
from ..components.colliders import Collider
from ..components.solids import MeshCollider
from ..systems.contact.cast import check_nodes
from ..systems.contact.sampled import measure
from .kernels.sheets import mark_blocked
from .sorting import bare_faces

if TYPE_CHECKING:
    from ..world import World


def is_reachable(world: World, starts: Floats, ends: Floats) -> Bools:
    """For short segments (n, 3): false for those that end in a solid, or pass through one or through cloth."""
    blocked, meshes = np.zeros(len(ends), bool), [(cloth.positions, cloth.faces) for cloth in world._tables.cloths]
    if not len(ends):
        return blocked
    samples = np.concatenate([starts + (ends - starts) * share for share in (0.25, 0.5, 0.75, 1)])
    for _, solid in world._entities.with_one(Collider):
        check_nodes(world, solid, solid._nodes())
        if isinstance(solid, MeshCollider):
            meshes.append((solid.vertices, solid.faces))
        else:
            distances = measure(solid, samples, solid._pivot(), solid._orientation)[0]
            blocked |= (distances.reshape(4, -1) < 0).any(axis=0)
    lower, upper = np.minimum(starts, ends).min(axis=0), np.maximum(starts, ends).max(axis=0)
    for points, faces in meshes:
        apart = np.c_[points < lower, points > upper][faces].all(axis=1).any(axis=1)
        mark_blocked(starts.T.copy(), ends.T.copy(), bare_faces(points.T.copy(), faces[~apart], np.zeros(0)), blocked)
    return ~blocked
