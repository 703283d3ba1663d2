"""The solver of `Springs`."""

import itertools
import math

import numpy as np

from ...components.cloth import Cloth
from ...components.materials import Springs
from ...components.pins import Pins
from ...core.jobs import Job
from ...core.schedule import World
from ...geometry.grid import GridShape
from ...geometry.shape import Shape
from ...kernels.arguments import argument_list
from ...kernels.memory import padded, padded_copy, whole_lanes
from ...kernels.team import MOST_PARTS
from ..base import Solver, solves
from .sweeps import Band, Network, load_band_edges, sweep_grid, sweep_network

BAND_PARTICLES = 16_384  # about 1 MB of buffers, which a core's own cache holds
USUAL_DEGREE = 8  # a rare hub above this gets softer edges, rather than making every sweep cost more


@solves(Springs)
class SpringsSolver(Solver):
    checkpoint_id = "springs"

    def __init__(self, cloth: Cloth) -> None:
        super().__init__(cloth)
        shape = cloth.run_state.shape
        self._network = None if isinstance(shape, GridShape) else _network(shape)
        self._degree = 4 if self._network is None else min(int(shape.degrees.max()), USUAL_DEGREE)
        self._sweeps = -1

    def follow(self, world: World) -> None:
        cloth, springs, is_new = self.cloth.run_state, self.material, self._sweeps < 0
        # A stiff sweep would overshoot, so it is taken as several softer ones.
        parts = max(math.ceil(min(springs.stiffness * self.cloth.stiffness_scale.max(), 1.0) * self._degree), 1)
        self._weight, sweeps = springs.stiffness / 2 / parts, springs.iterations * parts
        if isinstance(cloth.shape, GridShape):
            if sweeps != self._sweeps:
                self.bands = argument_list(_bands(cloth.shape, sweeps))
            for band in self.bands.items:
                load_band_edges(band, cloth.stores.e, cloth.edge_rows.start, cloth.shape.links, self._weight)
        self._sweeps = sweeps
        if is_new and (sag := self._settled_sag(math.hypot(*world.gravity), world.dt)) > 1:
            advice = "Springs' defaults suit a spacing of 20 and a gravity of 60; for cloth in metres use Fabric"
            self.warn(f"will sag to a strain of about {sag:.0%}. {advice}")

    def job(self, world: World) -> Job:
        cloth = self.cloth.run_state
        p, body, entities, work = cloth.stores.p, cloth.body(), (cloth.entity,), len(cloth.shape.edges) * self._sweeps
        if self._network is None:
            arguments = p, body, self.bands, self._sweeps
            return Job(sweep_grid, arguments, entities, work=work, workers=len(self.bands), every_pass=False)
        given = p, cloth.stores.e, body, self._network, self._sweeps, self._weight
        return Job(sweep_network, given, entities, work=work, every_pass=False)

    def _settled_sag(self, gravity: float, dt: float) -> float:
        """An estimate of the strain next to the pins, once the sweeps take back just what each frame falls."""
        cloth, state, springs = self.cloth, self.cloth.run_state, self.material
        pinned = state.stores.p.pinned[cloth.rows]
        holding = cloth.live & (pinned[cloth.all_edges].sum(axis=1) == 1)
        fall = gravity * dt**2 * np.count_nonzero(state.shape.keep & ~pinned)
        if not holding.any() or not fall or state.companion(Pins) is None:
            return 0.0
        recovery = (
            springs.iterations * springs.stiffness / 2 * (cloth.stiffness_scale * cloth.rest_lengths)[holding].sum()
        )
        return float(fall / recovery) if recovery else math.inf


def _bands(grid: GridShape, margin: int) -> list[Band]:
    pitch = whole_lanes(grid.columns)
    count = min(max(grid.rows // max(BAND_PARTICLES // pitch, 6 * margin, 1), 1), MOST_PARTS)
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
