"""The curvature force, and its end at a tear."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from ..components.cloth import Cloth
from ..components.curvature import Curvature
from ..components.fabric import Fabric
from ..components.tearing import EdgeTorn
from ..core.schedule import Priority
from ..kernels.graph import add_curvature
from .base import BuiltIn
from .relax import force_step

if TYPE_CHECKING:
    from ..world import World


class ApplyCurvature(BuiltIn):
    """Add the force of each `Curvature`."""

    priority = Priority.FORCES
    checkpoint_id = "ecs_cloth.apply_curvature"

    def __init__(self) -> None:
        self._sums = np.zeros((4, 0))

    def process(self, world: World, dt: float) -> None:
        tables = world._tables
        for _, (cloth, curvature) in world._entities.with_all((Cloth, Curvature)):
            if self._sums.shape[1] < len(curvature.active):
                self._sums = np.zeros((4, len(curvature.active)))
            edge_rows = (cloth._edge_rows.start, cloth._edge_rows.stop)
            add_curvature(
                tables.p, tables.e, cloth._rows.start, edge_rows, curvature.active, curvature.strength, self._sums
            )

    def max_dt(self, world: World) -> float:
        """A tenth of a radian of the fastest ripple that it drives. `Springs` takes no notice of substeps."""
        if not (pairs := world._entities.with_all((Cloth, Curvature))):
            return math.inf
        strength = max((c.strength for _, (cloth, c) in pairs if isinstance(cloth._material, Fabric)), default=0.0)
        return min(0.1 / math.sqrt(2 * strength), force_step(world)) if strength else math.inf


class SuppressCurvature(BuiltIn):
    """Drain the queue of retired edges."""

    priority = Priority.SUPPRESS_CURVATURE
    checkpoint_id = "ecs_cloth.suppress_curvature"

    def process(self, world: World, dt: float) -> None:
        drain_retired(world)


def drain_retired(world: World) -> None:
    """Switch off the stencils at both ends of each retired edge, and announce it."""
    queue = world._tables.retired
    while queue:
        batch = queue.popleft()
        ends = batch.cloth.all_edges[batch.edge_ids]
        if (curvature := batch.cloth._companion(Curvature)) is not None:
            curvature.active[ends] = False
        if not world._events.wanted(EdgeTorn):
            continue
        for done, ((i, j), strain) in enumerate(zip(ends.tolist(), batch.strains.tolist(), strict=True), start=1):
            try:
                world._events.emit(EdgeTorn(batch.entity, i, j, batch.frame, strain))
            except BaseException:  # the events that are still owed must not go with a handler's error
                queue.appendleft(batch._replace(edge_ids=batch.edge_ids[done:], strains=batch.strains[done:]))
                raise
