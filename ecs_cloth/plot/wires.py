"""Edges and particles."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from ..components.labels import Color
from ..io.source import Source, still_of
from ..io.still import ClothPart
from .box import frame_3d
from .common import prepare_axes

VIEWS = ("xz", "xy", "yz", "3d")


def wireframe(
    world: Source,
    *,
    view: str | None = None,
    frame: int | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """One line for each live edge, and a dot for each particle.

    `view` is "xz", "xy", "yz" or "3d". By default it is the plane in which the cloths are widest.
    """
    if view is not None and view not in VIEWS:
        raise ValueError(f"view must be one of {', '.join(VIEWS)}, not {view!r}")
    cloths = [part for part in still_of(world, frame).parts if isinstance(part, ClothPart)]
    axes: Any = prepare_axes(ax, background, three_d=view == "3d")
    points = np.concatenate([np.zeros((0, 3)), *(cloth.positions[cloth.fixed.keep] for cloth in cloths)])
    points = points[np.isfinite(points).all(axis=1)]
    if axes.name == "3d":
        view = "3d"
    elif view is None:
        extent = np.ptp(points, axis=0) if len(points) else np.zeros(3)
        view = ("xz", "xy", "yz")[int(extent[[1, 2, 0]].argmin())]
    shown = [0, 1, 2] if view == "3d" else ["xyz".index(letter) for letter in view]

    for index, cloth in enumerate(cloths):
        style, positions = cloth.style, cloth.positions[:, shown]
        link = style.link_color or style.color or f"C{index}"
        fine = min(1.0, 40 / np.sqrt(len(positions)))  # thinner strokes for a denser cloth
        lines: Any = Line3DCollection if view == "3d" else LineCollection
        axes.add_collection(
            lines(positions[cloth.edges], colors=[link], alpha=style.line_alpha, lw=0.8 * fine), autolim=view != "3d"
        )
        axes.scatter(*positions[cloth.fixed.keep].T, s=5 * fine**2, color=style.node_color or link, lw=0, zorder=3)
    if view == "3d":
        frame_3d(axes, points)
    else:
        axes.set(xlabel=f"{view[0]} (m)", ylabel=f"{view[1]} (m)")
        axes.set_aspect("equal", adjustable="datalim")
        axes.autoscale_view()
    result: Axes = axes
    return result
