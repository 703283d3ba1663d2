"""Taking one cloth of `Fabric` through a substep, in explicit cycles short enough to follow its stress waves.

Forces come from positions, so there is no iteration that could stop short, and pins and contacts act
in every cycle. What the cloth reads as strain is what it is carrying.
"""

import math
from typing import Any, NamedTuple

from numba.extending import overload

from ..checks import Bools, Floats, Ints
from . import rope, shell, weave
from .contact import Shapes, friction_between, probe, response
from .elastic import Cycle, Motion
from .jit import OPTIONS, inline, kernel
from .lane_types import WIDTH
from .lanes import bits, length_and_inverse, maximum, minimum, norm, spread, total, vector, where
from .memory import add, get, load, put, store, store_where
from .rows import Particles, Substep

LOOKOUT = 8  # cycles between searches for the particles that are near a collider
_MODELS = {weave.Weave: weave, rope.Rope: rope, shell.Shell: shell}


class Workspace(NamedTuple):
    motion: Motion
    columns: int  # particles in a row, and the slots that the row takes. A mesh is one row.
    pitch: int
    external: Floats  # (3, slots) m/s², as the last substep found it
    trend: Floats  # (3, slots) m/s², its last change
    bending: Floats  # (3, slots) N, as this substep began
    pins: Ints  # (2, k) their indices, and their slots
    pull: Floats  # (3, k) N s
    near: Bools  # (colliders, slots / 8)
    impulse: Floats  # (3, colliders) N s
    margin: float  # m; a particle at rest this near a collider is watched


class Plan(NamedTuple):
    cycles: int
    stride: int  # cycles between evaluations of bending, which is slower than stretch; 0 for none
    retardation: float  # s: bending's viscosity over its stiffness
    cycle: Cycle


def _by_model(name: str) -> Any:
    """A function that, in compiled code, is the one of this name in its first argument's module."""

    def stand_in(*arguments: Any) -> Any:
        raise TypeError(f"{name} exists only in compiled code")

    @overload(stand_in, jit_options=OPTIONS, strict=False)
    def choose(*arguments: Any) -> Any:
        return getattr(_MODELS[arguments[0].instance_class], name)

    return stand_in


_advance, _bend, _energy = map(_by_model, ("advance", "bend", "energy"))


