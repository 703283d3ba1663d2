"""One frame, from start to end."""

import math
from collections.abc import Sequence

import numpy as np

from .. import checks
from ..components.base import Bound
from ..components.cloth import Cloth
from ..components.storage import ClothStorage, Phase
from ..components.tearing import announce_retired
from ..core.driver import cycles_in
from ..core.schedule import MAX_SUBSTEPS, System, World
from ..errors import WildInput
from ..kernels import motion
from ..kernels.rows import Substep
from ..kernels.strain import NO_STRAIN
from .effort import step_limit, warn_if_overruled, warn_if_seldom, warn_if_slow
from .plan import SchedulePlan
from .state import WorldState

_POSITIONS_ARE_FINAL = (
    "from Priority.TEAR down positions are read-only, because tearing must judge the positions that the frame "
    "really ends in. Move particles at a priority above 300"
)
_READ_ONLY = {
    Phase.JUDGING: _POSITIONS_ARE_FINAL,
    Phase.MOVING: "from Priority.INTEGRATE down to 301 forces are read-only, because this substep has used them. "
    "Add forces at Priority.FORCES",
}


def run_frame(world: World, state: WorldState) -> None:
    storage, plan, dt = state.storage, state.plan(), state.dt
    storage.peak_retired.clear()
    storage.e.peak.fill(NO_STRAIN)
    storage.time, storage.thresholds_set = world.time, False
    if plan.frame_start:
        _run(world, state, plan.frame_start, dt)
        check_inputs(state)
        state.check_cloths()
    state.colliders.begin(dt, state.gravity)
    _call(world, state, plan.before, "before_substeps")
    if not storage.thresholds_set:
        storage.derived(_clear_thresholds, storage)
    _run_substeps(world, state, plan)
    _call(world, state, plan.after, "after_substeps")
    state.colliders.end()

    state.progress, storage.time = 1.0, state.time_after(storage.frame + 1)
    storage.enter(Phase.JUDGING)
    if not world.debug:
        _run(world, state, plan.frame_end, dt)
        return
    final = world.particles.position.copy()
    for last in plan.frame_end:
        _run(world, state, (last,), dt)
        if not np.array_equal(final, world.particles.position, equal_nan=True):
            raise ValueError(
                f"{type(last).__name__} moved particles through a view kept from earlier: {_POSITIONS_ARE_FINAL}"
            )


def _clear_thresholds(storage: ClothStorage) -> None:
    """No edge may fail unless a system will retire it."""
    storage.set_thresholds(math.inf, 0.0)


def _run_substeps(world: World, state: WorldState, plan: SchedulePlan) -> None:
    storage, islands, dt = state.storage, state.islands, state.dt
    state.solvers.follow(world)
    islands.survey(world, plan)
    (total, asker), state.passes = _count_substeps(world, state, plan), _count_passes(world, plan)
    warn_if_slow(state, total, asker)
    warn_if_overruled(state, total, asker)
    held, number = storage.p.force.copy() if total > 1 and storage.p.force.any() else None, 0
    while number < total:
        state.substep = substep = Substep(dt / total, dt, number, total)
        state.progress = state.colliders.progress = number / total
        if number and held is not None:
            storage.p.force[...] = held
        announced = bool(storage.retired) and announce_retired(storage, state.events)
        motion.begin_substep(storage.p, storage.bodies, substep)
        storage.enter(Phase.FORCES)
        if plan.python_forces:
            _run(world, state, plan.python_forces, substep.dt)
            state.check_cloths()
        written = (plan.has_python or announced) and state.solvers.follow(world)
        if written or (islands.table is not None and islands.table.changed):
            islands.survey(world, plan)
            if (finer := max((cycles_in(substep.dt, island.max_dt) for island in islands.bound), default=1)) > 1:
                number, total = number * finer, total * finer
                state.substep = substep = Substep(dt / total, dt, number, total)
                motion.begin_substep(storage.p, storage.bodies, substep)
        _run_cycles(world, state, plan, substep)
        number += 1
    if state.profile is not None:
        state.profile.substeps += total
        state.profile.cycles += total * cycles_in(dt / total, islands.shortest) * (islands.shortest < math.inf)
        if state.profile.is_heaviest(total + islands.work_a_second * dt):
            state.profile.limit = step_limit(state, total, asker)


