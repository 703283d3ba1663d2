"""Every cloth's solver, kept in step with the cloth."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...components.cloth import Cloth
from ...components.fabric import Fabric
from ...components.materials import Springs
from ...kernels.crates import Crate, crate
from ...kernels.upkeep import Inputs, Watch, next_changed
from .batches import FabricBatches, SpringsBatches
from .fabric import FabricSolver
from .model import inputs_of
from .springs import SpringsSolver

if TYPE_CHECKING:
    from ...world import World


class Roster:
    """While nothing changes, that is found out by one call, however many cloths there are."""

    def __init__(self) -> None:
        self.solvers: dict[Cloth, FabricSolver | SpringsSolver] = {}
        self.fabrics: FabricBatches | None = None
        self.springs: SpringsBatches | None = None
        self._inputs: dict[Cloth, Inputs] = {}
        self._watches: Crate[Watch] | None = None
        self._seen: tuple[object, ...] = ()
        self.colliders = 0

    def follow(self, world: World, colliders: int | None = None) -> None:
        tables = world._tables
        tables.refresh()
        self.colliders = self.colliders if colliders is None else colliders
        seen, changed = (tables.stamp, world.tolerance, self.colliders), set()
        if seen != self._seen:
            self._inputs = {cloth: self._inputs.get(cloth) or inputs_of(cloth) for cloth in tables.cloths}
            watches = [Watch(inputs, body) for body, inputs in enumerate(self._inputs.values())]
            self._watches = crate(watches) if watches else None
        if self._watches is not None:
            body = -1
            while (body := next_changed(self._watches, body + 1, tables.p, tables.e, tables.bodies)) >= 0:
                changed.add(tables.cloths[body])
        if (
            changed
            or seen != self._seen
            or (self.fabrics and self.fabrics.watched and any(solver.is_stale for solver in self.fabrics.watched))
        ):
            self._seen = ()
            self._renew(world, changed)
            self._seen = seen

    def _renew(self, world: World, changed: set[Cloth]) -> None:
        known, self.solvers = self.solvers, {}  # so that after an error here, all are made afresh
        fabrics: dict[int, FabricSolver] = {}
        springs: dict[int, SpringsSolver] = {}
        for body, cloth in enumerate(world._tables.cloths):
            solver, inputs = known.get(cloth), self._inputs[cloth]
            if cloth in changed or solver is None:
                cloth._check_columns()
            if isinstance(cloth._material, Fabric):
                fabrics[body] = solver if isinstance(solver, FabricSolver) else FabricSolver(cloth)
                fabrics[body].prepare(inputs, cloth in changed, world.tolerance)
                self.solvers[cloth] = fabrics[body]
            elif isinstance(cloth._material, Springs):
                springs[body] = solver if isinstance(solver, SpringsSolver) else SpringsSolver(cloth)
                springs[body].prepare(inputs, cloth in changed)
                self.solvers[cloth], cloth._dashpots = springs[body], None
        self.fabrics = FabricBatches(fabrics, self.colliders) if fabrics else None
        self.springs = SpringsBatches(springs) if springs else None
