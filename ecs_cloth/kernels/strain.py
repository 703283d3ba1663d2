"""Edge lengths, and what tearing and measuring make of them."""

import math
from typing import Any, NamedTuple

from numpy.typing import NDArray

from ..checks import Bools, Floats, Ints
from .arguments import ArgumentList
from .jit import frame_kernel, inline, kernel
from .memory import as_vector, gather, load, store
from .motion import Hold
from .rows import Edges, Particles
from .simd import Mask, Real, bits, dot, first_lanes, is_finite, largest, maximum, norm, spread, total, vector, where
from .simd_types import WIDTH

NO_STRAIN = -1.0  # reported where there is no edge to measure; no edge can read less
_ALMOST_ONE = math.nextafter(1.0, 0.0)
_SUMMARY = ("peak_strain", "mean_strain", "live_edges", "broken_total", "kinetic_energy")
COLUMNS = (*_SUMMARY, "peak_strain_before_tear", "threshold", "pin_force", "elastic_energy")
# The first are in every run folder, and their names are reserved.
MEASURED = (*COLUMNS, "tear_energy", "tear_length", "extra_strain", "potential_energy")
PEAK = 0
BEFORE_TEAR, THRESHOLD, PIN_FORCE, ENERGY = range(len(_SUMMARY), len(COLUMNS))
TEAR_ENERGY, TEAR_LENGTH, EXTRA_STRAIN, POTENTIAL = range(len(COLUMNS), len(MEASURED))


@inline
def store_lengths(p: Particles, e: Edges, start: int, stop: int) -> None:
    for row in range(start, stop, WIDTH):
        store(e.length, row, norm(gather(p.position, e.j, row) - gather(p.position, e.i, row)))


@frame_kernel
def measure_lengths(p: Particles, e: Edges, start: int, stop: int) -> None:
    store_lengths(p, e, start, stop)


@kernel
def strains_of(e: Edges, start: int, ids: Ints, out: Floats) -> None:
    """Of the rows `start + ids`. NaN where an edge has no rest length."""
    for index in range(len(ids)):
        length, rest = e.length[start + ids[index]], e.rest_length[start + ids[index]]
        out[index] = (length - rest) / rest if rest > 0.0 else math.nan


@inline
def _strain(e: Edges, row: int) -> tuple[Real, Mask]:
    """Eight edges' strains, and which of them mean something."""
    length, rest = load(e.length, row), load(e.rest_length, row)
    return (length - rest) / rest, (rest > 0.0) & is_finite(length)


@kernel
def peak_strain(e: Edges, start: int, stop: int, covered: Bools) -> float:
    """The peak strain of the undamaged edges among the `covered` ones."""
    peak = spread(NO_STRAIN)
    for row in range(start, stop, WIDTH):
        strain, defined = _strain(e, row)
        counted = first_lanes(stop - row) & (load(e.damage, row) == 0.0) & load(covered, row) & defined
        peak = maximum(peak, where(counted, strain, NO_STRAIN))
    return float(largest(peak))


@kernel
def peak_in_cycles(e: Edges, start: int, stop: int, covered: Bools) -> float:
    """The highest strain that a `covered` edge had in this frame's cycles, while undamaged."""
    peak = spread(NO_STRAIN)
    for row in range(start, stop, WIDTH):
        peak = maximum(peak, where(first_lanes(stop - row) & load(covered, row), load(e.peak, row), NO_STRAIN))
    return float(largest(peak))


@inline
def _any_live_above(e: Edges, start: int, stop: int, damage: float) -> bool:
    found = 0
    for row in range(start, stop, WIDTH):
        found |= bits(first_lanes(stop - row) & load(e.live, row) & (load(e.damage, row) > damage))
    return found != 0


class Scan(NamedTuple):
    automatic: bool
    continuous: bool
    start: int  # edge rows
    stop: int
    threshold: float  # -inf if it takes more than a number to say which edges go
    result: Floats  # (2,) the peak strain, and the edges broken


@frame_kernel
def next_to_tear(scans: ArgumentList[Scan], first: int, e: Edges, count: int) -> int:
    """From `first` on, the next scan that may break an edge; those before it are done.

    Past the last it is their number if any of the `count` edges has failed and is still live, and otherwise -1.
    """
    for index in range(first, len(scans)):
        scan = scans[index]
        if scan.automatic:
            peak = peak_strain(e, scan.start, scan.stop, e.live) if scan.threshold >= 0.0 else 0.0
            if peak > scan.threshold or _any_live_above(e, scan.start, scan.stop, 0.0):
                return index
            if scan.continuous:
                peak = max(peak, peak_in_cycles(e, scan.start, scan.stop, e.live))
            scan.result[0], scan.result[1] = peak, 0.0
    return len(scans) if _any_live_above(e, 0, count, _ALMOST_ONE) else -1


