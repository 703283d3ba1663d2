"""What the plots share."""

from typing import Any, TypeAlias

import matplotlib.pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from ..components.labels import Color, check_color
from ..io.run import Run
from ..io.still import FACE_STRESSES, Camera, FrameData
from ..world import World

Source: TypeAlias = World | Run


def check_source(source: object) -> None:
    if not isinstance(source, World | Run):
        raise TypeError(f"expected a World, or a run from ec.open_run, not {source!r}")


def still_of(source: Source, frame: int | None, color: str = "strain") -> FrameData:
    check_source(source)
    if isinstance(source, Run):
        return source._still(frame)  # noqa: SLF001
    if frame not in (None, source.frame):
        raise ValueError(f"frame: a world has only its present frame, {source.frame}; record a run to keep others")
    return Camera(all_columns=True, stresses=color in FACE_STRESSES).take(source)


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


def literal(text: str) -> str:
    """Text that matplotlib will not read as mathematics, or hide for starting with an underscore."""
    return ("\N{ZERO WIDTH SPACE}" if text.startswith("_") else "") + text.replace("$", r"\$")
