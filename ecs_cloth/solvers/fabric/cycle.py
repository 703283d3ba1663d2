"""One cycle of `Fabric`: its forces, from where the cycle began, added to the motion that `Integrate` predicted.

Forces come from positions, so there is no iteration that could stop short, and what the cloth reads as strain is
what it is carrying. Bending is slower than stretch, and is worked out only once in a stride of cycles: the impulse
method of multiple time stepping (Tuckerman, Berne and Martyna 1992).
"""

import math
from typing import Any, NamedTuple

from ...checks import Floats, Ints
from ...kernels.damage import time_of
from ...kernels.jit import inline, kernel
from ...kernels.memory import get, load, store, store_where
from ...kernels.rows import Body, Particles
from ...kernels.simd import Vector, bits, length_and_inverse, maximum, spread, where
from ...kernels.simd_types import WIDTH
from . import grid_forces, mesh_forces, mesh_parts, mesh_tearing, rope_damage, rope_forces
from .grid_damage import GridDamage, judge_row, report_peaks
from .grid_forces import ABOVE, FORCE, Grid, bend_row, row_stretcher
from .laws import QUIETING, RELAXATION_TIME, SolverState, Step
from .measured import Law, is_outrun
from .softness import Giving, give_of, is_alarmed

STRIDE_TURN = 0.3  # rad of bending's fastest vibration in a stride; far below the resonance at pi
SLIVER_CYCLES = 32  # between looks at the slivers; one that was stiffened needs so long to settle


class Pace(NamedTuple):
    bending: float  # 1/s², a bound on bending's squared frequency
    damping: float
    retardation: float  # s: the viscosity that bending is to have, over its stiffness, where that is stable
    longest_stride: int  # cycles
    bending_loss: float  # the most of a vibration's speed that one kick of bending's viscosity may take
    giving: Giving | None
    law: Law | None


class Plan(NamedTuple):
    stride: int  # cycles
    bends: bool
    # Bending as a series begins is held, so a cloth at rest feels nothing. Only its change comes in
    # kicks; holding that too would be unstable, since tension makes some ripples faster than the stride.
    held: bool
    retardation: float  # s: bending's viscosity over its stiffness


class Slivers(NamedTuple):
    """Edges that owe a share of their strain to having been softened."""

    slots: Ints  # (2, k)
    rest: Floats  # (k,) m
    share: Floats  # (k,)
    ids: Ints  # (k,)
    damage: Floats  # (m,) by edge id; the strain of one that is tearing is no fault of the solver's
    limit: float  # of that false strain, past which Python is called


@inline
def plan_of(pace: Pace, cycle: Any) -> Plan:
    stride, retardation = min(pace.longest_stride, cycle.index + cycle.left), 0.0
    if pace.bending:
        stride = max(int(min(STRIDE_TURN / (math.sqrt(pace.bending) * cycle.dt), stride)), 1)
        # Explicit viscosity has a stability limit of its own; it gets what the step leaves over.
        loss = min(0.15 * stride, pace.bending_loss)
        retardation = min(pace.retardation, loss / (pace.bending * cycle.dt * stride))
    return Plan(stride, pace.bending > 0.0, pace.bending > 0.0 and stride > 1, retardation)


@inline
def step_of(pace: Pace, dt: float, drag: float, cycles: int, part: int) -> Step:
    """The dashpots creep for so many `cycles` at once."""
    creep = -math.expm1(-cycles * dt / RELAXATION_TIME)
    return Step(dt, math.exp(-drag * dt), 2 * pace.damping, creep, give_of(pace.giving, part), pace.law, part)


@inline
def _look_ahead(p: Particles, start: int, m: SolverState, row: int, dt: float, with_velocity: bool) -> None:
    for column in range(0, m.columns, WIDTH):
        source, at = start + row * m.columns + column, row * m.pitch + column
        own, velocity = load(m.inverse_mass, at) > 0.0, load(p.velocity, source)
        store(m.position, at, where(own, load(p.previous, source) + velocity * (QUIETING * dt), 0.0))
        if with_velocity:
            store(m.velocity, at, where(own, velocity, 0.0))


@inline
def _push(p: Particles, m: SolverState, target: int, at: int, force: Vector, dt: float) -> None:
    """Move eight particles by a force, or pass it on to their pins."""
    free, inverse_mass = load(m.free, at), load(m.inverse_mass, at)
    store_where(free, p.position, target, load(p.position, target) + force * (inverse_mass * (dt * dt)))
    if bits(~free & (inverse_mass > 0.0)):
        store_where(~free & (inverse_mass > 0.0), p.pull, target, load(p.pull, target) + force * dt)


@inline
def _kick(
    p: Particles, m: SolverState, plan: Plan, target: int, at: int, force: Vector, cycles: int, dt: float
) -> None:
    """Apply the bending impulse of `cycles` cycles to eight particles. With `cycles == 0`, only store the force."""
    if cycles == 0:
        store(m.bending, at, force)
    else:
        change = (force - load(m.bending, at) if plan.held else force) * cycles
        _push(p, m, target, at, change, dt)
        store(m.position, at, load(m.position, at) + change * (load(m.inverse_mass, at) * (QUIETING * dt * dt)))


@inline
def _receive(receiver: Any, at: int, column: int, force: Vector) -> None:
    p, m, start, held, dt = receiver
    _push(p, m, start + column, at, force + load(m.bending, at) if held else spread(force), dt)


