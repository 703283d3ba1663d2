"""The fast path for a lone grid: `Integrate`, `Relax`, and `Collide` with smooth colliders, in one pass.

One pass down the grid does a whole stride. Bending leads, and each cycle follows a row behind the last, so a row
stays in the core's own cache for all of them. The next pass can follow on another thread, as a wavefront.
"""

from typing import Any, NamedTuple

import numpy as np

from ...checks import Bools, Floats, Ints
from ...collision.poses import pivot_at
from ...collision.smooth import LOOKOUT, Smooth, friction_between, may_reach, probe, response, surface_at, with_room
from ...kernels import wavefront
from ...kernels.arguments import ArgumentList
from ...kernels.damage import time_of
from ...kernels.jit import inline
from ...kernels.memory import add, as_vector, get, load, padded, store, store_where
from ...kernels.motion import Hold, carry
from ...kernels.rows import Body, Particles
from ...kernels.simd import Vector, bits, cross, spread, total, vector, where
from ...kernels.simd_types import WIDTH
from ...kernels.team import is_abandoned, share
from .cycle import Pace, Plan, plan_of, step_of
from .grid_damage import GridDamage, judge_row, must_judge, report_peaks
from .grid_forces import ABOVE, FORCE, LONGEST_STRIDE, SLACK, Grid, bend_row, row_stretcher
from .laws import QUIETING, SolverState
from .measured import Law, can_be_outrun, is_outrun
from .softness import REDOING, Giving, is_alarmed, is_softened


class ByRow(NamedTuple):
    """What acts on a row between cycles. Each row has its own sums, so they come out the same on any threads."""

    pins: Ints  # (2, k): for each eight slots that hold a pin, the first particle and the first slot
    pins_by_row: Ints  # (rows + 1,) where each row's start among those
    pull: Floats  # (3, 8 k) N s
    near: Bools  # (colliders, slots / 8)
    impulse: Floats  # (3, rows x 2 colliders) as in `Smooth`
    progress: Ints  # of the wavefront
    saved: Floats  # (5, slots): the dashpots and peaks, for a softened substep that has to be tried again


