"""The stiffness of a grid."""

import math

import numpy as np

from ...checks import Floats
from ...components.fabric import SHORTEST_REST, Fabric
from ...geometry.grid import GridShape
from ...kernels.elastic import SHORTEST_TANGENT
from ...kernels.memory import padded, whole_lanes
from ...kernels.upkeep import Inputs
from ...kernels.weave import Weave
from .model import Limits, Model, Tuning, softening


class WeaveModel(Model):
    def __init__(self, grid: GridShape) -> None:
        self._grid = grid
        self.columns, self.pitch = grid.columns, whole_lanes(grid.columns)
        self.slots = grid.rows * self.pitch
        self.memory_shape = (3, self.slots)
        self._links = grid.links.reshape(2, grid.rows, grid.columns)
        self._widths = grid.yarn_widths()
        self._steps = np.array(grid.step)[:, None, None]
        across, down = grid.step
        falling, rising = (
            math.sqrt(across**2 + down**2 + 2 * s * across * down * grid.cosine) for s in (1, -1)
        )
        # Shearing by a small angle changes the difference of the diagonals by this much for each radian.
        self._skew_rate = grid.cell_area * (1 / falling + 1 / rising)
        size = self.slots + self.pitch
        self._weave = Weave(
            self.pitch,
            padded(2, size),
            padded(2, size),
            padded(2, size),
            padded(size),
            falling - rising,
            padded(3, self.pitch),
        )

    def tune(self, fabric: Fabric, inputs: Inputs, mobility: Floats, limits: Limits) -> Tuning:
        grid, weave, links = self._grid, self._weave, self._links
        live = inputs.live[links] & (links >= 0)
        rest = np.where(live, inputs.rest_length[links], self._steps)
        length = np.maximum(rest, SHORTEST_REST * self._steps)
        widths = self._widths * live
        moduli = np.array(fabric._weft_and_warp)[:, None, None]
        stretch = moduli * np.where(live, inputs.stiffness_scale[links], 0.0) * widths / length

        shear = np.zeros((grid.rows, grid.columns))
        whole = live[0, :-1, :-1] & live[0, 1:, :-1] & live[1, :-1, :-1] & live[1, :-1, 1:]
        shear[:-1, :-1] = whole * (fabric.shear * grid.cell_area / self._skew_rate**2)

        # Row sums of the stiffness matrix bound its eigenvalues, however the cloth is turned or folded.
        stretching, bending, bend = np.zeros_like(shear), np.zeros_like(shear), np.zeros_like(stretch)
        for way, turn in enumerate((np.transpose, np.asarray)):  # so that the yarn runs along axis 0
            width, span, joints = turn(widths[way]), turn(length[way]), turn(bend[way])
            joints[:-1] = fabric.bend * np.minimum(width[:-1], width[1:]) * 2 / (span[:-1] + span[1:])
            reach = 1 / (SHORTEST_TANGENT * span)
            rows = joints[:-2] * 2 * (reach[:-2] + reach[1:-1])
            turn(bending)[:-2] += rows * reach[:-2]
            turn(bending)[1:-1] += rows * (reach[:-2] + reach[1:-1])
            turn(bending)[2:] += rows * reach[1:-1]
            edges = 2 * turn(stretch[way])[:-1] + 4 * turn(shear)[:-1] * (way == 0)
            edges[:, 1:] += 4 * turn(shear)[:-1, :-1] * (way == 0)
            turn(stretching)[:-1] += edges
            turn(stretching)[1:] += edges
        fastest, fastest_bend = (float((bound.ravel() * mobility).max()) for bound in (stretching, bending))
        soft, soft_bend = softening(fastest, limits.hard), softening(fastest_bend, limits.hard)

        for target, values in (
            (weave.rest, rest),
            (weave.stretch, stretch * soft),
            (weave.shear, shear * soft),
            (weave.bend, bend * soft_bend),
        ):
            target[..., : self.slots].reshape(*values.shape[:-1], self.pitch)[..., : self.columns] = values
        return Tuning(weave, fastest * soft, fastest_bend * soft_bend, soft, soft_bend < 1)