_stretch_row = row_stretcher(_receive)


@inline
def relax_grid(
    cycle: Any,
    p: Particles,
    body: Body,
    grid: Grid,
    dashpots: Floats,
    m: SolverState,
    pace: Pace,
    damage: GridDamage,
    _: Slivers,
) -> bool:
    """`m.force` keeps the slack lengths through a stride."""
    plan, dt, scratch = plan_of(pace, cycle), cycle.dt, grid.scratch[0]
    begins, cycles = cycle.index % plan.stride == 0, min(plan.stride, cycle.left)
    bends, step = begins and plan.bends, step_of(pace, dt, 0.0, cycles, 0)
    for row in range(m.rows if bends else 1):
        _look_ahead(p, body.start, m, row, dt, bends)
    for kicks in range(int(cycle.index > 0 or not plan.held), 2 if bends else 0):
        for row in range(-1, m.rows):
            bend_row(grid, m, scratch, row, plan.retardation * kicks)
            for column in range(0, m.columns if row >= 0 else 0, WIDTH):
                target, at = body.start + row * m.columns + column, row * m.pitch + column
                _kick(p, m, plan, target, at, load(scratch[FORCE], column), cycles * kicks, dt)
    scratch[ABOVE] = 0.0
    for row in range(m.rows):
        if not bends and row + 1 < m.rows:  # just in time, so that it is still in the nearest cache
            _look_ahead(p, body.start, m, row + 1, dt, False)
        receiver = p, m, body.start + row * m.columns, plan.held, dt
        _stretch_row(grid, m.position, dashpots, m.force, row * m.pitch, scratch[ABOVE], row, begins, step, receiver)
        judge_row(grid, damage, m, row, time_of(cycle, 1.0))
    if cycle.end == 1.0:
        report_peaks(grid, damage, m)
    return is_alarmed(pace.giving) or is_outrun(pace.law)


def _relax_with(stretch: Any, bend: Any, judge: Any, do_part: Any) -> Any:
    """For a cloth that is one row, from its two functions that set `m.force`, the one that tears it, and the one
    that does what they `share`.
    """

    def relax(
        cycle: Any,
        p: Particles,
        body: Body,
        model: Any,
        dashpots: Floats,
        m: SolverState,
        pace: Pace,
        damage: Any,
        slivers: Slivers,
    ) -> bool:
        dt, step = cycle.dt, step_of(pace, cycle.dt, 0.0, 1, cycle.part)
        if cycle.task:
            do_part(cycle, model, damage, dashpots, step)
            return False
        plan = plan_of(pace, cycle)
        bends = plan.bends and cycle.index % plan.stride == 0
        _look_ahead(p, body.start, m, 0, dt, bends)
        for kicks in range(int(cycle.index > 0 or not plan.held), 2 if bends else 0):
            bend(cycle, model, m, plan.retardation * kicks, pace.retardation)
            for at in range(0, m.columns, WIDTH):
                _kick(p, m, plan, body.start + at, at, load(m.force, at), min(plan.stride, cycle.left) * kicks, dt)
        stretch(cycle, model, m, dashpots, step)
        for at in range(0, m.columns, WIDTH):
            _receive((p, m, body.start, plan.held, dt), at, at, load(m.force, at))
        judge(cycle, model, damage, m)
        looks = slivers.limit < math.inf and (cycle.left == 1 or (cycle.index + 1) % SLIVER_CYCLES == 0)
        return bool(
            is_alarmed(pace.giving) or is_outrun(pace.law) or (looks and _false_strain(m, slivers) > slivers.limit)
        )

    return inline(relax)


def _energy_with(energy: Any) -> Any:
    def measure(
        cycle: Any, p: Particles, body: Body, model: Any, dashpots: Floats, m: SolverState, giving: Any, law: Any
    ) -> Any:
        for row in range(m.rows):
            for column in range(0, m.columns, WIDTH):
                at, position = row * m.pitch + column, load(p.position, body.start + row * m.columns + column)
                store(m.position, at, where(load(m.inverse_mass, at) > 0.0, position, 0.0))
        return energy(model, m, dashpots, Step(0.0, 1.0, 0.0, 0.0, give_of(giving, 0), law, 0))

    return inline(measure)


@inline
def _no_parts(cycle: Any, model: Any, damage: Any, dashpots: Floats, step: Step) -> None:
    pass


relax_mesh = _relax_with(mesh_parts.stretch, mesh_parts.bend, mesh_tearing.judge, mesh_parts.do_part)
relax_rope = _relax_with(rope_forces.stretch, rope_forces.bend, rope_damage.judge, _no_parts)
grid_energy, mesh_energy, rope_energy = (_energy_with(kind.energy) for kind in (grid_forces, mesh_forces, rope_forces))


@inline
def _false_strain(m: SolverState, slivers: Slivers) -> float:
    worst = 0.0
    for edge in range(len(slivers.rest)):
        if slivers.damage[slivers.ids[edge]] > 0.0:
            continue
        span = get(m.position, slivers.slots[1, edge]) - get(m.position, slivers.slots[0, edge])
        worst = maximum(worst, (length_and_inverse(span)[0] / slivers.rest[edge] - 1.0) * slivers.share[edge])
    return worst


@kernel
def false_strain(m: SolverState, slivers: Slivers) -> float:
    """The worst."""
    return _false_strain(m, slivers)