@frame_kernel
def summarise(
    p: Particles, e: Edges, bodies: NDArray[Any], gravity: Floats, work: Floats, tearing: Floats, out: Floats
) -> None:
    """Fill in `MEASURED` in a row for each body, and in a last for all. Pins and retired edges are left to be added.

    `tearing` (3, bodies) has the lowest threshold, the tear's length, and 1 if it is judged only once a frame.
    """
    whole, weights, known = out[-1], 0.0, False
    whole[0], whole[1:5], whole[PIN_FORCE], energies = NO_STRAIN, 0.0, 0.0, 0.0
    whole[BEFORE_TEAR], whole[TEAR_ENERGY], whole[TEAR_LENGTH], whole[POTENTIAL] = NO_STRAIN, 0.0, 0.0, 0.0
    for index, body in enumerate(bodies):
        peak, strain_sum, live_count, strained_count = (spread(NO_STRAIN), spread(0.0), spread(0.0), spread(0.0))
        lost, in_cycles, spent = 0, spread(NO_STRAIN), spread(0.0)
        for row in range(body.edge_start, body.edge_stop, WIDTH):
            live = first_lanes(body.edge_stop - row) & load(e.live, row)
            strain, defined = _strain(e, row)
            peak = maximum(peak, where(live & defined & (load(e.damage, row) == 0.0), strain, NO_STRAIN))
            in_cycles = maximum(in_cycles, where(first_lanes(body.edge_stop - row), load(e.peak, row), NO_STRAIN))
            spent += where(first_lanes(body.edge_stop - row), load(work, row), 0.0)
            strain_sum += where(live & defined, strain, 0.0)
            strained_count += where(live & defined, 1.0, 0.0)
            live_count += where(live, 1.0, 0.0)
            lost |= bits(live & ~is_finite(load(e.length, row)))
        energy = fallen = spread(0.0)
        for row in range(body.start, body.stop, WIDTH):
            velocity = load(p.velocity, row)
            counted = first_lanes(body.stop - row) & load(p.simulated, row)
            energy += where(counted, 0.5 * load(p.mass, row) * dot(velocity, velocity), 0.0)
            fallen += where(counted, load(p.mass, row) * dot(load(p.position, row), as_vector(gravity)), 0.0)
        out[index, 0] = math.nan if lost else largest(peak)
        out[index, 1] = math.nan if lost else total(strain_sum) / total(strained_count)
        out[index, 2] = total(live_count)
        out[index, 3] = body.edge_stop - body.edge_start - total(live_count)
        out[index, 4], out[index, POTENTIAL] = total(energy), 0.0 - total(fallen)
        out[index, BEFORE_TEAR], out[index, THRESHOLD], out[index, PIN_FORCE] = out[index, 0], tearing[0, index], 0.0
        out[index, TEAR_ENERGY], out[index, TEAR_LENGTH] = total(spent), tearing[1, index]
        if not tearing[2, index]:
            out[index, BEFORE_TEAR] = maximum(out[index, 0], largest(in_cycles))

        own, weight = out[index], total(strained_count)
        whole[0] = own[0] if math.isnan(own[0]) else maximum(whole[0], own[0])
        whole[1] += own[1] * weight if weight else 0.0
        whole[BEFORE_TEAR] = maximum(whole[BEFORE_TEAR], own[BEFORE_TEAR])
        for column in (2, 3, 4, TEAR_ENERGY, TEAR_LENGTH, POTENTIAL):
            whole[column] += own[column]
        weights += weight
        if not math.isnan(own[ENERGY]):
            known, energies = True, energies + own[ENERGY]
    whole[1], whole[ENERGY] = whole[1] / weights, energies if known else math.nan
    whole[BEFORE_TEAR] = maximum(whole[0], whole[BEFORE_TEAR])


@frame_kernel
def add_pin_forces(holds: ArgumentList[Hold], out: Floats) -> None:
    everywhere = vector(0.0, 0.0, 0.0)
    for number in range(len(holds)):
        hold, pull = holds[number], vector(0.0, 0.0, 0.0)
        if hold.is_pin:
            for pin in range(len(hold.indices)):
                pull += vector(hold.forces[pin, 0], hold.forces[pin, 1], hold.forces[pin, 2])
            out[hold.body, PIN_FORCE] = norm(pull)
            everywhere += pull
    out[-1, PIN_FORCE] = norm(everywhere)
