"""Grid forces: warp, weft, shear and bending, a row at a time."""

from typing import Any, NamedTuple

from ...checks import Floats
from ...kernels.jit import inline
from ...kernels.memory import fetch, load, store
from ...kernels.simd import (
    Real,
    Vector,
    has_wide_registers,
    length_and_inverse,
    like,
    maximum,
    minimum,
    shift,
    spread,
    total,
    unshift,
    vector,
    where,
)
from ...kernels.simd_types import WIDTH
from .laws import (
    BUCKLED,
    Cell,
    SolverState,
    Step,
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
from .measured import WARP, WEFT, Law, locked, steepened

LONGEST_STRIDE = 8  # cycles; as many rows as stay in a core's nearest cache
# A worker's rows of working space: for each cycle the force from the row above, and for each of the last
# rows the lengths at which its dashpots would leave it slack. Then single ones.
ABOVE, SLACK = 0, LONGEST_STRIDE
_DIRECTION, _TURNING, _SCALES, _MOMENT, _PUSH, FORCE, SCRATCH_ROWS = range(16, 23)


class Grid(NamedTuple):
    """Each array has an entry for a slot, about the edge, cell or joint that starts there; 0 if none does."""

    pitch: int  # slots in a row
    rest: Floats  # (2, slots) m: to the right, and down
    stretch: Floats  # (2, slots) N/m
    bend: Floats  # (2, slots) N m
    shear: Floats  # (slots,) N/m
    tautest: Floats  # (2, slots) 1/m: the least inverse length since the strain was last noted
    cell: Cell
    scratch: Floats  # (workers, SCRATCH_ROWS, 3, pitch)


@inline
def _spans(grid: Grid, x: Floats, at: int) -> tuple[Vector, ...]:
    """Of eight cells: to the right, down, and the falling and rising diagonals."""
    pitch = grid.pitch
    here, below = load(x, at), load(x, at + pitch)
    if has_wide_registers():  # a load that is out of line would straddle two cache lines
        beside, opposite = unshift(here, load(x, at + WIDTH)), unshift(below, load(x, at + pitch + WIDTH))
    else:
        beside, opposite = load(x, at + 1), load(x, at + pitch + 1)
    right, down = like(grid.rest, beside - here), like(grid.rest, below - here)
    return right, down, like(grid.rest, opposite - here), down - right


@inline
def _slack_lengths(grid: Grid, dashpots: Floats, at: int, extents: tuple[Real, Real, Real], step: Step) -> Vector:
    """Let the three dashpots creep. Each length comes times `1 + step.viscous`."""
    weft, warp = fetch(grid.rest[0], at), fetch(grid.rest[1], at)
    first = where(
        fetch(grid.stretch[0], at) > 0.0, dashpot(extents[0], like(weft, load(dashpots[0], at)), weft, step)[1], weft
    )
    second = dashpot(extents[1], like(weft, load(dashpots[1], at)), warp, step)[1]
    third = where(
        fetch(grid.shear, at) > 0.0, dashpot(extents[2], like(weft, load(dashpots[2], at)), weft, step)[1], 0.0
    )
    store(dashpots, at, vector(first, second, third))
    return vector(weft, warp, 0.0) + vector(first, second, third) * step.viscous


@inline
def _extents(law: Law | None, part: int, grid: Grid, at: int, weft: Real, warp: Real, skew: Real) -> Any:
    """Those at which linear yarns and cells would pull as hard."""
    if law is None:
        return weft, warp, skew
    return (
        steepened(law, part, WEFT, at, weft, fetch(grid.rest[0], at), fetch(grid.stretch[0], at))[0],
        steepened(law, part, WARP, at, warp, fetch(grid.rest[1], at), fetch(grid.stretch[1], at))[0],
        locked(law, part, at, skew, grid.cell.unit, fetch(grid.shear, at))[0],
    )


@inline
def _drawn_in(law: Law | None, slack: Real, gain: Real, viscous: float) -> Real:
    if law is None:
        return slack
    return slack - gain * (1.0 + viscous)


@inline
def _with_poisson(law: Law | None, grid: Grid, at: int, c: Vector, d: Vector, falling: Vector, rising: Vector) -> Any:
    """Add to the forces across the diagonals c and d the coupling of a cell's mean yarns. Also gives its energy."""
    if law is None:
        return falling, rising, like(c, 0.0)
    if not len(law.weave):
        return falling, rising, spread(0.0)
    weft, warp, coupling = c - d, c + d, load(law.weave[0], at)
    (across, per_across), (down, per_down) = length_and_inverse(weft), length_and_inverse(warp)
    first = 1.0 / (load(grid.rest[0], at) + load(grid.rest[0], at + grid.pitch) + 1e-100)
    second = 1.0 / (load(grid.rest[1], at) + load(grid.rest[1], at + 1) + 1e-100)
    x, y = maximum(across * first - 1.0, -BUCKLED), maximum(down * second - 1.0, -BUCKLED)
    weft *= where(x > -BUCKLED, coupling * y * first * per_across, 0.0)
    warp *= where(y > -BUCKLED, coupling * x * second * per_down, 0.0)
    return falling + (weft + warp), rising + (weft - warp), coupling * x * y


def row_stretcher(receive: Any) -> Any:
    """A function that works out one row's stretch and shear, and calls `receive(receiver, at, column, force)`.

    `slack` has the row's slack lengths from `offset` on, which are renewed if the dashpots `creep`. `above` has the
    force from the row above, and is left with this row's on the next. A particle may be moved as it is received.
    """

    @inline
    def stretch_row(
        grid: Grid,
        x: Floats,
        dashpots: Floats,
        slack: Floats,
        offset: int,
        above: Floats,
        row: int,
        creep: bool,
        step: Step,
        receiver: Any,
    ) -> None:
        start, pitch = row * grid.pitch, grid.pitch
        last_beside = last_falling = like(above, vector(0.0, 0.0, 0.0))
        for column in range(0, pitch, WIDTH):
            at, own = start + column, offset + column
            a, b, c, d = _spans(grid, x, at)
            (weft, per_weft), (warp, per_warp) = length_and_inverse(a), length_and_inverse(b)
            store(grid.tautest[0], at, minimum(fetch(grid.tautest[0], at), per_weft))
            store(grid.tautest[1], at, minimum(fetch(grid.tautest[1], at), per_warp))
            skew, per_sum = skew_of(c, d, grid.cell)
            extents = _extents(step.law, step.part, grid, at, weft, warp, skew)
            if creep:
                store(slack, own, _slack_lengths(grid, dashpots, at, extents, step))
            across_slack = _drawn_in(step.law, like(a, load(slack[0], own)), extents[0] - weft, step.viscous)
            down_slack = _drawn_in(step.law, like(a, load(slack[1], own)), extents[1] - warp, step.viscous)
            right = a * yarn_pull(per_weft, fetch(grid.rest[0], at), across_slack, fetch(grid.stretch[0], at), step)
            down = b * yarn_pull(per_warp, fetch(grid.rest[1], at), down_slack, fetch(grid.stretch[1], at), step)
            resisting = (extents[2] * (1.0 + step.viscous) - like(a, load(slack[2], own))) * fetch(grid.shear, at)
            pull, push = shear_pulls(skew, per_sum, resisting, grid.cell)
            falling, rising, _ = _with_poisson(step.law, grid, at, c, d, c * pull, d * push)
            beside = rising + right
            force = (right + down) + ((falling - fetch(above, column)) - shift(last_beside, beside))
            store(above, column, (down - rising) + shift(last_falling, falling))
            receive(receiver, at, column, force)
            last_beside, last_falling = beside, falling

    return stretch_row


@inline
def _edge(m: SolverState, rest: Floats, at: int, step: int) -> tuple[tuple[Vector, Real, Real], Vector]:
    """Its tangent, and how fast that turns."""
    along = tangent(like(rest, load(m.position, at + step) - load(m.position, at)), fetch(rest, at))
    return along, across(along, like(rest, load(m.velocity, at + step) - load(m.velocity, at)))


@inline
def _bend_warp(grid: Grid, m: SolverState, scratch: Floats, row: int, retardation: float) -> None:
    """Leave the force on `row` in the working space, from the edges above it and the two below. Start at row -1."""
    for column in range(0, grid.pitch, WIDTH):
        at = row * grid.pitch + column
        after, turning = _edge(m, grid.rest[1], at + grid.pitch, grid.pitch)
        moment = push = like(scratch, vector(0.0, 0.0, 0.0))
        if row >= 0:
            own = (
                fetch(scratch[_DIRECTION], column),
                fetch(scratch[_SCALES, 0], column),
                fetch(scratch[_SCALES, 1], column),
            )
            rate = turning - fetch(scratch[_TURNING], column)
            moment = straight_moment(after[0] - own[0], rate, fetch(grid.bend[1], at), retardation)
            push = across(own, fetch(scratch[_MOMENT], column) - moment)
            store(scratch[FORCE], column, push - fetch(scratch[_PUSH], column))
        store(scratch[_DIRECTION], column, after[0])
        store(scratch[_SCALES, 0], column, after[1])
        store(scratch[_SCALES, 1], column, after[2])
        store(scratch[_TURNING], column, turning)
        store(scratch[_MOMENT], column, moment)
        store(scratch[_PUSH], column, push)


@inline
def bend_row(grid: Grid, m: SolverState, scratch: Floats, row: int, retardation: float) -> None:
    """Leave the bending force on `row` in `scratch[FORCE]`. Rows come in order, from -1, which has none."""
    _bend_warp(grid, m, scratch, row, retardation)
    if row < 0:
        return
    last_moment = last_push = like(scratch, vector(0.0, 0.0, 0.0))
    after, next_turning = _edge(m, grid.rest[0], row * grid.pitch, 1)
    for column in range(0, grid.pitch, WIDTH):
        at, own, turning = row * grid.pitch + column, after, next_turning
        if column + WIDTH < grid.pitch:
            after, next_turning = _edge(m, grid.rest[0], at + WIDTH, 1)
        turn, rate = unshift(own[0], after[0]) - own[0], unshift(turning, next_turning) - turning
        moment = straight_moment(turn, rate, fetch(grid.bend[0], at), retardation)
        push = across(own, shift(last_moment, moment) - moment)
        store(scratch[FORCE], column, fetch(scratch[FORCE], column) + (push - shift(last_push, push)))
        last_moment, last_push = moment, push


@inline
def _joint_energy(grid: Grid, x: Floats, way: int, at: int) -> Real:
    step, rest = grid.pitch if way else 1, grid.rest[way]
    spans = load(x, at + step) - load(x, at), load(x, at + 2 * step) - load(x, at + step)
    return joint(spans, spans, (fetch(rest, at), fetch(rest, at + step)), 0.0, fetch(grid.bend[way], at), 0.0)[2]


@inline
def energy(grid: Grid, m: SolverState, dashpots: Floats, step: Step) -> Real:
    stored, x = spread(0.0), m.position
    for at in range(0, m.slots, WIDTH):
        spans = _spans(grid, x, at)
        for way in range(2):
            rest, stiffness = fetch(grid.rest[way], at), fetch(grid.stretch[way], at)
            stored += bar(spans[way], rest, stiffness, spread(0.0), step, step.law, way, at)[2]
            stored += _joint_energy(grid, x, way, at)
        skew = skew_of(spans[2], spans[3], grid.cell)[0]
        more = locked(step.law, 0, at, skew, grid.cell.unit, fetch(grid.shear, at))[1]
        stored += fetch(grid.shear, at) * (0.5 * skew * skew + more)
        stored += _with_poisson(step.law, grid, at, spans[2], spans[3], spans[2], spans[3])[2]
    return total(stored)
