"""Relaxing a cloth of `Springs`."""

from __future__ import annotations

import itertools
import math

import numpy as np

from ...components.cloth import Cloth
from ...components.materials import Springs
from ...components.pins import Pins
from ...geometry.grid import GridShape
from ...geometry.shape import Shape
from ...kernels import relay
from ...kernels.memory import padded, padded_copy, whole_lanes
from ...kernels.springs import Band, Network, Sweeps, load_band_edges
from ...kernels.upkeep import Inputs

BAND_PARTICLES = 16_384  # about 1 MB of buffers, which a core's own cache holds
EDGE_RATE = 5e8  # edge updates in a second of real time, roughly
USUAL_DEGREE = 8  # a rare hub above this gets softer edges, rather than making every sweep cost more


class SpringsSolver:
    def __init__(self, cloth: Cloth) -> None:
        self.cloth, self.sag_checked = cloth, False
        shape = cloth._shape
        self._parts: list[Band] | list[Network] = [] if isinstance(shape, GridShape) else [_network(shape)]
        self._degree = min(int(shape.degrees.max()), USUAL_DEGREE) if self._parts else 4
        self._sweeps, self._settings, self.board = -1, (0.0, -1), relay.make_board()

    def prepare(self, inputs: Inputs, changed: bool) -> None:
        """Follow any change to the material and, if they have `changed`, to the edges."""
        cloth, springs = self.cloth, self.cloth._material
        assert isinstance(springs, Springs)
        self._springs = springs
        if not changed and self._settings == (springs.stiffness, springs.iterations):
            return
        self._settings = springs.stiffness, springs.iterations
        # A stiff sweep would overshoot, so it is taken as several softer ones.
        parts = max(math.ceil(min(springs.stiffness * inputs.stiffness_scale.max(), 1.0) * self._degree), 1)
        self._weight, sweeps = springs.stiffness / 2 / parts, springs.iterations * parts
        if isinstance(shape := cloth._shape, GridShape):
            self._parts = self._parts if sweeps == self._sweeps else _bands(shape, sweeps)
            for band in self._parts:
                assert isinstance(band, Band)
                load_band_edges(band, cloth._stores.e, cloth._edge_rows.start, shape.links, self._weight)
        self._sweeps, self.work = sweeps, len(cloth.all_edges) * sweeps

    def effort(self, dt: float) -> tuple[float, str]:
        """Roughly the seconds that a frame takes, and why."""
        return self.work / EDGE_RATE, f"its {len(self.cloth.all_edges):,} edges take {self._sweeps:,} sweeps"

    def jobs(self, body: int) -> list[Sweeps]:
        return [Sweeps(part, body, self._sweeps, self._weight, self.board) for part in self._parts]

    def settled_sag(self, gravity: float, dt: float) -> float:
        """An estimate of the strain next to the pins, once the sweeps take back just what each frame falls."""
        cloth, springs = self.cloth, self._springs
        pinned = cloth._stores.p.pinned[cloth._rows]
        holding = cloth.live & (pinned[cloth.all_edges].sum(axis=1) == 1)
        fall = gravity * dt**2 * np.count_nonzero(cloth._shape.keep & ~pinned)
        if not holding.any() or not fall or cloth._companion(Pins) is None:
            return 0.0
        recovery = (
            springs.iterations * springs.stiffness / 2 * (cloth.stiffness_scale * cloth.rest_lengths)[holding].sum()
        )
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
