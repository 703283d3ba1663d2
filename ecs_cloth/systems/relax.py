"""The cloth's own forces."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

from ..checks import Floats
from ..components.cloth import Cloth
from ..components.tearing import EdgeTorn
from ..core.schedule import Priority
from ..errors import AccuracyWarning, warn
from ..kernels.contact import no_shapes
from ..kernels.upkeep import add_flaws
from .base import BuiltIn
from .solvers.fabric import MAX_CYCLE_RATE, FabricSolver
from .solvers.roster import Roster
from .solvers.springs import SpringsSolver

if TYPE_CHECKING:
    from ..world import World

FORCE_RATE = 480  # substeps a second


class Relax(BuiltIn):
    """Apply each cloth's material: sweeps for `Springs`, explicit cycles for `Fabric`."""

    priority = Priority.RELAX
    checkpoint_id = "ecs_cloth.relax"

    def __init__(self) -> None:
        self._warned: set[Cloth] = set()
        self._forget()

    def _forget(self) -> None:
        self._roster = Roster()
        self._looked_at: object = None
        self._shapes = no_shapes()  # lent by `Collide`, for one frame

    def process(self, world: World, dt: float) -> None:
        if world._pass_index:  # neither material iterates with the passes
            return
        roster, substep = self._roster, world._substep
        # Only a user's code writes to masses, pins or edges between substeps.
        written = world._running.plugins_in_substeps or world._events.wanted(EdgeTorn)
        if written or len(self._shapes.is_plane) != roster.colliders:
            roster.follow(world, len(self._shapes.is_plane))
        if roster.fabrics is not None:
            roster.fabrics.run(world, self._shapes)
            for solver in roster.fabrics.watched:
                self._check_softening(world, solver)
        if roster.springs is not None and substep.number == substep.total - 1:
            roster.springs.run(world)

    def max_dt(self, world: World) -> float:
        if world.substeps is not None or self._roster.fabrics is None:
            return math.inf
        if world._running.plugin_constraints:
            return self._cycle(world)
        return force_step(world) if world._running.plugin_forces else math.inf

    def _cycle(self, world: World) -> float:
        """The substep that a constraint needs, in s: then the next forces come from the positions that it left."""
        return world.dt / max(self._cycles_in(world.dt), 1)

    def _cycles_in(self, duration: float) -> int:
        return 0 if self._roster.fabrics is None else self._roster.fabrics.cycles_in(duration)

    def _seconds_in(self, duration: float) -> float:
        """Roughly the real time that the cloths take."""
        roster = self._roster
        return (roster.fabrics.cost * duration if roster.fabrics else 0.0) + (
            roster.springs.cost if roster.springs else 0.0
        )

    def _slowest(self, world: World) -> str:
        cloth, solver = max(self._roster.solvers.items(), key=lambda pair: pair[1].effort(world.dt))
        return f"{world._label(cloth._entity)}: {solver.effort(world.dt)[1]}"

    def _before_substeps(self, world: World) -> None:
        roster, tables = self._roster, world._tables
        roster.follow(world)
        if roster.fabrics is not None:
            add_flaws(tables.p, tables.e, tables.bodies)
        if self._looked_at is not roster.solvers:
            self._looked_at = roster.solvers
            self._warned.intersection_update(tables.cloths)
            for solver in roster.solvers.values():
                if isinstance(solver, SpringsSolver) and not solver.sag_checked:
                    self._check_sag(world, solver)

    def _after_substeps(self, world: World) -> None:
        self._shapes, dt = no_shapes(), world._substep.dt
        if world._running.plugin_constraints and world.substeps is not None:
            for cloth, solver in self._roster.solvers.items():
                if (
                    isinstance(solver, FabricSolver)
                    and solver.cycles_in(dt) > 1
                    and solver.moved_since_run(dt) > world.tolerance
                ):
                    advice = f"use substeps=None, or {solver.cycles_in(world.dt)} or more"
                    self._warn(world, cloth, f"is moved by a constraint too seldom for its strain to be true; {advice}")

    def _measure_energies(self, world: World, table: Floats, column: int) -> None:
        """In J, into each cloth's row. `Springs` has no units, and is passed over."""
        self._roster.follow(world)
        if self._roster.fabrics is not None:
            self._roster.fabrics.measure(world._tables, table, column)

    def _check_softening(self, world: World, solver: FabricSolver) -> None:
        if solver.false_strain > world.tolerance or solver.bending_capped:
            effect = (
                "bends too easily"
                if solver.bending_capped
                else f"its strain is too high: by {solver.false_strain:.2g} so far"
            )
            cap = f"the cap of {MAX_CYCLE_RATE:,} cycles a second"
            self._warn(world, solver.cloth, f"is too stiff or too fine for {cap}. It was softened, and {effect}")

    def _check_sag(self, world: World, solver: SpringsSolver) -> None:
        solver.sag_checked = True
        if (sag := solver.settled_sag(math.hypot(*world.gravity), world.dt)) > 1:
            advice = "Springs' defaults suit a spacing of 20 and a gravity of 60; for cloth in metres use Fabric"
            self._warn(world, solver.cloth, f"will sag to a strain of about {sag:.0%}. {advice}")

    def _warn(self, world: World, cloth: Cloth, problem: str) -> None:
        if cloth not in self._warned:
            self._warned.add(cloth)
            warn(f"{world._label(cloth._entity)} {problem}", AccuracyWarning)


def force_step(world: World) -> float:
    """The longest substep for a force that depends on the motion, in s. Its trend needs several in a frame."""
    return min(1 / FORCE_RATE, world.dt / 4)
