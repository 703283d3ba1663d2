"""A camera's picture, on matplotlib's axes."""

import matplotlib.pyplot as plt
from matplotlib.axes import Axes

from ..components.labels import Color
from ..io.source import Source, still_of
from ..render.camera import SIZE
from ..render.fields import check_limits
from ..render.pinhole import check_size
from ..render.shot import CameraChoice, Shot, View
from .common import add_colour_bar, prepare_axes

DPI, BAR_PIXELS = 120, 160


def picture(
    world: Source,
    *,
    color: str = "strain",
    limits: tuple[float, float] | None = None,
    elevation: float | None = None,
    azimuth: float | None = None,
    camera: CameraChoice = None,
    size: tuple[int, int] | None = None,
    frame: int | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """What `scene` shows, drawn by a `Camera`: with shadows and textures, and each layer in its place.

    `camera` and `size` are as for `animate`.
    """
    check_limits(color, limits)
    size, still = size if size is None else check_size("size", size), still_of(world, frame, color)
    shot = Shot(world, View(color, limits, camera, elevation, azimuth), still, background)
    pixels = shot.take(still, size or shot.size or SIZE).color
    if ax is None:  # a pixel of the picture is then one of the figure's
        (height, width), margin = pixels.shape[:2], 0 if shot.scale is None else BAR_PIXELS
        paper = None if background is None else shot.setting.background
        figure = plt.figure(figsize=((width + margin) / DPI, height / DPI), dpi=DPI, facecolor=paper, layout="none")
        ax = figure.add_axes((0, 0, width / (width + margin), 1))
    axes: Axes = prepare_axes(ax, background)
    if axes.name == "3d":
        raise ValueError("a picture is flat, so it needs ordinary axes")
    axes.imshow(pixels)
    axes.set_axis_off()
    if shot.scale is not None:
        add_colour_bar(axes, color, shot.scale, cax=axes.inset_axes((1.02, 0.15, 0.025, 0.7)))
    return axes
