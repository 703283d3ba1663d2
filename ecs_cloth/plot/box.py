"""The box round a 3D plot."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from ..checks import Floats


def frame_3d(axes: Any, points: Floats) -> None:
    """Fit the axes round `points`, with a metre as long on each."""
    if len(points):
        middle, extent = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        extent = np.maximum(extent, 0.25 * extent.max() or 1.0)
        xlim, ylim, zlim = np.stack([middle - extent / 2, middle + extent / 2], axis=1)
        axes.set(xlim=xlim, ylim=ylim, zlim=zlim)
        axes.set_box_aspect(extent, zoom=0.9 + 0.15 * (extent[2] < 0.4 * extent.max()))
        azimuth, elevation = np.radians([axes.azim, axes.elev])
        sight = np.array([np.cos(azimuth) * np.cos(elevation), np.sin(azimuth) * np.cos(elevation), np.sin(elevation)])
        on_page = extent * np.sqrt(1 - sight**2)
        for axis, name, size in zip((axes.xaxis, axes.yaxis, axes.zaxis), "xyz", on_page / on_page.max(), strict=True):
            if size < 0.18:  # seen end on, it has no room for numbers
                axis.set_ticks([])
            else:
                axis.set_major_locator(
                    MaxNLocator(
                        max(round(4 * size), 2 - (size < 0.3)), min_n_ticks=2 - (size < 0.3), steps=[1, 2, 2.5, 5, 10]
                    )
                )
                axis.set_label_text(f"{name} (m)")
                axis.labelpad = 4 + 14 * size**2
    axes.grid(False)
    for axis in (axes.xaxis, axes.yaxis, axes.zaxis):
        axis.pane.set_visible(False)
