"""Imperfections, without which flat cloth would have no reason to buckle either way."""

import math
from typing import Any

from numpy.typing import NDArray

from ..kernels.jit import frame_kernel, inline
from ..kernels.memory import add, get, load
from ..kernels.rows import Edges, Particles
from ..kernels.simd import bits, cross, first_lanes, vector
from ..kernels.simd_types import WIDTH
from ..kernels.strain import store_lengths

COMPRESSED = 1 - 1e-4  # of the rest length; above rounding, and below any strain that matters
FLAW = 1e-9  # of an edge's length; enough for buckling to grow from, and too little to be seen


@frame_kernel
def add_imperfections(p: Particles, e: Edges, bodies: NDArray[Any]) -> None:
    """Turn each compressed edge by a hair, in each cloth that has cycles."""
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
