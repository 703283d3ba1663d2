"""Verlet motion: a step predicts positions, systems correct them, and velocity follows."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..checks import FARTHEST, Bools, Floats, Ints
from .crates import Crate
from .jit import frame_kernel, inline, kernel
from .lane_types import WIDTH
from .lanes import Mask, bits, dot, first_lanes, is_finite, spread, vector, where
from .memory import add, get, load, put, store, store_where
from .rows import Edges, Particles, Substep


@inline
def step_of(body: Any, substep: Substep) -> float:
    """How long a step the body takes in this substep: 0 if it waits for the last."""
    if not body.once_a_frame:
        return substep.dt
    return substep.frame_dt if substep.number == substep.total - 1 else 0.0


@frame_kernel
def update_inverse_masses(p: Particles, count: int) -> None:
    for row in range(0, count, WIDTH):
        free = load(p.simulated, row) & ~load(p.pinned, row)
        store(p.inverse_mass, row, where(free, 1.0 / load(p.mass, row), 0.0))


@frame_kernel
def begin_substep(p: Particles, bodies: NDArray[Any], substep: Substep) -> None:
    for body in bodies:
        if body.once_a_frame and substep.number > 0:
            continue
        dt = substep.frame_dt if body.once_a_frame else substep.dt
        for row in range(body.start, body.stop, WIDTH):
            own = first_lanes(body.stop - row)
            store_where(own, p.previous, row, load(p.position, row))
            store_where(own, p.travel, row, load(p.velocity, row) * dt)


@frame_kernel
def integrate(p: Particles, bodies: NDArray[Any], gravity: Floats, substep: Substep) -> None:
    """Move each particle as if it were alone."""
    for body in bodies:
        dt = step_of(body, substep)
        retained = body.retained * math.exp(-body.drag * dt)
        for row in range(body.start, body.stop, WIDTH):
            own = first_lanes(body.stop - row)
            inverse_mass, force = load(p.inverse_mass, row), load(p.force, row)
            if body.once_a_frame and substep.total > 1:  # the mean force of the substeps, summed in `pull`
                impulse = load(p.pull, row) + force * substep.dt
                store_where(own, p.pull, row, where((inverse_mass > 0.0) & (spread(dt) > 0.0), 0.0, impulse))
                if dt == 0.0:
                    continue
                force = impulse * (1.0 / dt)
            elif bits(own & load(p.pinned, row)):
                store_where(own & load(p.pinned, row), p.pull, row, load(p.pull, row) + force * dt)
            coast = load(p.velocity, row) * dt
            acceleration = vector(gravity[0], gravity[1], gravity[2]) + force * inverse_mass
            position = load(p.position, row) + (coast * retained + acceleration * (dt * dt))
            store_where(own & (inverse_mass > 0.0), p.position, row, position)
            store_where(own, p.travel, row, coast)


class Hold(NamedTuple):
    """Particles of one cloth that go where they are told."""

    body: int
    indices: Ints  # (k,)
    targets: Floats  # (k, 3) m
    forces: Floats  # (k, 3) N
    is_pin: bool  # and not a grip


@frame_kernel
def carry_pins(holds: Crate[Hold], p: Particles, bodies: NDArray[Any], gravity: Floats, substep: Substep) -> None:
    """Take held particles one step along the straight line to their targets."""
    for number in range(len(holds)):
        hold = holds[number]
        dt = step_of(bodies[hold.body], substep)
        for pin in range(len(hold.indices) if dt else 0):
            row = bodies[hold.body].start + hold.indices[pin]
            for axis in range(3):
                to_go = hold.targets[pin, axis] - p.previous[axis, row]
                p.position[axis, row] = hold.targets[pin, axis] - to_go * (1.0 - 1.0 / (substep.total - substep.number))
            speeding_up = (get(p.position, row) - get(p.previous, row)) / dt - get(p.velocity, row)
            add(p.pull, row, (vector(gravity[0], gravity[1], gravity[2]) * dt - speeding_up) * p.mass[row])


@frame_kernel
def collect_pull(holds: Crate[Hold], p: Particles, bodies: NDArray[Any], dt: float) -> None:
    """Turn the frame's impulses into mean forces, and clear them."""
    for number in range(len(holds)):
        hold = holds[number]
        for pin, index in enumerate(hold.indices):
            row = bodies[hold.body].start + index
            for axis in range(3):
                hold.forces[pin, axis] = p.pull[axis, row] / dt
            put(p.pull, row, 0.0)


@frame_kernel
def targets_are_tame(holds: Crate[Hold]) -> bool:
    tame = True
    for number in range(len(holds)):
        for value in holds[number].targets.flat:
            tame &= bool(abs(value) < FARTHEST)
    return tame


@kernel
def farthest_targets(holds: Crate[Hold], p: Particles, bodies: NDArray[Any], out: Floats) -> None:
    """Raise each body's entry of `out` to the longest way, along an axis, that a held particle has to go."""
    for number in range(len(holds)):
        hold = holds[number]
        for pin, index in enumerate(hold.indices):
            for axis in range(3):
                way = abs(hold.targets[pin, axis] - p.position[axis, bodies[hold.body].start + index])
                out[hold.body] = max(out[hold.body], way)


@frame_kernel
def end_substep(p: Particles, bodies: NDArray[Any], substep: Substep) -> None:
    """Add to the velocity whatever motion it did not foresee, so that a write to either is kept. Clear the forces."""
    for body in bodies:
        dt = step_of(body, substep)
        for row in range(body.start, body.stop, WIDTH):
            force = load(p.force, row)
            if bits(~(dot(force, force) == 0.0)):
                store(p.force, row, 0.0)
            if dt == 0.0:
                continue
            surprise = load(p.position, row) - load(p.previous, row) - load(p.travel, row)
            moving = first_lanes(body.stop - row) & load(p.simulated, row)
            store_where(moving, p.velocity, row, load(p.velocity, row) + surprise * (1.0 / dt))


@inline
def _first_wild(values: Floats, row: int, wanted: Mask) -> int:
    value = load(values, row)
    wild = bits(wanted & ~(dot(value, value) < FARTHEST**2))
    for number in range(WIDTH if wild else 0):
        if wild >> number & 1:
            return row + number
    return -1


@frame_kernel
def first_wild_particle(values: Floats, simulated: Bools, count: int) -> int:
    """The first simulated row of `values` (3, n) that is not finite, or is enormous; or -1."""
    for row in range(0, count, WIDTH):
        found = _first_wild(values, row, first_lanes(count - row) & load(simulated, row))
        if found >= 0:
            return found
    return -1


@frame_kernel
def first_wild_row(values: Floats, count: int) -> int:
    for row in range(0, count, WIDTH):
        found = _first_wild(values, row, first_lanes(count - row))
        if found >= 0:
            return found
    return -1


@frame_kernel
def inputs_are_sound(p: Particles, e: Edges, start: int, particles: int, edge_start: int, edges: int) -> bool:
    """Whether the masses, rest lengths and stiffness scales that users may write all make sense."""
    faults = 0
    for row in range(start, particles, WIDTH):
        mass = load(p.mass, row)
        faults |= bits(first_lanes(particles - row) & load(p.simulated, row) & ~((mass > 0.0) & is_finite(mass)))
    for row in range(edge_start, edges, WIDTH):
        rest, scale = load(e.rest_length, row), load(e.stiffness_scale, row)
        sound = (rest >= 0.0) & (scale >= 0.0) & is_finite(rest + scale)
        faults |= bits(first_lanes(edges - row) & load(e.live, row) & ~sound)
    return faults == 0
