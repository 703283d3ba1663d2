"""What stays the same through a film: its colours, its light and its ground."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgb

from .. import checks
from ..checks import Floats
from ..components.labels import Color, check_color
from ..io.still import FrameData
from .fields import Palette, Rgb

BACKGROUND = "#f6f7f9"
LIGHT = (-0.35, -0.55, 0.9)  # over the left shoulder of the default view


class Setting(NamedTuple):
    column: str
    scale: ScalarMappable | None  # None for each cloth's own style
    palette: Palette
    background: Rgb
    light: Floats  # (3,) unit, toward the sun
    middle: Floats  # (3,) m, of the action
    size: float  # m, of the action
    ground: float | None  # m: the height of a backdrop that takes shadows


def setting_for(
    stills: Iterable[FrameData],
    column: str,
    scale: ScalarMappable | None,
    background: Color | None = None,
    light: Any = None,
    ground: bool = True,
    extent: Floats | None = None,
) -> Setting:
    """`extent` holds the action. By default that is all that the `stills` show."""
    palette, corners, has_floor = Palette(), [np.zeros((0, 3))], False
    for still in stills:
        palette.meet(still)
        has_floor |= any(np.diff(plane.values["nodes"][:, 2]) > 0.5 for plane in still.of_kind("plane"))
        corners += _corners_of(still) if extent is None else []
    points = np.concatenate(corners) if extent is None else extent
    lower, upper = (points.min(axis=0), points.max(axis=0)) if len(points) else np.zeros((2, 3))
    size = float((upper - lower).max()) or 1.0
    # At z = 0 where that will do, so that it holds still from one picture to the next.
    height = -1e-3 * size if -1e-3 * size < lower[2] < 0.15 * size else float(lower[2]) - 0.01 * size
    return Setting(
        column,
        scale,
        palette,
        to_rgb(BACKGROUND if background is None else check_color("background", background)),
        checks.direction("light", LIGHT if light is None else light),
        (lower + upper) / 2,
        size,
        height if checks.flag("ground", ground) and not has_floor else None,
    )


def _corners_of(still: FrameData) -> list[Floats]:
    # A scrap that has fallen far would take the ground with it.
    sets = [own.positions.compress(own.fixed.keep, axis=0) if own.live.all() else own.framed for own in still.cloths]
    sets += [water.framed for water in still.waters] + [lines.values["nodes"] for lines in still.of_kind("lines")]
    for solid in still.solids:
        if solid.kind == "round":
            sets += [solid.values["nodes"] + side * solid.values["radius"] for side in (-1, 1)]
        elif solid.kind != "plane":
            sets.append(solid.mesh(np.zeros((0, 3)))[0])
    boxes = (np.array([(axis.min(), axis.max()) for axis in own.T]).T for own in sets if len(own))
    return [box for box in boxes if np.abs(box).max() < checks.FARTHEST]
