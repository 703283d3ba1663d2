"""`Fabric` on a grid: warp, weft, shear and bending, in passes over contiguous rows."""

from typing import NamedTuple

from ..checks import Floats
from .elastic import Cycle, Motion, ahead, bar, joint, shear
from .jit import inline
from .lane_types import WIDTH
from .lanes import Real, Vector, shift, spread, total, vector
from .memory import load, store


class Weave(NamedTuple):
    """Each array has an entry for a slot, about the edge, cell or joint that starts there; 0 if none does."""

    pitch: int  # slots in a row
    rest: Floats  # (2, slots) m: to the right, and down
    stretch: Floats  # (2, slots) N/m
    bend: Floats  # (2, slots) N m
    shear: Floats  # (slots,) N/m
    rest_skew: float  # m, between a cell's diagonals
    from_above: Floats  # (3, pitch) N


@inline
def _cell(weave: Weave, m: Motion, memory: Floats, at: int, cycle: Cycle) -> tuple[Vector, ...]:
    here, beside = ahead(m, at, cycle), ahead(m, at + 1, cycle)
    below, opposite = ahead(m, at + weave.pitch, cycle), ahead(m, at + weave.pitch + 1, cycle)
    return (
        bar(beside - here, load(weave.rest[0], at), load(weave.stretch[0], at), load(memory[0], at), cycle),
        bar(below - here, load(weave.rest[1], at), load(weave.stretch[1], at), load(memory[1], at), cycle),
        shear(
            opposite - here,
            below - beside,
            weave.rest_skew,
            load(weave.rest[0], at),
            load(weave.shear, at),
            load(memory[2], at),
            cycle,
        ),
    )


@inline
def accelerate(m: Motion, at: int, force: Vector, cycle: Cycle) -> None:
    """Symplectic Euler for eight slots."""
    change = (force * load(m.inverse_mass, at) + load(m.steady, at)) * cycle.dt
    velocity = load(m.velocity, at) * cycle.retained + change
    store(m.velocity, at, velocity)
    store(m.position, at, load(m.position, at) + velocity * cycle.dt)


def advance(weave: Weave, m: Motion, memory: Floats, cycle: Cycle) -> None:
    """Stretch, shear and motion in one pass: a particle moves once its last cell has read it."""
    nothing = spread(vector(0.0, 0.0, 0.0))
    for column in range(0, weave.pitch, WIDTH):
        store(weave.from_above, column, nothing)
    for start in range(0, m.slots, weave.pitch):
        last_beside = last_falling = nothing
        for column in range(0, weave.pitch, WIDTH):
            at = start + column
            weft, warp, cell = _cell(weave, m, memory, at, cycle)
            right, down, falling, rising = weft[0], warp[0], cell[0], cell[1]
            store(memory[0], at, weft[1])
            store(memory[1], at, warp[1])
            store(memory[2], at, cell[2])
            beside = rising - right
            force = right + down + falling + shift(last_beside, beside) + load(weave.from_above, column)
            store(weave.from_above, column, -(down + rising + shift(last_falling, falling)))
            last_beside, last_falling = beside, falling
            accelerate(m, at, force, cycle)


@inline
def _joint(weave: Weave, m: Motion, way: int, at: int, retardation: float) -> tuple[Vector, Vector, Real]:
    step = weave.pitch if way else 1
    x, v, rest = m.position, m.velocity, weave.rest[way]
    spans = load(x, at + step) - load(x, at), load(x, at + 2 * step) - load(x, at + step)
    rates = load(v, at + step) - load(v, at), load(v, at + 2 * step) - load(v, at + step)
    return joint(spans, rates, (load(rest, at), load(rest, at + step)), 0.0, load(weave.bend[way], at), retardation)


def bend(weave: Weave, m: Motion, retardation: float) -> None:
    last_third = last_passed = spread(vector(0.0, 0.0, 0.0))
    for at in range(0, m.slots, WIDTH):
        first, third, _ = _joint(weave, m, 0, at, retardation)
        passed = shift(last_third, third) - first - third  # what the slot to the right receives
        store(m.force, at, first + shift(last_passed, passed))
        last_third, last_passed = third, passed
    for at in range(0, m.slots - 2 * weave.pitch, WIDTH):
        first, third, _ = _joint(weave, m, 1, at, retardation)
        for row, force in enumerate((first, -(first + third), third)):
            store(m.force, at + row * weave.pitch, load(m.force, at + row * weave.pitch) + force)


def energy(weave: Weave, m: Motion, memory: Floats, cycle: Cycle) -> Real:
    stored = spread(0.0)
    for at in range(0, m.slots, WIDTH):
        weft, warp, cell = _cell(weave, m, memory, at, cycle)
        stored += weft[2] + warp[2] + cell[3] + _joint(weave, m, 0, at, 0.0)[2] + _joint(weave, m, 1, at, 0.0)[2]
    return total(stored)