def _run_cycles(world: World, state: WorldState, plan: SchedulePlan, substep: Substep) -> None:
    """The compiled systems, in stages between the Python ones."""
    storage, islands, is_last = state.storage, state.islands, substep.number == substep.total - 1
    is_new, table = islands.arrange(world, plan, substep.dt, state.passes, state.threads), islands.table
    assert table is not None
    if is_new or not substep.number:
        table.series_start = substep.number
    if is_last and substep.total > 1:
        motion.average_forces(storage.p, storage.bodies, substep)
    storage.enter(Phase.MOVING)
    given = substep, state.time_after(storage.frame), state.passes, state.profile
    for stage, (systems, state.pass_index) in enumerate(islands.groups):
        table.run(stage, *given)
        _run(world, state, systems, substep.dt)
        state.check_cloths()  # before another system can spread the harm, or hide it
    state.pass_index = 0
    table.run(len(islands.groups), *given)
    if is_last and islands.groups and state.substeps is not None:
        warn_if_seldom(state)
    motion.end_substep(storage.p, storage.bodies, substep)


def _call(world: World, state: WorldState, systems: Sequence[System], hook: str) -> None:
    for system in systems:
        began = 0.0 if state.profile is None else state.profile.now()
        getattr(system, hook)(world)
        if state.profile is not None:
            state.profile.add(system, state.profile.now() - began)


def _run(world: World, state: WorldState, systems: Sequence[System], dt: float) -> None:
    profile = state.profile
    for system in systems:
        began = 0.0 if profile is None else profile.now()
        try:
            system.process(world, dt)
        except Exception as error:
            reason = _READ_ONLY.get(state.storage.phase)
            # NumPy's words, and Numba's.
            if reason and ("read-only" in str(error) or "readonly array" in str(error)):
                raise ValueError(f"{type(system).__name__} wrote to a read-only array. Note that {reason}") from error
            raise
        if profile is not None:
            profile.add(system, profile.now() - began)


def _count_substeps(world: World, state: WorldState, plan: SchedulePlan) -> tuple[int, System | None]:
    """And the system that asks for so many. Unless they are fixed, a Python system gets what its band needs."""
    wishes: list[tuple[System | None, float | None]] = [(system, system.max_dt(world)) for system in plan.with_max_dt]
    wishes += [(None, state.cycle_dt(island.entities[:1])) for island in state.islands.bound]
    if state.substeps is None:
        wishes += [(system, _cycle_for(system, state, plan)) for system in plan.python_constraints]
        wishes += [(s, state.force_dt()) for s in plan.python_forces if _cycle_for(s, state, plan) < math.inf]
    substeps, asker = state.substeps or 1, None
    for system, longest in wishes:
        if longest is not None and longest != math.inf:
            name = f"{type(system).__name__}.max_dt"
            if (needed := state.dt / checks.positive(name, longest) * (1 - 1e-12)) > MAX_SUBSTEPS:
                raise ValueError(f"{name} of {longest} s needs more than {MAX_SUBSTEPS:,} substeps in a frame")
            if needed > substeps:
                substeps, asker = math.ceil(needed), system
    return substeps, asker


def _cycle_for(system: System, state: WorldState, plan: SchedulePlan) -> float:
    """In s. One that requires a mere setting, as `Wind` is, may act on any cloth, unless it has a `max_dt` to say."""
    entities = plan.concerns(system)
    if entities is not None and system not in plan.with_max_dt and not all(map(state.islands.has, entities)):
        entities = None
    return state.cycle_dt(entities)


def _count_passes(world: World, plan: SchedulePlan) -> int:
    wishes = (checks.count(f"{type(s).__name__}.min_passes", s.min_passes(world)) for s in plan.with_min_passes)
    return max(wishes, default=1)


def check_inputs(state: WorldState) -> None:
    """Refuse what was written in place since the last frame, before anything moves."""
    storage = state.storage
    storage.refresh()
    if not math.isfinite(sum(state.gravity.tolist())):
        checks.vector("gravity", state.gravity)
    sound = motion.inputs_are_sound(storage.p, storage.e, 0, len(storage.particles), 0, len(storage.edges))
    sound = sound and motion.targets_are_tame(state.holds())
    for entity, component in state.derived(_changeable, state) if sound else state.entities.with_one(Bound):
        try:
            component.check_values()
            if not sound and isinstance(component, Cloth):
                component.run_state.check_columns()
        except WildInput as error:
            raise WildInput(f"{state.label(entity)}: {error}", entity, storage.frame) from None
        except ValueError as error:
            raise ValueError(f"{state.label(entity)}: {error}") from None


def _changeable(state: WorldState) -> list[tuple[int, Bound]]:
    return [(entity, part) for entity, part in state.entities.with_one(Bound) if part.needs_checking()]
