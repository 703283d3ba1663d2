"""What the plots share."""

from typing import Any

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgb
from matplotlib.ticker import PercentFormatter

from ..components.labels import Color, check_color
from ..render.fields import is_strain, title_of


def prepare_axes(ax: Axes | None, background: Color | None, three_d: bool = False) -> Any:
    if ax is not None and not isinstance(ax, Axes):
        raise TypeError(f"ax must be matplotlib axes, not {ax!r}")
    if ax is not None and three_d and ax.name != "3d":
        raise ValueError('this plot needs 3D axes: make them with subplot_kw={"projection": "3d"}')
    color = None if background is None else check_color("background", background)
    if ax is None:
        figure = plt.figure(figsize=(7.5, 5.5) if three_d else (7.5, 4.5), layout="constrained", facecolor=color)
        ax = figure.add_subplot(projection="3d" if three_d else None)
    if color is not None:
        ax.set_facecolor(color)
        if sum(to_rgb(color)) < 1.2:
            _lighten(ax)
    return ax


def _lighten(ax: Axes) -> None:
    """If the whole figure is dark, so that black text would vanish."""
    if ax.figure.get_facecolor() == ax.get_facecolor():
        ax.tick_params(colors="0.85")
        for name in ("xaxis", "yaxis", "zaxis"):
            if hasattr(ax, name):
                getattr(ax, name).label.set_color("0.85")


def add_colour_bar(axes: Any, column: str, scale: ScalarMappable, **placing: Any) -> None:
    ticks, ink = PercentFormatter(xmax=1) if is_strain(column) else None, axes.xaxis.label.get_color()
    bar = axes.figure.colorbar(scale, ax=axes, format=ticks, extend="max", **placing)
    bar.set_label(literal(title_of(column)), color=ink)
    bar.ax.tick_params(colors=ink)


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics, or hide for starting with an underscore."""
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")
