"""One cloth of `Fabric` while it is being solved, and what acts on its particles between cycles."""

import math
from typing import Any, NamedTuple

from ..checks import Bools, Floats, Ints
from . import relay
from .contact import Shapes, friction_between, probe, response
from .elastic import QUIETING, Cycle, Motion
from .jit import inline
from .lane_types import WIDTH
from .lanes import Vector, bits, maximum, minimum, norm, spread, total, vector, where
from .memory import add, get, load, store, store_where
from .rows import Particles, Substep

LOOKOUT = 8  # cycles between searches for the particles that are near a collider


class Workspace(NamedTuple):
    motion: Motion
    rows: int  # a mesh is one row
    columns: int  # particles in a row, and the slots that the row takes
    pitch: int
    external: Floats  # (3, slots) m/s², as the last substep found it
    trend: Floats  # (3, slots) m/s², its last change
    bending: Floats  # (3, slots) N, as this substep began
    pins: Ints  # (2, k): for each eight slots that hold a pin, the first particle and the first slot
    pins_by_row: Ints  # (rows + 1,) where each row's start among those
    pull: Floats  # (3, 8 k) N s
    near: Bools  # (colliders, slots / 8)
    impulse: Floats  # (3, rows x colliders) N s
    margin: float  # m; a particle at rest this near a collider is watched


class Plan(NamedTuple):
    cycles: int
    stride: int  # cycles between evaluations of bending, which is slower than stretch
    bends: bool
    # Bending as the substep begins is held, so a cloth at rest feels nothing. Only its change comes in
    # kicks; holding that too would be unstable, since tension makes some ripples faster than the stride.
    held: bool
    retardation: float  # s: bending's viscosity over its stiffness
    cycle: Cycle


class Outside(NamedTuple):
    """What a cloth's cycles need to know of the world."""

    p: Particles
    body: Any
    shapes: Shapes
    substep: Substep


@inline
def load_motion(w: Workspace, p: Particles, body: Any, substep: Substep, plan: Plan) -> None:
    """Go back to the substep's start, and read from the free flight what acceleration is acting."""
    m, dt, cycle = w.motion, substep.dt, plan.cycle.dt
    retained = math.exp(-body.drag * dt)
    # A force held from the substep's start lags by half of it, and would feed any oscillation that it
    # drives. So a trend that two substeps agree on is extrapolated, which leaves a sudden force its exact
    # impulse. The third substep also makes up for the two that had no trend to go by.
    lead = (0.0, 0.0, 1.5, 0.5)[min(substep.number, 3)] * (1.0 - 1.0 / plan.cycles)
    for row in range(w.rows):
        for column in range(0, w.columns, WIDTH):
            source, at = body.start + row * w.columns + column, row * w.pitch + column
            own, free = load(m.inverse_mass, at) > 0.0, load(m.free, at)
            moved = load(p.position, source) - load(p.previous, source)
            external = where(free, (moved - load(p.travel, source) * retained) * (1.0 / (dt * dt)), 0.0)
            velocity = where(free, load(p.velocity, source), where(own, moved * (1.0 / dt), 0.0))
            store(m.position, at, where(own, load(p.previous, source) + velocity * (QUIETING * cycle), 0.0))
            store(m.velocity, at, velocity)
            store(m.steady, at, external * cycle)
            if substep.total > 2 and plan.cycles > 1:
                new, old = external - load(w.external, at), load(w.trend, at)
                if lead:
                    trend = maximum(minimum(new, old), 0.0) + minimum(maximum(new, old), 0.0)
                    store(m.steady, at, (external + trend * lead) * cycle)
                store(w.trend, at, new)
                store(w.external, at, external)
    for group in range(w.pins.shape[1]):
        store(w.pull, group * WIDTH, 0.0)
    w.impulse[:] = 0.0


@inline
def unload_motion(w: Workspace, p: Particles, body: Any, shapes: Shapes, dt: float) -> None:
    m = w.motion
    for row in range(w.rows):
        for column in range(0, w.columns, WIDTH):
            target, at = body.start + row * w.columns + column, row * w.pitch + column
            free, position = load(m.free, at), true_position(m, at, dt)
            store_where(free, p.position, target, position)
            store_where(free, p.velocity, target, load(m.velocity, at))
            store_where(free, p.travel, target, position - load(p.previous, target))
        for k in range(len(shapes.is_plane)):
            add(shapes.impulse, k, get(w.impulse, row * len(shapes.is_plane) + k))
    for group in range(w.pins.shape[1]):
        target = body.start + w.pins[0, group]
        store(p.pull, target, load(p.pull, target) + load(w.pull, group * WIDTH))


@inline
def true_position(m: Motion, at: int, dt: float) -> Vector:
    return load(m.position, at) - load(m.velocity, at) * (QUIETING * dt)


