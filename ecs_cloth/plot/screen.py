"""One picture of a film: the camera's view, with a clock, a colour bar and the plot."""

from typing import Any, cast

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator
from PIL import Image

from ..io.source import Source
from ..io.still import FrameData
from ..render.fields import is_strain, title_of
from ..render.shot import Shot
from .common import literal
from .encoding import Pixels
from .history import draw_histories, usual_column

SMALLEST = (128, 72)  # pixels
VIEW, BAR = 0.62, 0.11  # shares of the width, beside a plot; and of the height, under the view
_INCHES = (10.0, 5.625)  # so that text keeps its size against the picture's


class Screen:
    def __init__(self, source: Source, shot: Shot, size: tuple[int, int], plot: bool, decimals: int | None) -> None:
        """`decimals` are the clock's. With None it has no clock."""
        self._shot, self._size, self._decimals = shot, size, decimals
        dpi = min(size[0] / _INCHES[0], size[1] / _INCHES[1])
        across, strip = VIEW if plot else 1.0, 0.0 if shot.scale is None else BAR * _INCHES[1] * dpi / size[1]
        self._view = round(across * size[0]), round((1 - strip) * size[1])
        self._figure = Figure(((size[0] + 0.01) / dpi, (size[1] + 0.01) / dpi), dpi, facecolor="none")
        self._figure.set_layout_engine("none")
        self._canvas = cast(Any, FigureCanvasAgg(self._figure))
        if shot.scale is not None:
            self._add_bar(shot.scale, (0.3 * across, 0.52 * strip, 0.5 * across, 0.22 * strip))
        self._clock = self._figure.text(0.015, 0.975, "", va="top", color="0.25", size="large", animated=True)
        self._cursor = None
        if plot:
            axes = self._figure.add_axes((VIEW + 0.085, 0.11, 0.9 - VIEW, 0.85))
            draw_histories(axes, source, usual_column([source]), shot.setting.palette.colours)
            if max(np.abs(axes.get_ylim())) < 1e-4:  # its labels would be too long
                axes.set_ylim(0, 1e-3)
            self._cursor = axes.axvline(sum(axes.get_xlim()) / 2, color="0.2", lw=1, animated=True)
        self._canvas.draw()
        self._backdrop = self._canvas.copy_from_bbox(self._figure.bbox)

    def show(self, still: FrameData) -> Pixels:
        self._canvas.restore_region(self._backdrop)
        if self._decimals is not None:
            self._clock.set_text(f"{still.time:.{self._decimals}f} s")
            self._figure.draw_artist(self._clock)
        if self._cursor is not None:
            self._cursor.set_xdata([still.time] * 2)
            self._figure.draw_artist(self._cursor)
        image, marks = Image.new("RGB", self._size, "white"), Image.fromarray(np.asarray(self._canvas.buffer_rgba()))
        image.paste(Image.fromarray(self._shot.take(still, self._view).color))
        image.paste(marks, mask=marks)
        return np.asarray(image)

    def _add_bar(self, scale: Any, place: tuple[float, float, float, float]) -> None:
        column, axes = self._shot.setting.column, self._figure.add_axes(place)
        ticks = FuncFormatter(lambda share, _: f"{100 * share:.4g}%") if is_strain(column) else None
        self._figure.colorbar(scale, axes, location="bottom", format=ticks, ticks=MaxNLocator(5), extend="max")
        axes.text(-0.04, 0.4, literal(title_of(column)), ha="right", va="center", transform=axes.transAxes)
