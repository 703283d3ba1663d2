"""The cloth's own forces."""

from __future__ import annotations

import math
from functools import partial
from typing import TYPE_CHECKING

from ..components.cloth import Cloth
from ..components.fabric import Fabric
from ..components.materials import Springs
from ..core.schedule import Priority, System
from ..core.threads import run_tasks
from ..errors import AccuracyWarning, warn
from ..kernels.contact import NO_SHAPES
from ..kernels.upkeep import add_flaws
from .base import BuiltIn, is_built_in
from .solvers.fabric import MAX_CYCLE_RATE, FabricSolver, Setting
from .solvers.springs import SpringsSolver, settled_sag

if TYPE_CHECKING:
    from ..world import World

FORCE_RATE = 480  # substeps a second


class Relax(BuiltIn):
    """Apply each cloth's material: sweeps for `Springs`, explicit cycles for `Fabric`."""

    priority = Priority.RELAX

    def __init__(self) -> None:
        self._springs: dict[Cloth, SpringsSolver] = {}
        self._fabrics: dict[Cloth, FabricSolver] = {}
        self._warned: set[Cloth] = set()
        self._shapes = NO_SHAPES  # lent by `Collide`, for one frame

    def process(self, world: World, dt: float) -> None:
        if world.pass_index == 0:  # neither material iterates with the passes
            substep = world._substep
            if self._fabrics:
                self._relax_fabrics(world)
            if self._springs and substep.number == substep.total - 1:
                self._relax_springs(world, substep.frame_dt)

    def max_dt(self, world: World) -> float:
        if world.substeps is not None or not self._fabrics:
            return math.inf
        bands = world._schedule.bands
        if _has_plugin(bands.integrate + bands.passes):
            return self._cycle(world)
        if _has_plugin(bands.forces):
            return force_step(world)
        return math.inf

    def _cycle(self, world: World) -> float:
        """The substep that a constraint needs, in s: then the next forces come from the positions that it left."""
        return world.dt / max((solver.cycles_in(world.dt) for solver in self._fabrics.values()), default=1)

    def _before_substeps(self, world: World) -> None:
        tables, springs, fabrics = world._tables, self._springs, self._fabrics
        self._springs, self._fabrics = {}, {}
        for cloth, body in zip(tables.cloths, tables.bodies, strict=True):
            material = cloth._material
            if isinstance(material, Fabric):
                self._fabrics[cloth] = fabrics.get(cloth) or FabricSolver(cloth)
                self._fabrics[cloth].prepare(body, world.tolerance)
                tables.update_lengths(cloth._edge_rows)
                add_flaws(tables.p, tables.e, body)
            elif isinstance(material, Springs):
                self._springs[cloth] = springs.get(cloth) or SpringsSolver(cloth._shape)
                cloth._dashpots = None
                if cloth not in springs:
                    self._check_sag(world, cloth, material)
        self._warned.intersection_update(tables.cloths)

    def _after_substeps(self, world: World) -> None:
        self._shapes = NO_SHAPES
        if _has_plugin(world._schedule.bands.passes) and world.substeps is not None:
            for cloth, solver in self._fabrics.items():
                if solver.cycles_in(world._substep.dt) > 1 and solver.moved_since_run() > world.tolerance:
                    advice = f"use substeps=None, or {solver.cycles_in(world.dt)} or more"
                    self._warn(world, cloth, f"is moved by a constraint too seldom for its strain to be true; {advice}")

    def _elastic_energies(self, world: World) -> list[float]:
        """In J, for each cloth in row order. `Springs` has no units, and gets NaN."""
        return [
            self._fabrics[cloth].energy(body, world.tolerance) if cloth in self._fabrics else math.nan
            for cloth, body in zip(world._tables.cloths, world._tables.bodies, strict=True)
        ]

    def _relax_fabrics(self, world: World) -> None:
        tables = world._tables
        jobs, work = [], 0
        for index, cloth in enumerate(tables.cloths):
            if (solver := self._fabrics.get(cloth)) is not None:
                setting = Setting(tables.bodies[index], self._shapes, world._substep, world.tolerance)
                solver.prepare(setting.body, world.tolerance)
                jobs.append((cloth, solver, setting))
                work += len(cloth.all_edges) * solver.cycles_in(setting.substep.dt)
        run_tasks([partial(solver.run, setting) for _, solver, setting in jobs], world._thread_count, work)
        for cloth, solver, setting in jobs:
            solver.finish(setting)
            if solver.false_strain > world.tolerance or solver.bending_capped:
                effect = (
                    "bends too easily"
                    if solver.bending_capped
                    else f"its strain is too high: by {solver.false_strain:.2g} so far"
                )
                cap = f"the cap of {MAX_CYCLE_RATE:,} cycles a second"
                self._warn(world, cloth, f"is too stiff or too fine for {cap}. It was softened, and {effect}")

    def _relax_springs(self, world: World, dt: float) -> None:
        tasks, work = [], 0
        for cloth, body in zip(world._tables.cloths, world._tables.bodies, strict=True):
            if isinstance(springs := cloth._material, Springs):
                tasks += self._springs[cloth].tasks(cloth, body, springs, dt)
                work += len(cloth.all_edges) * springs.iterations
        run_tasks(tasks, world._thread_count, work)
        for cloth, solver in self._springs.items():
            solver.finish(cloth, dt)

    def _check_sag(self, world: World, cloth: Cloth, springs: Springs) -> None:
        if (sag := settled_sag(cloth, springs, math.hypot(*world.gravity), world.dt)) > 1:
            advice = "Springs' defaults suit a spacing of 20 and a gravity of 60; for cloth in metres use Fabric"
            self._warn(world, cloth, f"will sag to a strain of about {sag:.0%}. {advice}")

    def _warn(self, world: World, cloth: Cloth, problem: str) -> None:
        if cloth not in self._warned:
            self._warned.add(cloth)
            warn(f"{world._label(cloth._entity)} {problem}", AccuracyWarning)


def _has_plugin(systems: tuple[System, ...]) -> bool:
    return not all(map(is_built_in, systems))


def force_step(world: World) -> float:
    """The longest substep for a force that depends on the motion, in s. Its trend needs several in a frame."""
    return min(1 / FORCE_RATE, world.dt / 4)
