"""Relaxing a cloth of `Springs`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from ...components.cloth import Cloth
from ...components.materials import Springs
from ...components.pins import Pins
from ...geometry.grid import GridShape
from ...geometry.shape import Shape
from ...kernels.memory import padded, padded_copy, whole_lanes
from ...kernels.springs import Band, Network, load_band, load_band_edges, sweep_band, sweep_network, unload_band
from ...kernels.upkeep import Inputs, inputs_changed
from .model import inputs_of

BAND_PARTICLES = 16_384  # about 1 MB of buffers, which a core's own cache holds
USUAL_DEGREE = 8  # a rare hub above this gets softer edges, rather than making every sweep cost more

Task = Callable[[], object]


class SpringsSolver:
    """`tasks` may run on several threads; `finish` must follow them, on one."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._bands: list[Band] = []
        self._margin, self._weight = -1, 0.0
        self._loaded: Inputs | None = None  # the edges that the bands hold
        self._network = None if isinstance(shape, GridShape) else _network(shape)
        self._degree = 4 if self._network is None else min(int(shape.degrees.max()), USUAL_DEGREE)

    def tasks(self, cloth: Cloth, body: Any, springs: Springs, dt: float) -> list[Task]:
        tables, start, edge_start = cloth._stores, cloth._rows.start, cloth._edge_rows.start
        # A stiff sweep would overshoot, so it is taken as several softer ones.
        stiffest = min(springs.stiffness * tables.e.stiffness_scale[cloth._edge_rows].max(), 1.0)
        parts = max(math.ceil(stiffest * self._degree), 1)
        weight, sweeps = springs.stiffness / 2 / parts, springs.iterations * parts
        if not isinstance(shape := self._shape, GridShape):
            assert self._network is not None
            return [partial(sweep_network, self._network, tables.p, tables.e, start, edge_start, weight, sweeps, dt)]

        if sweeps != self._margin:
            self._bands, self._margin, self._loaded = _bands(shape, sweeps), sweeps, None
        if (
            stale := self._loaded is None
            or weight != self._weight
            or inputs_changed(self._loaded, tables.p, tables.e, body)
        ):
            self._loaded, self._weight = inputs_of(cloth), weight

        def relax(band: Band) -> None:
            if stale:
                load_band_edges(band, tables.e, edge_start, shape.links, weight)
            load_band(band, tables.p, start)
            sweep_band(band, sweeps)

        return [partial(relax, band) for band in self._bands]

    def finish(self, cloth: Cloth, dt: float) -> None:
        for band in self._bands:
            unload_band(band, cloth._stores.p, cloth._rows.start, dt)


def settled_sag(cloth: Cloth, springs: Springs, gravity: float, dt: float) -> float:
    """An estimate of the strain next to the pins, once the sweeps take back just what each frame falls."""
    pins = cloth._companion(Pins)
    if pins is None or not len(pins.indices):
        return 0.0
    pinned = cloth._stores.p.pinned[cloth._rows]
    holding = cloth.live & (pinned[cloth.all_edges].sum(axis=1) == 1)
    fall = gravity * dt**2 * np.count_nonzero(cloth._shape.keep & ~pinned)
    if not holding.any() or not fall:
        return 0.0
    recovery = springs.iterations * springs.stiffness / 2 * (cloth.stiffness_scale * cloth.rest_lengths)[holding].sum()
    return float(fall / recovery) if recovery else math.inf


def _bands(grid: GridShape, margin: int) -> list[Band]:
    pitch = whole_lanes(grid.columns)
    count = max(grid.rows // max(BAND_PARTICLES // pitch, 6 * margin, 1), 1)
    bounds = [grid.rows * k // count for k in range(count + 1)]
    bands = []
    for own_first, own_last in itertools.pairwise(bounds):
        first, last = max(own_first - margin, 0), min(own_last + margin, grid.rows)
        size = (last - first + 1) * pitch
        buffers = (padded(3, size), padded(3, size), *(padded(size) for _ in range(5)), padded(3, pitch))
        bands.append(Band(grid.columns, pitch, first, last, own_first, own_last, *buffers))
    return bands


def _network(shape: Shape) -> Network:
    count = len(shape.points)
    return Network(
        padded_copy(shape.edges[:, 0], np.int32),
        padded_copy(shape.edges[:, 1], np.int32),
        padded_copy(0.5 / shape.degrees[shape.edges].max(axis=1)),
        padded(3, count),
        padded(3, count),
        count,
        len(shape.edges),
    )
