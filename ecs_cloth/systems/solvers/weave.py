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
        falling, rising = (math.sqrt(across**2 + down**2 + 2 * s * across * down * grid.cosine) for s in (1, -1))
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
        _add_at_corners(stretching, 4 * shear[:-1, :-1])
        widths = widths * (rest == length)  # an edge that is drawn in has no direction to bend
        weft = (values.T for values in (widths[0], length[0], stretch[0], bend[0], stretching, bending))
        _tune_yarns(fabric.bend, *weft)
        _tune_yarns(fabric.bend, widths[1], length[1], stretch[1], bend[1], stretching, bending)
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


def _add_at_corners(nodes: Floats, cells: Floats) -> None:
    for corner in (nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, :-1], nodes[1:, 1:]):
        corner += cells


def _tune_yarns(
    rigidity: float, width: Floats, span: Floats, stretch: Floats, joints: Floats, stretching: Floats, bending: Floats
) -> None:
    """For yarns along axis 0: fill in the `joints`' stiffness, and add to each particle's two row sums."""
    stretching[:-1] += 2 * stretch[:-1]
    stretching[1:] += 2 * stretch[:-1]
    joints[:-1] = rigidity * np.minimum(width[:-1], width[1:]) * 2 / (span[:-1] + span[1:])
    before, after = 1 / (SHORTEST_TANGENT * span[:-2]), 1 / (SHORTEST_TANGENT * span[1:-1])
    rows = joints[:-2] * 2 * (before + after)
    bending[:-2] += rows * before
    bending[1:-1] += rows * (before + after)
    bending[2:] += rows * after
