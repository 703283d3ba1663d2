"""`Fabric` on a grid: warp, weft, shear and bending, a row at a time.

One pass down the grid does a whole stride. Bending leads, and each cycle follows a row behind the last, so
a row stays in the core's own cache for all of them. The next pass can follow on another thread.
"""

import math
from typing import NamedTuple

from ..checks import Floats, Ints
from . import relay
from .elastic import (
    RELAXATION_TIME,
    Cell,
    Cycle,
    Motion,
    accelerate,
    across,
    bar,
    dashpot,
    joint,
    shear_pulls,
    skew_of,
    straight_moment,
    tangent,
    yarn_pull,
)
from .jit import inline
from .lane_types import WIDTH
from .lanes import Real, Vector, length_and_inverse, shift, spread, total, unshift, vector, where
from .memory import load, store
from .workspace import Outside, Plan, Workspace, constrain, feel_bending

LONGEST_STRIDE = 8
# A runner's rows of working space: for each cycle the force from the row above, and for each of the last
# rows the lengths at which its dashpots would leave it slack. Then single ones.
_ABOVE, _SLACK = 0, LONGEST_STRIDE
_DIRECTION, _TURNING, _SCALES, _MOMENT, _PUSH, _FORCE, SCRATCH_ROWS = range(16, 23)


class Weave(NamedTuple):
    """Each array has an entry for a slot, about the edge, cell or joint that starts there; 0 if none does."""

    pitch: int  # slots in a row
    rest: Floats  # (2, slots) m: to the right, and down
    stretch: Floats  # (2, slots) N/m
    bend: Floats  # (2, slots) N m
    shear: Floats  # (slots,) N/m
    cell: Cell
    scratch: Floats  # (runners, SCRATCH_ROWS, 3, pitch)


@inline
def _spans(x: Floats, at: int, pitch: int) -> tuple[Vector, ...]:
    """Of eight cells: to the right, down, and the falling and rising diagonals."""
    here, below = load(x, at), load(x, at + pitch)
    beside, opposite = unshift(here, load(x, at + WIDTH)), unshift(below, load(x, at + pitch + WIDTH))
    return beside - here, below - here, opposite - here, below - beside


@inline
def _slack_lengths(weave: Weave, memory: Floats, at: int, extents: tuple[Real, Real, Real], cycle: Cycle) -> Vector:
    """Let the three dashpots creep. Each length comes times `1 + cycle.viscous`."""
    weft, warp = load(weave.rest[0], at), load(weave.rest[1], at)
    first = where(load(weave.stretch[0], at) > 0.0, dashpot(extents[0], load(memory[0], at), weft, cycle)[1], weft)
    second = dashpot(extents[1], load(memory[1], at), warp, cycle)[1]
    third = where(load(weave.shear, at) > 0.0, dashpot(extents[2], load(memory[2], at), weft, cycle)[1], 0.0)
    store(memory, at, vector(first, second, third))
    return vector(weft, warp, 0.0) + vector(first, second, third) * cycle.viscous


@inline
def _advance_row(weave: Weave, m: Motion, memory: Floats, scratch: Floats, row: int, number: int, cycle: Cycle) -> None:
    """Cycle `number` of a stride. A particle moves once its last cell has read it."""
    start, pitch, x = row * weave.pitch, weave.pitch, m.position
    slack, above = scratch[_SLACK + row % LONGEST_STRIDE], scratch[_ABOVE + number]
    last_beside = last_falling = spread(vector(0.0, 0.0, 0.0))
    for column in range(0, pitch, WIDTH):
        at = start + column
        a, b, c, d = _spans(x, at, pitch)
        (weft, per_weft), (warp, per_warp) = length_and_inverse(a), length_and_inverse(b)
        skew, per_sum = skew_of(c, d, weave.cell)
        if number == 0:
            store(slack, column, _slack_lengths(weave, memory, at, (weft, warp, skew), cycle))
        right = a * yarn_pull(per_weft, load(slack[0], column), load(weave.stretch[0], at), cycle)
        down = b * yarn_pull(per_warp, load(slack[1], column), load(weave.stretch[1], at), cycle)
        resisting = (skew * (1.0 + cycle.viscous) - load(slack[2], column)) * load(weave.shear, at)
        pull, push = shear_pulls(skew, per_sum, resisting, weave.cell)
        falling, beside = c * pull, d * push + right
        force = (right + down) + ((falling - load(above, column)) - shift(last_beside, beside))
        store(above, column, (down - d * push) + shift(last_falling, falling))
        accelerate(m, at, force, cycle)
        last_beside, last_falling = beside, falling


@inline
def _edge(m: Motion, rest: Floats, at: int, step: int) -> tuple[tuple[Vector, Real, Real], Vector]:
    """Its tangent, and how fast that turns."""
    along = tangent(load(m.position, at + step) - load(m.position, at), load(rest, at))
    return along, across(along, load(m.velocity, at + step) - load(m.velocity, at))