@kernel
def load_motion(w: Workspace, p: Particles, body: Any, substep: Substep, cycles: int) -> None:
    """Go back to the substep's start, and read from the free flight what acceleration is acting."""
    m, dt = w.motion, substep.dt
    retained = math.exp(-body.drag * dt)
    # A force held from the substep's start lags by half of it, and would feed any oscillation that it
    # drives. So a trend that two substeps agree on is extrapolated, which leaves a sudden force its exact
    # impulse. The third substep also makes up for the two that had no trend to go by.
    lead = (0.0, 0.0, 1.5, 0.5)[min(substep.number, 3)] * (1.0 - 1.0 / cycles)
    for row in range((body.stop - body.start) // w.columns):
        for column in range(0, w.columns, WIDTH):
            source, at = body.start + row * w.columns + column, row * w.pitch + column
            own, free = load(m.inverse_mass, at) > 0.0, load(m.free, at)
            moved = load(p.position, source) - load(p.previous, source)
            external = where(free, (moved - load(p.travel, source) * retained) * (1.0 / (dt * dt)), 0.0)
            store(m.position, at, where(own, load(p.previous, source), 0.0))
            store(m.velocity, at, where(free, load(p.velocity, source), where(own, moved * (1.0 / dt), 0.0)))
            store(m.steady, at, external)
            if substep.total > 2:
                new, old = external - load(w.external, at), load(w.trend, at)
                if lead:
                    trend = maximum(minimum(new, old), 0.0) + minimum(maximum(new, old), 0.0)
                    store(m.steady, at, external + trend * lead)
                store(w.trend, at, new)
                store(w.external, at, external)
    w.pull[:] = 0.0
    w.impulse[:] = 0.0


@kernel
def unload_motion(w: Workspace, p: Particles, body: Any) -> None:
    m = w.motion
    for row in range((body.stop - body.start) // w.columns):
        for column in range(0, w.columns, WIDTH):
            target, at = body.start + row * w.columns + column, row * w.pitch + column
            free = load(m.free, at)
            store_where(free, p.position, target, load(m.position, at))
            store_where(free, p.velocity, target, load(m.velocity, at))
            store_where(free, p.travel, target, load(m.position, at) - load(p.previous, target))
    for pin, index in enumerate(w.pins[0]):
        add(p.pull, body.start + index, get(w.pull, pin))


@inline
def _hold_bending(w: Workspace) -> None:
    m = w.motion
    for at in range(0, m.slots, WIDTH):
        store(w.bending, at, load(m.force, at))
        store(m.steady, at, load(m.steady, at) + load(m.force, at) * load(m.inverse_mass, at))
        store(m.force, at, 0.0)


@inline
def _kick_bending(w: Workspace, duration: float, held: float) -> None:
    m = w.motion
    for at in range(0, m.slots, WIDTH):
        impulse = (load(m.force, at) - load(w.bending, at) * held) * duration
        store(m.velocity, at, load(m.velocity, at) + impulse * load(m.inverse_mass, at))
        store(m.force, at, 0.0)


@inline
def _look_out(w: Workspace, shapes: Shapes, progress: float, body: Any, horizon: float, frame_dt: float) -> None:
    m = w.motion
    for k in range(len(shapes.is_plane)):
        for at in range(0, m.slots, WIDTH):
            distance, _, travel = probe(shapes, k, progress, load(m.position, at))
            speed = norm(load(m.velocity, at) - travel * (1.0 / frame_dt))
            close = distance < speed * (2.0 * horizon) + (w.margin + body.radius)
            w.near[k, at // WIDTH] = bits(load(m.free, at) & close) != 0


@inline
def _touch(w: Workspace, shapes: Shapes, progress: float, body: Any, dt: float, frame_dt: float) -> None:
    m = w.motion
    for k in range(len(shapes.is_plane)):
        friction, given = friction_between(body, shapes.friction[k]), spread(vector(0.0, 0.0, 0.0))
        for at in range(0, m.slots, WIDTH):
            if w.near[k, at // WIDTH]:
                distance, normal, travel = probe(shapes, k, progress, load(m.position, at))
                inside = load(m.free, at) & (distance < body.radius)
                if bits(inside):
                    motion = load(m.velocity, at) * dt - travel * (dt / frame_dt)
                    push, lift = response(where(inside, body.radius - distance, 0.0), normal, motion, friction)
                    store(m.position, at, load(m.position, at) + push + lift)
                    store(m.velocity, at, load(m.velocity, at) + push * (1.0 / dt))
                    given += push * where(inside, -1.0 / (dt * load(m.inverse_mass, at)), 0.0)
        add(w.impulse, k, total(given))


@inline
def _follow_pins(w: Workspace, p: Particles, start: int, to_go: float, dt: float) -> None:
    """Put pinned particles back on their path. The momentum that this takes is the cloth's pull."""
    m = w.motion
    for pin in range(w.pins.shape[1]):
        row, at = start + w.pins[0, pin], w.pins[1, pin]
        path = get(p.position, row) - get(p.previous, row)
        add(w.pull, pin, (get(m.velocity, at) - path * (1.0 / dt)) * p.mass[row])
        put(m.velocity, at, path * (1.0 / dt))
        put(m.position, at, get(p.position, row) - path * to_go)


@kernel
def run_cycles(
    model: Any, memory: Floats, w: Workspace, p: Particles, body: Any, shapes: Shapes, substep: Substep, plan: Plan
) -> None:
    m, dt = w.motion, plan.cycle.dt
    # Bending as the substep begins is held, so a cloth at rest feels nothing. Only its change comes in
    # kicks; holding that too would be unstable, since tension makes some ripples faster than the stride.
    held = plan.stride > 1 and plan.cycles > 1
    if held:
        _bend(model, m, 0.0)
        _hold_bending(w)
    for number in range(plan.cycles):
        if plan.stride and number % plan.stride == 0:
            _bend(model, m, plan.retardation)
            _kick_bending(w, dt * min(plan.stride, plan.cycles - number), 1.0 if held else 0.0)
        _advance(model, m, memory, plan.cycle)
        done = (number + 1) / plan.cycles
        progress = (substep.number + done) / substep.total
        if number % LOOKOUT == 0:
            _look_out(w, shapes, progress, body, LOOKOUT * dt, substep.frame_dt)
        _touch(w, shapes, progress, body, dt, substep.frame_dt)
        _follow_pins(w, p, body.start, 1.0 - done, substep.dt)


@kernel
def elastic_energy(model: Any, memory: Floats, w: Workspace, p: Particles, body: Any) -> float:
    m = w.motion
    for row in range((body.stop - body.start) // w.columns):
        for column in range(0, w.columns, WIDTH):
            at = row * w.pitch + column
            position = load(p.position, body.start + row * w.columns + column)
            store(m.position, at, where(load(m.inverse_mass, at) > 0.0, position, 0.0))
    return float(_energy(model, m, memory, Cycle(0.0, 1.0, 0.0, 0.0)))


@kernel
def worst_false_strain(m: Motion, slots: Ints, rest: Floats, share: Floats) -> float:
    """Of edges between `slots` (2, k), each of which owes a `share` of its strain to having been softened."""
    worst = 0.0
    for edge in range(len(rest)):
        length = length_and_inverse(get(m.position, slots[1, edge]) - get(m.position, slots[0, edge]))[0]
        worst = maximum(worst, (length / rest[edge] - 1.0) * share[edge])
    return worst
