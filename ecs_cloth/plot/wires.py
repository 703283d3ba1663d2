"""Edges and particles."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from mpl_toolkits.mplot3d.art3d import Line3DCollection

from ..components.cloth import Cloth
from ..components.labels import Color
from ..world import World
from .common import prepare_axes, style_of
from .solids import frame_3d

VIEWS = ("xz", "xy", "yz", "3d")


def wireframe(
    world: World, *, view: str | None = None, ax: Axes | None = None, background: Color | None = None
) -> Axes:
    """One line for each live edge, and a dot for each particle.

    `view` is "xz", "xy", "yz" or "3d". By default it is the plane in which the cloths are widest.
    """
    if view is not None and view not in VIEWS:
        raise ValueError(f"view must be one of {', '.join(VIEWS)}, not {view!r}")
    axes: Any = prepare_axes(world, ax, background, three_d=view == "3d")
    cloths = world.get_component(Cloth)
    points = np.concatenate([np.zeros((0, 3)), *(cloth.positions[cloth._shape.keep] for _, cloth in cloths)])
    points = points[np.isfinite(points).all(axis=1)]
    if axes.name == "3d":
        view = "3d"
    elif view is None:
        extent = np.ptp(points, axis=0) if len(points) else np.zeros(3)
        view = ("xz", "xy", "yz")[int(extent[[1, 2, 0]].argmin())]
    shown = [0, 1, 2] if view == "3d" else ["xyz".index(letter) for letter in view]

    for index, (entity, cloth) in enumerate(cloths):
        style, positions = style_of(world, entity), cloth.positions[:, shown]
        link = style.link_color or style.color or f"C{index}"
        fine = min(1.0, 40 / np.sqrt(len(positions)))  # thinner strokes for a denser cloth
        lines: Any = Line3DCollection if view == "3d" else LineCollection
        axes.add_collection(
            lines(positions[cloth.edges], colors=[link], alpha=style.line_alpha, lw=0.8 * fine), autolim=view != "3d"
        )
        axes.scatter(*positions[cloth._shape.keep].T, s=5 * fine**2, color=style.node_color or link, lw=0, zorder=3)
    if view == "3d":
        frame_3d(axes, points)
    else:
        axes.set(xlabel=f"{view[0]} (m)", ylabel=f"{view[1]} (m)")
        axes.set_aspect("equal", adjustable="datalim")
        axes.autoscale_view()
    result: Axes = axes
    return result