@inline
def _bend_warp(weave: Weave, m: Motion, scratch: Floats, row: int, retardation: float) -> None:
    """Leave the force on `row` in the working space, from the edges above it and the two below. Start at row -1."""
    for column in range(0, weave.pitch, WIDTH):
        at = row * weave.pitch + column
        after, turning = _edge(m, weave.rest[1], at + weave.pitch, weave.pitch)
        moment = push = spread(vector(0.0, 0.0, 0.0))
        if row >= 0:
            own = (
                load(scratch[_DIRECTION], column),
                load(scratch[_SCALES, 0], column),
                load(scratch[_SCALES, 1], column),
            )
            rate = turning - load(scratch[_TURNING], column)
            moment = straight_moment(after[0] - own[0], rate, load(weave.bend[1], at), retardation)
            push = across(own, load(scratch[_MOMENT], column) - moment)
            store(scratch[_FORCE], column, push - load(scratch[_PUSH], column))
        store(scratch[_DIRECTION], column, after[0])
        store(scratch[_SCALES, 0], column, after[1])
        store(scratch[_SCALES, 1], column, after[2])
        store(scratch[_TURNING], column, turning)
        store(scratch[_MOMENT], column, moment)
        store(scratch[_PUSH], column, push)


@inline
def _bend_weft(
    weave: Weave, w: Workspace, scratch: Floats, row: int, plan: Plan, retardation: float, cycles: int
) -> None:
    """Add the weft's force to the warp's, and apply both."""
    last_moment = last_push = spread(vector(0.0, 0.0, 0.0))
    after, next_turning = _edge(w.motion, weave.rest[0], row * weave.pitch, 1)
    for column in range(0, weave.pitch, WIDTH):
        at, own, turning = row * weave.pitch + column, after, next_turning
        if column + WIDTH < weave.pitch:
            after, next_turning = _edge(w.motion, weave.rest[0], at + WIDTH, 1)
        turn, rate = unshift(own[0], after[0]) - own[0], unshift(turning, next_turning) - turning
        moment = straight_moment(turn, rate, load(weave.bend[0], at), retardation)
        push = across(own, shift(last_moment, moment) - moment)
        feel_bending(w, plan, at, load(scratch[_FORCE], column) + (push - shift(last_push, push)), cycles)
        last_moment, last_push = moment, push


def run(weave: Weave, memory: Floats, w: Workspace, outside: Outside, plan: Plan, board: Ints, runner: int) -> None:
    scratch, extra = weave.scratch[runner], int(plan.held)  # the first pass then only holds the bending
    while not relay.is_abandoned(board):
        number = relay.claim(board)
        first = (number - extra) * plan.stride
        if first >= plan.cycles:
            return
        count = min(plan.stride, plan.cycles - first) if first >= 0 else 0
        retardation, ready = plan.retardation if count else 0.0, 0 if number else w.rows
        cycle = Cycle(
            plan.cycle.dt,
            plan.cycle.retained,
            plan.cycle.viscous,
            -math.expm1(-count * plan.cycle.dt / RELAXATION_TIME),
        )
        for k in range(count):
            for column in range(0, weave.pitch, WIDTH):
                store(scratch[_ABOVE + k], column, 0.0)
        for lead in range(-1, w.rows + count):
            if ready < min(lead + 3, w.rows):
                ready = relay.wait_for(board, number - 1, min(lead + 3, w.rows))
            if plan.bends and lead < w.rows:
                _bend_warp(weave, w.motion, scratch, lead, retardation)
                if lead >= 0:
                    _bend_weft(weave, w, scratch, lead, plan, retardation, count)
            for k in range(max(lead - w.rows, 0), min(count, lead)):
                _advance_row(weave, w.motion, memory, scratch, lead - 1 - k, k, cycle)
                constrain(w, outside, plan, first + k, lead - 1 - k)
            if lead >= count:
                relay.report(board, number, lead + 1 - count)


@inline
def _joint_energy(weave: Weave, x: Floats, way: int, at: int) -> Real:
    step, rest = weave.pitch if way else 1, weave.rest[way]
    spans = load(x, at + step) - load(x, at), load(x, at + 2 * step) - load(x, at + step)
    return joint(spans, spans, (load(rest, at), load(rest, at + step)), 0.0, load(weave.bend[way], at), 0.0)[2]


def energy(weave: Weave, m: Motion, memory: Floats, cycle: Cycle) -> Real:
    stored, x = spread(0.0), m.position
    for at in range(0, m.slots, WIDTH):
        spans = _spans(x, at, weave.pitch)
        for way in range(2):
            stored += bar(spans[way], load(weave.rest[way], at), load(weave.stretch[way], at), spread(0.0), cycle)[2]
            stored += _joint_energy(weave, x, way, at)
        skew = skew_of(spans[2], spans[3], weave.cell)[0]
        stored += 0.5 * load(weave.shear, at) * skew * skew
    return total(stored)
