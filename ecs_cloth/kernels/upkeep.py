"""Small jobs around the solvers."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..checks import Bools, Floats
from .crates import Crate
from .jit import frame_kernel, inline
from .lane_types import WIDTH
from .lanes import bits, cross, first_lanes, vector
from .memory import add, get, load
from .rows import Edges, Particles
from .strain import store_lengths

COMPRESSED = 1 - 1e-4  # of the rest length
FLAW = 1e-9  # of an edge's length


class Inputs(NamedTuple):
    """The columns that a cloth's stiffness and step were worked out from."""

    mass: Floats
    pinned: Bools
    rest_length: Floats
    stiffness_scale: Floats
    live: Bools


class Watch(NamedTuple):
    seen: Inputs
    body: int


@inline
def _catch_up(seen: Any, column: Any, start: int) -> bool:
    now, differences = column[start : start + len(seen)], 0
    for index in range(len(seen)):
        differences += seen[index] != now[index]
    for index in range(len(seen) if differences else 0):
        seen[index] = now[index]
    return differences > 0


@frame_kernel
def next_changed(watches: Crate[Watch], first: int, p: Particles, e: Edges, bodies: NDArray[Any]) -> int:
    """From `first` on, the next cloth whose inputs were out of date, or -1. They are brought up to date."""
    for index in range(first, len(watches)):
        seen, body = watches[index].seen, bodies[watches[index].body]
        if (
            _catch_up(seen.mass, p.mass, body.start)
            | _catch_up(seen.pinned, p.pinned, body.start)
            | _catch_up(seen.rest_length, e.rest_length, body.edge_start)
            | _catch_up(seen.stiffness_scale, e.stiffness_scale, body.edge_start)
            | _catch_up(seen.live, e.live, body.edge_start)
        ):
            return index
    return -1


@frame_kernel
def add_flaws(p: Particles, e: Edges, bodies: NDArray[Any]) -> None:
    """Turn each compressed edge of `Fabric` by a hair: flat cloth would have no reason to buckle either way."""
    for body in bodies:
        if body.once_a_frame:
            continue
        store_lengths(p, e, body.edge_start, body.edge_stop)
        for start in range(body.edge_start, body.edge_stop, WIDTH):
            live = first_lanes(body.edge_stop - start) & load(e.live, start)
            compressed = bits(live & (load(e.length, start) < load(e.rest_length, start) * COMPRESSED))
            for number in range(WIDTH if compressed else 0):
                row = start + number
                if compressed >> number & 1 and not (p.pinned[e.i[row]] or p.pinned[e.j[row]]):
                    edge = row - body.edge_start
                    axis = vector(_scatter(edge, 0.8191725), _scatter(edge, 0.6710436), _scatter(edge, 0.5497005))
                    nudge = cross(axis, get(p.position, e.j[row]) - get(p.position, e.i[row])) * FLAW
                    add(p.position, e.i[row], nudge)
                    add(p.position, e.j[row], -nudge)


@inline
def _scatter(index: int, step: float) -> float:
    """From -0.5 to 0.5, with no pattern along a yarn."""
    value = index * step
    return value - math.floor(value) - 0.5
