"""What the `Fabric` solver keeps in a checkpoint: by particle, edge or face, however it lies in memory."""

from typing import Any

import numpy as np

from ...checks import Floats
from ...components.cloth import Cloth
from ...core.stored import check_form, floats
from ...geometry.grid import GridShape
from ...geometry.shape import MeshShape, Shape
from ...kernels.memory import padded, whole_lanes

SOLVER_ID = "fabric"


def solver_state(cloth: Cloth) -> dict[str, Any]:
    dashpots = {} if cloth._dashpots is None else _by_name(cloth._shape, cloth._dashpots)
    return {"refinement": cloth._refinement, "calm": cloth._calm, **dashpots}


def set_solver_state(cloth: Cloth, solver: str, state: dict[str, Any]) -> None:
    if solver != SOLVER_ID:
        raise ValueError(f"there is no solver {solver!r}")
    stored = dict(state)
    cloth._refinement, cloth._calm = float(stored.pop("refinement")), float(stored.pop("calm"))
    if stored:
        cloth._dashpots = padded(*memory_shape(cloth._shape))
        cloth._dashpots[:] = np.nan
        for name, view in _by_name(cloth._shape, cloth._dashpots).items():
            check_form(name, values := stored.pop(name, None), floats(*view.shape))
            view[...] = values
    if stored:
        raise ValueError(f"the solver {solver!r} has no {min(stored)!r}")


def memory_shape(shape: Shape) -> tuple[int, int]:
    """Of a cloth's dashpots, before padding."""
    if isinstance(shape, GridShape):
        return 3, shape.rows * whole_lanes(shape.columns)
    return (2, max(len(shape.triangles), len(shape.edges))) if isinstance(shape, MeshShape) else (1, len(shape.edges))


def _by_name(shape: Shape, memory: Floats) -> dict[str, Floats]:
    """Views. NaN is a dashpot at rest. A grid's are by the particle at which the edge or the cell starts."""
    if isinstance(shape, GridShape):
        rows = memory[:, : memory_shape(shape)[1]].reshape(3, shape.rows, -1)[:, :, : shape.columns]
        return dict(zip(("weft_dashpots", "warp_dashpots", "shear_dashpots"), rows, strict=True))
    faces = {"face_dashpots": memory[1, : len(shape.triangles)]} if isinstance(shape, MeshShape) else {}
    return {"edge_dashpots": memory[0, : len(shape.edges)], **faces}
