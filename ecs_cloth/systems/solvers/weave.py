"""The stiffness of a grid."""

import math

from ...components.fabric import SHORTEST_REST, Fabric
from ...geometry.grid import GridShape
from ...kernels import loom, relay
from ...kernels.elastic import Cell, Motion
from ...kernels.memory import padded, whole_lanes
from ...kernels.upkeep import Inputs
from ...kernels.weave import LONGEST_STRIDE, SCRATCH_ROWS, Weave
from .model import Limits, Model, Tuning, softening

ROWS_A_RUNNER = 20  # each must keep a stride and a little more behind the last
LEAST_SHARED = 2000  # particles; fewer would spend the time saved on passing rows between cores


class WeaveModel(Model):
    longest_stride, edge_rate = LONGEST_STRIDE, 4e8

    def __init__(self, grid: GridShape) -> None:
        self.columns, self.pitch = grid.columns, whole_lanes(grid.columns)
        self.slots = grid.rows * self.pitch
        if len(grid.points) >= LEAST_SHARED:
            self.runners = min(max(grid.rows // ROWS_A_RUNNER, 1), relay.MOST_RUNNERS)
        across, down = grid.step
        shortest, halves = (
            (SHORTEST_REST * across, SHORTEST_REST * down),
            (grid.cell_area / 2 / across, grid.cell_area / 2 / down),
        )
        self._loom = loom.Loom(grid.rows, grid.columns, grid.links, grid.cells_by_yarn(), grid.step, shortest, halves)
        squares, lean = across**2 + down**2, 2 * across * down * grid.cosine / (across**2 + down**2)
        cell = Cell(1 - lean, 1 + lean, least=0.004 * squares)
        # Shearing by a small angle skews the cell by this much for each radian.
        self._shear_scale = grid.cell_area / (4 * grid.cell_area / math.sqrt(4 * squares + cell.least)) ** 2
        size, scratch = self.slots + self.pitch, padded(self.runners, SCRATCH_ROWS, 3, self.pitch)
        rest, stretch, bend = (padded(2, size) for _ in range(3))
        self._weave = Weave(self.pitch, rest, stretch, bend, padded(size), cell, scratch)

    def tune(self, fabric: Fabric, inputs: Inputs, motion: Motion, limits: Limits) -> Tuning:
        weave, shear = self._weave, fabric.shear * self._shear_scale
        fastest, fastest_bend = loom.tune(weave, self._loom, inputs, motion, fabric._weft_and_warp, shear, fabric.bend)
        soft, soft_bend = softening(fastest, limits.hard), softening(fastest_bend, limits.hard)
        for values, factor in ((weave.stretch, soft), (weave.shear, soft), (weave.bend, soft_bend)):
            if factor < 1:
                values *= factor
        return Tuning(weave, fastest * soft, fastest_bend * soft_bend, soft, soft_bend < 1)
