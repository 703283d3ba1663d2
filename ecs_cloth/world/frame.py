"""One frame, from start to end."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np

from .. import checks
from ..components.base import Bound
from ..components.cloth import Cloth
from ..components.tables import Phase
from ..core.schedule import System
from ..errors import Diverged
from ..kernels import motion
from ..kernels.rows import Substep
from ..systems.base import BuiltIn, is_built_in
from ..systems.curvature import drain_retired

if TYPE_CHECKING:
    from .world import World

MAX_SUBSTEPS = 100_000  # in a frame, whatever a system asks for

_POSITIONS_ARE_FINAL = (
    "from Priority.TEAR down positions are read-only, because tearing must judge the positions that the frame "
    "really ends in. Move particles at a priority above 300"
)
_READ_ONLY = {
    Phase.JUDGING: _POSITIONS_ARE_FINAL,
    Phase.MOVING: "from Priority.INTEGRATE down to 301 forces are read-only, because this substep has used them. "
    "Add forces at Priority.FORCES",
}


def run_frame(world: World) -> None:
    tables, bands, dt = world._tables, world._schedule.bands, world.dt
    built_in = [system for system in world._schedule.systems if isinstance(system, BuiltIn)]
    tables.peak_retired.clear()
    _run(world, bands.frame_start, dt)
    if not all(map(is_built_in, bands.frame_start)):
        check_inputs(world)
    for system in built_in:
        system._before_substeps(world)
    substeps, world._passes = _count_substeps(world), _count_passes(world)

    force = tables.p.force[:, : len(tables.particles)]
    held = force.copy() if substeps > 1 and force.any() else 0.0
    for number in range(substeps):
        world._substep = Substep(dt / substeps, dt, number, substeps)
        world._progress = number / substeps
        if number:
            force[...] = held
        _run_substep(world)
    force.fill(0.0)
    for system in built_in:
        system._after_substeps(world)

    world._progress = 1.0
    tables.enter(Phase.JUDGING)
    if not world.debug:
        _run(world, bands.frame_end, dt)
        return
    final = world.particles.position.copy()
    for last in bands.frame_end:
        _run(world, (last,), dt)
        if not np.array_equal(final, world.particles.position, equal_nan=True):
            raise ValueError(
                f"{type(last).__name__} moved particles through a view kept from earlier: {_POSITIONS_ARE_FINAL}"
            )


def _run_substep(world: World) -> None:
    tables, bands, substep = world._tables, world._schedule.bands, world._substep
    if tables.retired:
        drain_retired(world)
    motion.begin_substep(tables.p, tables.bodies, substep)
    tables.enter(Phase.FORCES)
    _run(world, bands.forces, substep.dt)
    motion.update_inverse_masses(tables.p, len(tables.particles))
    tables.enter(Phase.MOVING)
    _run(world, bands.integrate, substep.dt)
    for index in range(world._passes):
        world._pass_index = index
        _run(world, bands.passes, substep.dt)
    world._pass_index = 0
    motion.end_substep(tables.p, tables.bodies, substep)


def _run(world: World, systems: tuple[System, ...], dt: float) -> None:
    for system in systems:
        try:
            system.process(world, dt)
        except Exception as error:
            reason = _READ_ONLY.get(world._tables.phase)
            # NumPy's words, and Numba's.
            if reason and ("read-only" in str(error) or "readonly array" in str(error)):
                raise ValueError(f"{type(system).__name__} wrote to a read-only array. Note that {reason}") from error
            raise


def _count_substeps(world: World) -> int:
    substeps = world.substeps or 1
    for system in world._schedule.systems:
        longest = system.max_dt(world)
        if longest is not None and longest != math.inf:
            name = f"{type(system).__name__}.max_dt"
            needed = world.dt / checks.positive(name, longest) * (1 - 1e-12)
            if needed > MAX_SUBSTEPS:
                raise ValueError(f"{name} of {longest} s needs more than {MAX_SUBSTEPS:,} substeps in a frame")
            substeps = max(substeps, math.ceil(needed))
    return substeps


def _count_passes(world: World) -> int:
    asked = ((system, system.min_passes(world)) for system in world._schedule.systems)
    return max((checks.count(f"{type(s).__name__}.min_passes", n) for s, n in asked if n != 1), default=1)


def check_inputs(world: World) -> None:
    """Refuse what was written in place since the last frame, before anything moves."""
    tables, entities = world._tables, world._entities
    tables.refresh()
    if not math.isfinite(sum(world.gravity.tolist())):
        checks.vector("gravity", world.gravity)
    sound = motion.inputs_are_sound(tables.p, len(tables.particles), tables.e, len(tables.edges))
    for entity, component in entities.with_one(Bound):
        try:
            component._validate()
            if not sound and isinstance(component, Cloth):
                component._check_columns()
        except ValueError as error:
            raise ValueError(f"{world._label(entity)}: {error}") from None


def check_finite(world: World, frame: int) -> None:
    tables = world._tables
    if (row := motion.first_lost_particle(tables.p, len(tables.particles))) >= 0:
        entity = int(tables.particles.owner[row])
        particle = row - world.component_for_entity(entity, Cloth).rows.start
        message = f"{world._label(entity)} diverged in frame {frame}: particle {particle} is not at a finite position"
        raise Diverged(message, entity, frame)
