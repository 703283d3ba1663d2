"""Edge lengths, and what tearing and measuring make of them."""

import math
from typing import Any

from numpy.typing import NDArray

from ..checks import Bools, Floats
from .jit import inline, kernel
from .lane_types import WIDTH
from .lanes import Mask, Real, bits, dot, first_lanes, is_finite, largest, maximum, norm, spread, total, where
from .memory import gather, load, store
from .rows import Edges, Particles

NO_STRAIN = -1.0  # reported where there is no edge to measure; no edge can read less
SUMMARY = ("peak_strain", "mean_strain", "live_edges", "broken_total", "kinetic_energy")


@kernel
def measure_lengths(position: Floats, e: Edges, start: int, stop: int) -> None:
    for row in range(start, stop, WIDTH):
        store(e.length, row, norm(gather(position, e.j, row) - gather(position, e.i, row)))


@inline
def _strain(e: Edges, row: int) -> tuple[Real, Mask]:
    """Eight edges' strains, and which of them mean something."""
    length, rest = load(e.length, row), load(e.rest_length, row)
    return (length - rest) / rest, (rest > 0.0) & is_finite(length)


@kernel
def peak_strain(e: Edges, start: int, stop: int, covered: Bools) -> float:
    """The peak strain of the live edges among the `covered` ones."""
    peak = spread(NO_STRAIN)
    for row in range(start, stop, WIDTH):
        strain, defined = _strain(e, row)
        counted = first_lanes(stop - row) & load(e.live, row) & load(covered, row) & defined
        peak = maximum(peak, where(counted, strain, NO_STRAIN))
    return float(largest(peak))


@kernel
def summarise(p: Particles, e: Edges, bodies: NDArray[Any], out: Floats, weights: Floats) -> None:
    """Start each body's row of `out` with `SUMMARY`. `weights` gets the number of edges in each mean."""
    for index, body in enumerate(bodies):
        peak, strain_sum, live_count, strained_count = (spread(NO_STRAIN), spread(0.0), spread(0.0), spread(0.0))
        lost = 0
        for row in range(body.edge_start, body.edge_stop, WIDTH):
            live = first_lanes(body.edge_stop - row) & load(e.live, row)
            strain, defined = _strain(e, row)
            peak = maximum(peak, where(live & defined, strain, NO_STRAIN))
            strain_sum += where(live & defined, strain, 0.0)
            strained_count += where(live & defined, 1.0, 0.0)
            live_count += where(live, 1.0, 0.0)
            lost |= bits(live & ~is_finite(load(e.length, row)))
        energy = spread(0.0)
        for row in range(body.start, body.stop, WIDTH):
            velocity = load(p.velocity, row)
            counted = first_lanes(body.stop - row) & load(p.simulated, row)
            energy += where(counted, 0.5 * load(p.mass, row) * dot(velocity, velocity), 0.0)
        out[index, 0] = math.nan if lost else largest(peak)
        out[index, 1] = math.nan if lost else total(strain_sum) / total(strained_count)
        out[index, 2] = total(live_count)
        out[index, 3] = body.edge_stop - body.edge_start - total(live_count)
        out[index, 4] = total(energy)
        weights[index] = total(strained_count)


@kernel
def add_up(table: Floats, weights: Floats) -> None:
    """Start the last row of `table` with the `SUMMARY` of the rows above it."""
    whole = table[-1]
    whole[0], whole[1:5] = NO_STRAIN, 0.0
    for index in range(len(weights)):
        row = table[index]
        whole[0] = row[0] if math.isnan(row[0]) else maximum(whole[0], row[0])
        whole[1] += row[1] * weights[index] if weights[index] else 0.0
        for column in range(2, 5):
            whole[column] += row[column]
    whole[1] /= weights.sum()
