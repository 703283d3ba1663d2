"""Verlet motion: a step predicts positions, systems correct them, and velocity follows."""

import math
from typing import Any

from numpy.typing import NDArray

from ..checks import Floats, Ints
from .jit import inline, kernel
from .lane_types import WIDTH
from .lanes import bits, dot, first_lanes, is_finite, spread, where
from .memory import add, get, load, put, store, store_where
from .rows import Edges, Particles, Substep


@inline
def step_of(body: Any, substep: Substep) -> float:
    """How long a step the body takes in this substep: 0 if it waits for the last."""
    if not body.once_a_frame:
        return substep.dt
    return substep.frame_dt if substep.number == substep.total - 1 else 0.0


@kernel
def update_inverse_masses(p: Particles, count: int) -> None:
    for row in range(0, count, WIDTH):
        free = load(p.simulated, row) & ~load(p.pinned, row)
        store(p.inverse_mass, row, where(free, 1.0 / load(p.mass, row), 0.0))


@kernel
def begin_substep(p: Particles, bodies: NDArray[Any], substep: Substep) -> None:
    for body in bodies:
        if body.once_a_frame and substep.number > 0:
            continue
        dt = substep.frame_dt if body.once_a_frame else substep.dt
        for row in range(body.start, body.stop, WIDTH):
            own = first_lanes(body.stop - row)
            store_where(own, p.previous, row, load(p.position, row))
            store_where(own, p.travel, row, load(p.velocity, row) * dt)


@kernel
def integrate(p: Particles, bodies: NDArray[Any], gravity: Floats, substep: Substep) -> None:
    """Move each particle as if it were alone. `gravity` has shape (3, 1)."""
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
            acceleration = get(gravity, 0) + force * inverse_mass
            position = load(p.position, row) + (coast * retained + acceleration * (dt * dt))
            store_where(own & (inverse_mass > 0.0), p.position, row, position)
            store_where(own, p.travel, row, coast)


@kernel
def carry_pins(
    p: Particles, start: int, indices: Ints, targets: Floats, gravity: Floats, dt: float, steps_left: int
) -> None:
    """Take pinned particles one step along the straight line to their `targets` (k, 3)."""
    for pin, index in enumerate(indices):
        row = start + index
        for axis in range(3):
            to_go = targets[pin, axis] - p.previous[axis, row]
            p.position[axis, row] = targets[pin, axis] - to_go * (1.0 - 1.0 / steps_left)
        speeding_up = (get(p.position, row) - get(p.previous, row)) / dt - get(p.velocity, row)
        add(p.pull, row, (get(gravity, 0) * dt - speeding_up) * p.mass[row])


@kernel
def collect_pull(pull: Floats, start: int, indices: Ints, dt: float, forces: Floats) -> None:
    """Turn the frame's impulses into mean `forces` (k, 3), and clear them."""
    for pin, index in enumerate(indices):
        row = start + index
        for axis in range(3):
            forces[pin, axis] = pull[axis, row] / dt
        put(pull, row, 0.0)


@kernel
def end_substep(p: Particles, bodies: NDArray[Any], substep: Substep) -> None:
    """Add to the velocity whatever motion it did not foresee, so that a write to either is kept."""
    for body in bodies:
        dt = step_of(body, substep)
        if dt == 0.0:
            continue
        for row in range(body.start, body.stop, WIDTH):
            surprise = load(p.position, row) - load(p.previous, row) - load(p.travel, row)
            moving = first_lanes(body.stop - row) & load(p.simulated, row)
            store_where(moving, p.velocity, row, load(p.velocity, row) + surprise * (1.0 / dt))


@kernel
def first_lost_particle(p: Particles, count: int) -> int:
    """The row of the first simulated particle whose position is not finite, or -1."""
    for row in range(0, count, WIDTH):
        position = load(p.position, row)
        lost = bits(first_lanes(count - row) & load(p.simulated, row) & ~is_finite(dot(position, position)))
        for number in range(WIDTH if lost else 0):
            if lost >> number & 1:
                return row + number
    return -1


@kernel
def inputs_are_sound(p: Particles, particles: int, e: Edges, edges: int) -> bool:
    """Whether the masses, rest lengths and stiffness scales that users may write all make sense."""
    faults = 0
    for row in range(0, particles, WIDTH):
        mass = load(p.mass, row)
        faults |= bits(first_lanes(particles - row) & load(p.simulated, row) & ~((mass > 0.0) & is_finite(mass)))
    for row in range(0, edges, WIDTH):
        rest, scale = load(e.rest_length, row), load(e.stiffness_scale, row)
        sound = (rest >= 0.0) & (scale >= 0.0) & is_finite(rest + scale)
        faults |= bits(first_lanes(edges - row) & load(e.live, row) & ~sound)
    return faults == 0
