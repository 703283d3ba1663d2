"""The curvature force, and its end at a tear."""

import math

import numpy as np

from ..components.cloth import Cloth
from ..components.curvature import Curvature
from ..components.tearing import announce_retired
from ..core.schedule import Priority, System
from ..world import World, state_of
from .kernels.curvature import add_curvature


class ApplyCurvature(System):
    """Add the force of each `Curvature`."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.apply_curvature"
    requires = (Cloth, Curvature)

    def process(self, world: World, dt: float) -> None:
        storage = state_of(world).storage
        for _, (cloth, curvature) in world.get_components(Cloth, Curvature):
            edge_rows, sums = (cloth.edge_rows.start, cloth.edge_rows.stop), np.zeros((4, len(curvature.active)))
            add_curvature(storage.p, storage.e, cloth.rows.start, edge_rows, curvature.active, curvature.strength, sums)

    def max_dt(self, world: World) -> float:
        """A tenth of a radian of the fastest ripple that it drives. `Springs` takes no notice of substeps."""
        if not (pairs := world.get_components(Cloth, Curvature)):
            return math.inf
        strength = max((c.strength for _, (cloth, c) in pairs if not cloth.run_state.once_a_frame), default=0.0)
        return min(0.1 / math.sqrt(2 * strength), state_of(world).force_dt()) if strength else math.inf


class SuppressCurvature(System):
    """Switch off the curvature force at each retired edge, and announce the edge."""

    priority = Priority.SUPPRESS_CURVATURE
    checkpoint_id = "ecs_cloth.suppress_curvature"

    def process(self, world: World, dt: float) -> None:
        announce_retired((state := state_of(world)).storage, state.events)