def by_row(m: SolverState, colliders: int) -> ByRow:
    slots = np.unique(np.flatnonzero((m.inverse_mass > 0) & ~m.free) // WIDTH) * WIDTH
    row, column = np.divmod(slots, m.pitch)
    pins = np.stack([row * m.columns + column, slots]), np.searchsorted(row, np.arange(m.rows + 1))
    contact = np.zeros((colliders, m.slots // WIDTH), bool), np.zeros((3, m.rows * 2 * colliders))
    return ByRow(*pins, padded(3, WIDTH * len(slots)), *contact, wavefront.make_progress(), padded(5, m.slots))


@inline
def _load(cycle: Any, p: Particles, body: Body, gravity: Floats, m: SolverState, w: ByRow) -> None:
    """Pinned particles are already where the substep ends."""
    for row in range(m.rows):
        for column in range(0, m.columns, WIDTH):
            source, at = body.start + row * m.columns + column, row * m.pitch + column
            inverse_mass, free, start = load(m.inverse_mass, at), load(m.free, at), load(p.previous, source)
            carried = (load(p.position, source) - start) * (1.0 / (cycle.count * cycle.dt))
            velocity = where(free, load(p.velocity, source), where(inverse_mass > 0.0, carried, 0.0))
            store(m.position, at, where(inverse_mass > 0.0, start + velocity * (QUIETING * cycle.dt), 0.0))
            store(m.velocity, at, velocity)
            gained = (as_vector(gravity) + load(p.force, source) * inverse_mass) * cycle.dt
            store(m.steady, at, where(free, gained, 0.0))
    w.pull[:] = 0.0
    w.impulse[:] = 0.0
    w.progress[:] = 0


@inline
def _unload(cycle: Any, p: Particles, body: Body, smooth: Smooth, m: SolverState, w: ByRow) -> None:
    for row in range(m.rows):
        for column in range(0, m.columns, WIDTH):
            target, at = body.start + row * m.columns + column, row * m.pitch + column
            free, position = load(m.free, at), _true_position(m, at, cycle.dt)
            store_where(free, p.position, target, position)
            store_where(free, p.velocity, target, load(m.velocity, at))
            store_where(free, p.travel, target, position - load(p.previous, target))
        for index in range(2 * len(smooth.numbers)):
            add(smooth.impulse, index, get(w.impulse, row * 2 * len(smooth.numbers) + index))
    for group in range(w.pins.shape[1]):
        target, own = body.start + w.pins[0, group], load(m.inverse_mass, w.pins[1, group]) > 0.0
        store_where(own, p.pull, target, load(p.pull, target) + load(w.pull, group * WIDTH))


@inline
def _true_position(m: SolverState, at: int, dt: float) -> Vector:
    return load(m.position, at) - load(m.velocity, at) * (QUIETING * dt)


@inline
def _accelerate(receiver: Any, at: int, _: int, force: Vector) -> None:
    """Symplectic Euler for eight slots."""
    m, step = receiver
    before = load(m.velocity, at)
    velocity = before * step.retained + (force * (load(m.inverse_mass, at) * step.dt) + load(m.steady, at))
    store(m.velocity, at, velocity)
    store(
        m.position, at, load(m.position, at) + (velocity * ((1.0 + QUIETING) * step.dt) - before * (QUIETING * step.dt))
    )


_stretch_row = row_stretcher(_accelerate)


@inline
def _kick(m: SolverState, plan: Plan, at: int, force: Vector, cycles: int, dt: float) -> None:
    """Apply the bending impulse of `cycles` cycles to eight particles. With `cycles == 0`, only store the force."""
    if cycles == 0:
        store(m.bending, at, force)
        store(m.steady, at, load(m.steady, at) + force * (load(m.inverse_mass, at) * dt))
    else:
        change = (force - load(m.bending, at) if plan.held else force) * (load(m.inverse_mass, at) * (dt * cycles))
        store(m.velocity, at, load(m.velocity, at) + change)
        store(m.position, at, load(m.position, at) + change * (QUIETING * dt))


@inline
def _touch(cycle: Any, body: Body, smooth: Smooth, m: SolverState, w: ByRow, number: int, row: int) -> None:
    dt, progress = cycle.dt, cycle.start + (cycle.end - cycle.start) * ((number + 1) / cycle.count)
    for index, k in enumerate(smooth.numbers):
        surface, given, touched = surface_at(smooth.poses, k, progress), spread(vector(0.0, 0.0, 0.0)), False
        moment, radius = given, smooth.clearance[index]
        for at in range(row * m.pitch, (row + 1) * m.pitch, WIDTH):
            if number % LOOKOUT == 0:
                near = may_reach(cycle, surface, load(m.position, at), load(m.velocity, at), smooth.margin)
                w.near[index, at // WIDTH] = bits(load(m.free, at) & near) != 0
            if w.near[index, at // WIDTH]:
                position = _true_position(m, at, dt)
                distance, normal, travel = probe(surface, position)
                inside = load(m.free, at) & (distance < radius)
                if bits(inside):
                    motion = load(m.velocity, at) * dt - travel * (dt / cycle.frame_dt)
                    friction = friction_between(body.friction, smooth.poses.friction[k])
                    push, lift = response(where(inside, radius - distance, 0.0), normal, motion, friction)
                    lift = with_room(smooth, index, progress, position, lift)
                    store(m.position, at, load(m.position, at) + (push * (1.0 + QUIETING) + lift))
                    store(m.velocity, at, load(m.velocity, at) + push * (1.0 / dt))
                    impulse = push * where(inside, -1.0 / (dt * load(m.inverse_mass, at)), 0.0)
                    arm = position - pivot_at(smooth.poses, k, progress)
                    given, moment, touched = given + impulse, moment + cross(arm, impulse), True
        if touched:
            add(w.impulse, 2 * (row * len(smooth.numbers) + index), total(given))
            add(w.impulse, 2 * (row * len(smooth.numbers) + index) + 1, total(moment))


@inline
def _follow_pins(cycle: Any, p: Particles, body: Body, m: SolverState, w: ByRow, number: int, group: int) -> None:
    """Put pinned particles back on their path. The momentum that this takes is the cloth's pull."""
    source, at = body.start + w.pins[0, group], w.pins[1, group]
    pinned = (load(m.inverse_mass, at) > 0.0) & ~load(m.free, at)
    path = load(p.position, source) - load(p.previous, source)
    velocity = path * (1.0 / (cycle.count * cycle.dt))
    pull = where(pinned, (load(m.velocity, at) - velocity) * load(p.mass, source), 0.0)
    store(w.pull, group * WIDTH, load(w.pull, group * WIDTH) + pull)
    store(m.velocity, at, where(pinned, velocity, load(m.velocity, at)))
    position = load(p.position, source) - path * (1.0 - (number + 1) / cycle.count) + velocity * (QUIETING * cycle.dt)
    store(m.position, at, where(pinned, position, load(m.position, at)))


@inline
def _set_out(watch: Giving | Law | None, grid: Grid, dashpots: Floats, m: SolverState, w: ByRow) -> bool:
    """Returns whether this is the first try."""
    if watch is None:
        return True
    for k in range(5):
        for at in range(0, m.slots, WIDTH):
            store(w.saved[k], at, load(dashpots[k], at) if k < 3 else load(grid.tautest[k - 3], at))
    return bool(watch.settings[REDOING] == 0.0)


@inline
def _is_outrun(law: Law | None, grid: Grid, damage: GridDamage, m: SolverState) -> bool:
    """Tearing cannot be undone, so it waits for a second try, in cycles that suit the whole of each curve."""
    if law is None:
        return False
    if can_be_outrun(law) and must_judge(grid, damage, 0, m.slots):
        law.reached[0] = np.inf
    return is_outrun(law)


@inline
def _turn_back(
    watch: Giving | Law | None, alarmed: bool, grid: Grid, dashpots: Floats, m: SolverState, w: ByRow
) -> bool:
    if watch is None:
        return False
    watch.settings[REDOING] = alarmed
    for k in range(5 if alarmed else 0):
        for at in range(0, m.slots, WIDTH):
            if k < 3:
                store(dashpots[k], at, load(w.saved[k], at))
            else:
                store(grid.tautest[k - 3], at, load(w.saved[k], at))
    return alarmed


@inline
def run_grid(
    cycle: Any,
    p: Particles,
    body: Body,
    gravity: Floats,
    holds: ArgumentList[Hold],
    smooth: Smooth,
    grid: Grid,
    dashpots: Floats,
    m: SolverState,
    pace: Pace,
    damage: GridDamage,
    w: ByRow,
) -> float:
    """All the cycles of a substep. On an alarm from softening or a curve they are undone, and it returns -1."""
    if not cycle.task:
        if _set_out(pace.giving, grid, dashpots, m, w) and _set_out(pace.law, grid, dashpots, m, w):
            carry(cycle, p, body, gravity, holds, cycle.count * cycle.dt)
        _load(cycle, p, body, gravity, m, w)
        share(cycle, 1, len(grid.scratch))
        if _turn_back(pace.giving, is_alarmed(pace.giving), grid, dashpots, m, w):
            return -1.0
        if _turn_back(pace.law, _is_outrun(pace.law, grid, damage, m), grid, dashpots, m, w):
            return -1.0
        _unload(cycle, p, body, smooth, m, w)
        if cycle.end == 1.0:
            report_peaks(grid, damage, m)
        return 0.0
    plan, scratch = plan_of(pace, cycle), grid.scratch[cycle.part]
    passes = -(-cycle.count // plan.stride) + plan.held  # the first then only holds the bending
    while not is_abandoned(cycle):
        number = wavefront.claim(w.progress)
        if number >= passes:
            break
        first, ready = (number - plan.held) * plan.stride, 0 if number else m.rows
        count = min(plan.stride, cycle.count - first) if first >= 0 else 0
        step = step_of(pace, cycle.dt, body.drag, count, cycle.part)
        for k in range(count):
            for column in range(0, m.pitch, WIDTH):
                store(scratch[ABOVE + k], column, 0.0)
        for lead in range(-1, m.rows + count):
            if ready < min(lead + 3, m.rows):
                ready = wavefront.wait_for(w.progress, number - 1, min(lead + 3, m.rows), cycle)
            if plan.bends and lead < m.rows:
                bend_row(grid, m, scratch, lead, plan.retardation if count else 0.0)
                for column in range(0, m.pitch if lead >= 0 else 0, WIDTH):
                    _kick(m, plan, lead * m.pitch + column, load(scratch[FORCE], column), count, cycle.dt)
            for k in range(max(lead - m.rows, 0), min(count, lead)):
                row = lead - 1 - k
                slack = scratch[SLACK + row % LONGEST_STRIDE]
                _stretch_row(grid, m.position, dashpots, slack, 0, scratch[ABOVE + k], row, k == 0, step, (m, step))
                if not (is_softened(pace.giving) or can_be_outrun(pace.law)):  # or the alarm comes first
                    judge_row(grid, damage, m, row, time_of(cycle, (first + k + 1) / cycle.count))
                if len(smooth.numbers):
                    _touch(cycle, body, smooth, m, w, first + k, row)
                for group in range(w.pins_by_row[row], w.pins_by_row[row + 1]):
                    _follow_pins(cycle, p, body, m, w, first + k, group)
            if lead >= count:
                wavefront.report(w.progress, number, lead + 1 - count)
    return 0.0
