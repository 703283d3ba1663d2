"""Jacobi sweeps of the classic particle-spring sheet (Jakobsen, "Advanced Character Physics", 2001)."""

from typing import Any, NamedTuple

from ...checks import Floats, Ints
from ...kernels.arguments import ArgumentList
from ...kernels.jit import inline, kernel
from ...kernels.memory import add, gather, get, load, put, scatter_add, store, store_where
from ...kernels.rows import Body, Edges, Particles
from ...kernels.simd import Real, Vector, bits, first_lanes, length_and_inverse, minimum, shift, spread, vector, where
from ...kernels.simd_types import WIDTH
from ...kernels.team import is_abandoned, share

GRID_WEIGHT_LIMIT = 1 / 8  # with four neighbours, a larger share of the error overshoots


class Band(NamedTuple):
    """Some rows of a grid, with a margin, in buffers that one thread owns and its cache can hold.

    A sweep carries news one row, so with a margin as deep as the sweeps the inner rows come out
    as if the whole grid had been swept. Rows are `pitch` long: `columns`, rounded up to whole lanes.
    """

    columns: int
    pitch: int
    first: int  # the grid's rows `first` to `last - 1` are swept
    last: int
    own_first: int  # and these are written back
    own_last: int
    position: Floats  # (3, rows * pitch) m
    pull: Floats  # (3, rows * pitch) m, the offsets that pinned particles did not take
    free: Floats  # (rows * pitch,) 1 or 0
    rest_right: Floats  # (rows * pitch,) m
    rest_down: Floats
    weight_right: Floats  # (rows * pitch,) share of its error that each end of an edge corrects
    weight_down: Floats
    from_above: Floats  # (3, pitch) m


@inline
def _offset(span: Vector, rest: Real, weight: Real) -> Vector:
    """What an edge adds to its second end, and takes from its first."""
    length, inverse = length_and_inverse(span)
    return span * ((rest - length) * weight * inverse)


@inline
def _load_edge(e: Edges, start: int, edge: int, weight: float) -> tuple[float, float]:
    if edge < 0 or not e.live[start + edge]:
        return 0.0, 0.0
    return e.rest_length[start + edge], min(weight * e.stiffness_scale[start + edge], GRID_WEIGHT_LIMIT)


@inline
def _load_band(b: Band, p: Particles, start: int) -> None:
    """Copy a band's particles in from the store."""
    for row in range(b.first, b.last):
        source, target = row * b.columns, (row - b.first) * b.pitch
        for column in range(0, b.columns, WIDTH):
            here = start + source + column
            own = first_lanes(b.columns - column) & load(p.simulated, here)
            store(b.position, target + column, where(own, load(p.position, here), 0.0))
            store(b.free, target + column, where(own & load(p.pinned, here), 0.0, 1.0))


@kernel
def load_band_edges(b: Band, e: Edges, edge_start: int, links: Ints, weight: float) -> None:
    """`links` (2, n) has each particle's right and down edge, or -1."""
    for row in range(b.first, b.last):
        source, target = row * b.columns, (row - b.first) * b.pitch
        for column in range(b.columns):
            at = target + column
            down = links[1, source + column] if row + 1 < b.last else -1
            b.rest_right[at], b.weight_right[at] = _load_edge(e, edge_start, links[0, source + column], weight)
            b.rest_down[at], b.weight_down[at] = _load_edge(e, edge_start, down, weight)


@inline
def sweep_band(b: Band, sweeps: int, cycle: Any) -> None:
    """Sweep in place: a particle moves only after every edge that it belongs to has read it."""
    nothing = spread(vector(0.0, 0.0, 0.0))
    for _ in range(sweeps):
        if is_abandoned(cycle):
            return
        for column in range(0, b.pitch, WIDTH):
            store(b.from_above, column, nothing)
        for row in range(b.last - b.first):
            left = nothing
            for column in range(0, b.pitch, WIDTH):
                at = row * b.pitch + column
                here = load(b.position, at)
                right = _offset(load(b.position, at + 1) - here, load(b.rest_right, at), load(b.weight_right, at))
                down = _offset(load(b.position, at + b.pitch) - here, load(b.rest_down, at), load(b.weight_down, at))
                offset = shift(left, right) + load(b.from_above, column) - right - down
                free = load(b.free, at) > 0.0
                store(b.position, at, where(free, here + offset, here))
                if bits(~free):
                    store_where(~free, b.pull, at, load(b.pull, at) + offset)
                store(b.from_above, column, down)
                left = right


@inline
def _unload_band(b: Band, p: Particles, start: int, dt: float) -> None:
    """Write the inner rows back."""
    for row in range(b.first, b.last):
        inner = b.own_first <= row < b.own_last
        for column in range(0, b.columns, WIDTH):
            here, at = start + row * b.columns + column, (row - b.first) * b.pitch + column
            own = first_lanes(b.columns - column if inner else 0) & load(p.simulated, here)
            if inner:
                store_where(own, p.position, here, load(b.position, at))
            if bits(load(b.free, at) == 0.0):
                store_where(own, p.pull, here, load(p.pull, here) + load(b.pull, at) * load(p.mass, here) / dt)
                store(b.pull, at, 0.0)


@inline
def sweep_grid(cycle: Any, p: Particles, body: Body, bands: ArgumentList[Band], sweeps: int) -> None:
    """Threads take a band at a time. None is written back until all have been read."""
    if cycle.task:
        _load_band(bands[cycle.part], p, body.start)
        sweep_band(bands[cycle.part], sweeps, cycle)
        return
    share(cycle, 1, len(bands))
    for index in range(len(bands)):
        _unload_band(bands[index], p, body.start, cycle.dt)


class Network(NamedTuple):
    """Any cloth that is not a grid."""

    i: Ints  # (m,) the cloth's own indices
    j: Ints
    weight_limit: Floats  # (m,) the largest weight at which neither end overshoots
    position: Floats  # (3, n) m
    offset: Floats  # (3, n) m
    particles: int
    edges: int


@inline
def sweep_network(cycle: Any, p: Particles, e: Edges, body: Body, net: Network, sweeps: int, weight: float) -> None:
    start, edge_start, dt = body.start, body.edge_start, cycle.dt
    for particle in range(net.particles):
        put(net.position, particle, get(p.position, start + particle))
    for _ in range(sweeps):
        if is_abandoned(cycle):
            return
        for edge in range(0, net.edges, WIDTH):
            row = edge_start + edge
            span = gather(net.position, net.j, edge) - gather(net.position, net.i, edge)
            limited = minimum(weight * load(e.stiffness_scale, row), load(net.weight_limit, edge))
            live = first_lanes(net.edges - edge) & load(e.live, row)
            offset = where(live, _offset(span, load(e.rest_length, row), limited), 0.0)
            scatter_add(net.offset, net.j, edge, offset)
            scatter_add(net.offset, net.i, edge, -offset)
        for particle in range(net.particles):
            if p.pinned[start + particle]:
                add(p.pull, start + particle, get(net.offset, particle) * (p.mass[start + particle] / dt))
            else:
                add(net.position, particle, get(net.offset, particle))
            put(net.offset, particle, 0.0)
    for particle in range(net.particles):
        put(p.position, start + particle, get(net.position, particle))
