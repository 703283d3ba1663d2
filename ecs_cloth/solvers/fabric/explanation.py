"""Telling a user why a `Fabric` takes so many cycles."""

import math

from ...components.cloth import Cloth
from ...core.jobs import StepLimit
from ...geometry.shape import MeshShape
from .model import Tuning
from .softness import SHARE_OF_THRESHOLD, Softness

WORTH_REMESHING = 1.2  # times as many cycles as an even mesh would take


def explain(cloth: Cloth, tuning: Tuning, softness: Softness) -> StepLimit:
    share, shape = softness.stiffness, cloth.run_state.shape
    coarser = "a cloth twice as coarse takes an eighth of the time or less"
    if max(tuning.bending, (1 - share) * tuning.shearing) > share * tuning.stretching:
        name = "bend" if tuning.bending > (1 - share) * tuning.shearing else "shear"
        cause = f"its {name} stiffness, over a spacing of {shape.spacing:.2g} m"
        return StepLimit(cause, f"Lower Fabric.{name}, which extra_strain does not soften; {coarser}")

    if tuning.steepened is not None:
        remedy = "Its stiffness counts as far up its curves as its load has gone; a lighter load would help"
    elif softness.threshold * SHARE_OF_THRESHOLD < (softness.allowed or 0.001):
        remedy = "Its tear threshold keeps extra_strain from softening it further"
    else:
        remedy = (
            f"{'A greater' if softness.allowed else 'Some'} extra_strain would let it be softer while its load is light"
        )
    if tuning.triangle is None or not isinstance(shape, MeshShape):
        return StepLimit(f"its stretch stiffness, over a spacing of {shape.spacing:.2g} m", f"{remedy}; {coarser}")
    corners = shape.triangles[tuning.triangle]
    height = 2 * shape.areas[tuning.triangle] / shape.lengths[shape.triangle_edges[tuning.triangle]].max()
    cause = f"the stretch stiffness between particles {corners.tolist()}, where it is {height:.2g} m thin"
    if (gain := math.sqrt(tuning.stretching / (tuning.usual or math.inf))) > WORTH_REMESHING:
        remedy += f"; an even mesh would be about {gain:.2g} times as fast"
    return StepLimit(cause, f"{remedy}; {coarser}", triangle=tuning.triangle)
