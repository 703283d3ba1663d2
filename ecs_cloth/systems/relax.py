"""The cloth's own forces."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..components.cloth import Cloth
from ..components.materials import Springs
from ..core.schedule import Priority
from ..core.threads import run_tasks
from ..errors import AccuracyWarning, warn
from .base import BuiltIn
from .solvers.springs import SpringsSolver, settled_sag

if TYPE_CHECKING:
    from ..world import World


class Relax(BuiltIn):
    """Pull each cloth back toward its rest lengths, as its material says."""

    priority = Priority.RELAX

    def __init__(self) -> None:
        self._springs: dict[Cloth, SpringsSolver] = {}

    def process(self, world: World, dt: float) -> None:
        substep = world._substep
        if world.pass_index == 0 and substep.number == substep.total - 1 and self._springs:
            self._relax_springs(world, substep.frame_dt)

    def _before_substeps(self, world: World) -> None:
        known, self._springs = self._springs, {}
        for entity, (cloth, springs) in world._entities.with_all((Cloth, Springs)):
            self._springs[cloth] = known.get(cloth) or SpringsSolver(cloth._shape)
            if (
                cloth not in known
                and (sag := settled_sag(cloth, springs, math.hypot(*world.gravity), world.dt)) > 1
            ):
                warn(
                    f"{world._label(entity)} will sag to a strain of about {sag:.0%}: Springs is unitless, and its "
                    "defaults suit a spacing of 20 and a gravity of 60. Use Fabric for cloth in metres",
                    AccuracyWarning,
                )

    def _relax_springs(self, world: World, dt: float) -> None:
        tasks, work = [], 0
        for _, (cloth, springs) in world._entities.with_all((Cloth, Springs)):
            tasks += self._springs[cloth].tasks(cloth, springs, dt)
            work += len(cloth.all_edges) * springs.iterations
        run_tasks(tasks, world._thread_count, work)
        for cloth, solver in self._springs.items():
            solver.finish(cloth, dt)