@inline
def feel_bending(w: Workspace, plan: Plan, at: int, force: Vector, cycles: int) -> None:
    """Give eight slots its kick for so many cycles or, with none, hold it."""
    m, dt = w.motion, plan.cycle.dt
    if cycles == 0:
        store(w.bending, at, force)
        store(m.steady, at, load(m.steady, at) + force * (load(m.inverse_mass, at) * dt))
    else:
        change = (force - load(w.bending, at) if plan.held else force) * (load(m.inverse_mass, at) * (dt * cycles))
        store(m.velocity, at, load(m.velocity, at) + change)
        store(m.position, at, load(m.position, at) + change * (QUIETING * dt))


@inline
def constrain(w: Workspace, outside: Outside, plan: Plan, number: int, row: int) -> None:
    """Apply colliders and pins to a row that has just taken cycle `number`."""
    if len(outside.shapes.is_plane):
        progress = (outside.substep.number + (number + 1) / plan.cycles) / outside.substep.total
        if number % LOOKOUT == 0:
            _look_out(w, outside, row, progress, LOOKOUT * plan.cycle.dt)
        _touch(w, outside, row, progress, plan.cycle.dt)
    for group in range(w.pins_by_row[row], w.pins_by_row[row + 1]):
        _follow_pins(w, outside, group, 1.0 - (number + 1) / plan.cycles, plan.cycle.dt)


def in_turn(advance: Any, bend: Any) -> Any:
    """The `run` of a cloth that is one row, from its functions for one cycle and for its bending force."""

    def run(model: Any, memory: Floats, w: Workspace, outside: Outside, plan: Plan, board: Ints, runner: int) -> None:
        m = w.motion
        for number in range(-plan.stride if plan.held else 0, plan.cycles):
            if relay.is_abandoned(board):
                return
            if plan.bends and number % plan.stride == 0:
                bend(model, m, plan.retardation if number >= 0 else 0.0)
                for at in range(0, m.slots, WIDTH):
                    feel_bending(w, plan, at, load(m.force, at), min(plan.stride, plan.cycles - number) * (number >= 0))
                    store(m.force, at, 0.0)
            if number >= 0:
                advance(model, m, memory, plan.cycle)
                constrain(w, outside, plan, number, 0)

    return run


@inline
def _look_out(w: Workspace, outside: Outside, row: int, progress: float, horizon: float) -> None:
    m = w.motion
    for k in range(len(outside.shapes.is_plane)):
        for at in range(row * w.pitch, (row + 1) * w.pitch, WIDTH):
            distance, _, travel = probe(outside.shapes, k, progress, load(m.position, at))
            speed = norm(load(m.velocity, at) - travel * (1.0 / outside.substep.frame_dt))
            close = distance < speed * (2.0 * horizon) + (w.margin + outside.body.radius)
            w.near[k, at // WIDTH] = bits(load(m.free, at) & close) != 0


@inline
def _touch(w: Workspace, outside: Outside, row: int, progress: float, dt: float) -> None:
    m, shapes, body = w.motion, outside.shapes, outside.body
    for k in range(len(shapes.is_plane)):
        given, touched = spread(vector(0.0, 0.0, 0.0)), False
        for at in range(row * w.pitch, (row + 1) * w.pitch, WIDTH):
            if w.near[k, at // WIDTH]:
                distance, normal, travel = probe(shapes, k, progress, true_position(m, at, dt))
                inside = load(m.free, at) & (distance < body.radius)
                if bits(inside):
                    motion = load(m.velocity, at) * dt - travel * (dt / outside.substep.frame_dt)
                    depth, friction = (
                        where(inside, body.radius - distance, 0.0),
                        friction_between(body, shapes.friction[k]),
                    )
                    push, lift = response(depth, normal, motion, friction)
                    store(m.position, at, load(m.position, at) + (push * (1.0 + QUIETING) + lift))
                    store(m.velocity, at, load(m.velocity, at) + push * (1.0 / dt))
                    given += push * where(inside, -1.0 / (dt * load(m.inverse_mass, at)), 0.0)
                    touched = True
        if touched:
            add(w.impulse, row * len(shapes.is_plane) + k, total(given))


@inline
def _follow_pins(w: Workspace, outside: Outside, group: int, to_go: float, dt: float) -> None:
    """Put pinned particles back on their path. The momentum that this takes is the cloth's pull."""
    m, p, source, at = w.motion, outside.p, outside.body.start + w.pins[0, group], w.pins[1, group]
    pinned = (load(m.inverse_mass, at) > 0.0) & ~load(m.free, at)
    path = load(p.position, source) - load(p.previous, source)
    velocity = path * (1.0 / outside.substep.dt)
    pull = where(pinned, (load(m.velocity, at) - velocity) * load(p.mass, source), 0.0)
    store(w.pull, group * WIDTH, load(w.pull, group * WIDTH) + pull)
    store(m.velocity, at, where(pinned, velocity, load(m.velocity, at)))
    position = load(p.position, source) - path * to_go + velocity * (QUIETING * dt)
    store(m.position, at, where(pinned, position, load(m.position, at)))
