"""Terrain, seen from above."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import CenteredNorm

from .. import checks
from ..components.labels import Color
from ..io.source import Source, still_of
from .common import prepare_axes


def terrain(
    world: Source,
    entity: int | str | None = None,
    *,
    change: bool = False,
    frame: int | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """A heightfield's heights or, with `change`, what water has cut and filled; each under its contours.

    Without an `entity` it is the first heightfield.
    """
    grounds = [part for part in still_of(world, frame).solids if "lattice" in part.values]
    if (ground := next((part for part in grounds if entity in (None, part.entity, part.name)), None)) is None:
        raise ValueError("there is no HeightfieldCollider" + f" on {entity!r}" * (entity is not None))
    if checks.flag("change", change) and "change" not in ground.values:
        raise ValueError(f"{ground.name} is not Erodible, so it has no cut and fill")
    x, y, z = ground.values["nodes"].T.reshape(3, *ground.values["lattice"])
    axes: Axes = prepare_axes(ax, background)
    if change:
        values = ground.values["change"]
        drawn = axes.pcolormesh(x, y, values, cmap="RdBu", norm=CenteredNorm(halfrange=np.abs(values).max() or 1e-3))
    else:
        drawn = axes.pcolormesh(x, y, z, cmap="YlOrBr_r", shading="gouraud")
    if np.ptp(z):
        axes.contour(x, y, z, 14, colors="k", linewidths=0.4, alpha=0.5, linestyles="solid")
    axes.figure.colorbar(drawn, ax=axes, shrink=0.7, label="fill (+) and cut (-) (m)" if change else "height (m)")
    axes.set(xlabel="x (m)", ylabel="y (m)", aspect="equal")
    return axes
