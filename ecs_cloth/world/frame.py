"""One frame, from start to end."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from .. import checks
from ..components.base import Bound
from ..components.cloth import Cloth
from ..components.tables import Phase
from ..core.schedule import MAX_SUBSTEPS, System
from ..errors import WildInput
from ..kernels import motion
from ..kernels.rows import Substep
from ..systems.curvature import drain_retired
from ..systems.integrate import holds_of
from .effort import warn_if_slow

if TYPE_CHECKING:
    from .world import World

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
    running = world._plan()
    tables.peak_retired.clear()
    _run(world, bands.frame_start, dt)
    if running.plugins_at_start:
        check_inputs(world)
    _call(world, running.before)
    (substeps, asker), world._passes = _count_substeps(world), _count_passes(world)
    warn_if_slow(world, substeps, asker)

    held = tables.p.force.copy() if substeps > 1 and tables.p.force.any() else None
    for number in range(substeps):
        world._substep = Substep(dt / substeps, dt, number, substeps)
        world._progress = number / substeps
        if number and held is not None:
            tables.p.force[...] = held
        _run_substep(world)
    _call(world, running.after)
    if (profile := world._profile) is not None:
        profile.substeps += substeps
        profile.cycles += 0 if running.relax is None else substeps * running.relax._cycles_in(dt / substeps)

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
    tables.invert_masses()
    tables.enter(Phase.MOVING)
    _run(world, bands.integrate, substep.dt)
    for index in range(world._passes):
        world._pass_index = index
        _run(world, bands.passes, substep.dt)
    world._pass_index = 0
    motion.end_substep(tables.p, tables.bodies, substep)


def _call(world: World, hooks: list[Any]) -> None:
    profile = world._profile
    for hook in hooks:
        if profile is None:
            hook(world)
        else:
            profile._timed(hook.__self__, hook, world)


def _run(world: World, systems: tuple[System, ...], dt: float) -> None:
    profile, users = world._profile, world._running.users
    for system in systems:
        try:
            if profile is None:
                system.process(world, dt)
            else:
                profile._timed(system, system.process, world, dt)
        except Exception as error:
            reason = _READ_ONLY.get(world._tables.phase)
            # NumPy's words, and Numba's.
            if reason and ("read-only" in str(error) or "readonly array" in str(error)):
                raise ValueError(f"{type(system).__name__} wrote to a read-only array. Note that {reason}") from error
            raise
        if users and id(system) in users:  # before a built-in can spread the harm, or hide it
            if world._tables.phase is not Phase.JUDGING:
                world._check_particles()
            for check in world._running.checks:
                check(world)


def _count_substeps(world: World) -> tuple[int, System | None]:
    """And the system that asks for so many."""
    substeps, asker = world.substeps or 1, None
    for system in world._running.with_max_dt:
        longest = system.max_dt(world)
        if longest is not None and longest != math.inf:
            name = f"{type(system).__name__}.max_dt"
            needed = world.dt / checks.positive(name, longest) * (1 - 1e-12)
            if needed > MAX_SUBSTEPS:
                raise ValueError(f"{name} of {longest} s needs more than {MAX_SUBSTEPS:,} substeps in a frame")
            if needed > substeps:
                substeps, asker = math.ceil(needed), system
    return substeps, asker


def _count_passes(world: World) -> int:
    passes = 1
    for system in world._running.with_min_passes:
        passes = max(passes, checks.count(f"{type(system).__name__}.min_passes", system.min_passes(world)))
    return passes


def check_inputs(world: World) -> None:
    """Refuse what was written in place since the last frame, before anything moves."""
    tables, holds = world._tables, holds_of(world)
    if not math.isfinite(sum(world.gravity.tolist())):
        checks.vector("gravity", world.gravity)
    sound = motion.inputs_are_sound(tables.p, tables.e, 0, len(tables.particles), 0, len(tables.edges))
    sound = sound and (holds is None or motion.targets_are_tame(holds))
    for entity, component in tables.derived(_changeable, world) if sound else world._entities.with_one(Bound):
        try:
            component._validate()
            if not sound and isinstance(component, Cloth):
                component._check_columns()
        except WildInput as error:
            raise WildInput(f"{world._label(entity)}: {error}", entity, world.frame) from None
        except ValueError as error:
            raise ValueError(f"{world._label(entity)}: {error}") from None


def _changeable(world: World) -> list[tuple[int, Bound]]:
    return [(entity, part) for entity, part in world._entities.with_one(Bound) if part._needs_validating()]
