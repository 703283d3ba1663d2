"""Histories, against time or against each other."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from ..components.labels import Color, Style
from ..core.history import History
from ..io.run import Run
from ..io.source import Source, check_source
from ..world import state_of
from .common import literal, prepare_axes

_PEAKS = ("peak_strain", "peak_strain_before_tear")
_STRAINS = (*_PEAKS, "mean_strain", "threshold", "extra_strain")
_UNITS = {"kinetic_energy": " (J)", "elastic_energy": " (J)", "pin_force": " (N)", "peak_speed": " (m/s)"}
_UNITS |= dict.fromkeys(("mass", "poured", "drained", "absorbed", "sediment", "sediment_out", "cut", "fill"), " (kg)")
_UNITS |= {"tear_energy": " (J)", "tear_length": " (m)", "potential_energy": " (J)", "travel": " (m)", "time": " (s)"}
_UNITS |= dict.fromkeys(("force", "force_x", "force_y", "force_z"), " (N)")
_DASHES = ("-", "-.", ":")
_MOST_IN_LEGEND = 12
_Line = tuple[History, Color | None]


def strain_history(
    world: Source,
    entities: int | str | Sequence[int | str] | None = None,
    *,
    column: str = "peak_strain",
    label: str | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """A line for each cloth, with its threshold dashed and a mark in each frame in which it tore.

    `column` is any column of `world.history`. To compare worlds or runs, pass the same `ax` and a `label` for each.
    """
    lines = _lines(world, entities, column)
    axes: Axes = prepare_axes(ax, background)
    for history, color in lines:
        name = history.name if label is None else label if len(lines) == 1 else f"{label}: {history.name}"
        draw_history(axes, history, column, literal(name), color)
    label_history(axes, column)
    return axes


def against(
    world: Source,
    column: str,
    x: str,
    entities: int | str | Sequence[int | str] | None = None,
    *,
    x_entity: int | str | None = None,
    label: str | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """One column of the history against another, as "force" against "travel".

    `x` is each entity's own, or that of `x_entity`: the moving jaw's, say, for the force on the fixed one.
    """
    chosen, source = _lines(world, entities, column), cast(Any, world)
    lines = [(own, color, (own if x_entity is None else source.history(x_entity))[x]) for own, color in chosen]
    axes: Axes = prepare_axes(ax, background)
    for history, color, along in lines:
        name = history.name if label is None else label if len(lines) == 1 else f"{label}: {history.name}"
        axes.plot(along, history[column], color=color, label=literal(name), lw=1.5)
    label_history(axes, column, x)
    return axes


def draw_histories(axes: Axes, source: Source, column: str, colors: Mapping[str, Color]) -> None:
    """As `strain_history`, in the `colors` that the cloths of those names have in a picture."""
    for history, color in _lines(source, None, column):
        draw_history(axes, history, column, literal(history.name), colors.get(history.name, color))
    label_history(axes, column)


def usual_column(runs: Sequence[Source]) -> str:
    """Water alone has no strain."""
    return "peak_strain" if any(run.history().cloths for run in runs) else "kinetic_energy"


def label_history(axes: Axes, column: str, x: str = "time") -> None:
    for axis, name in ((axes.xaxis, x), (axes.yaxis, column)):
        axis.set_label_text(literal(name.replace("_", " ").strip()) + _UNITS.get(name, ""))
        if name in _STRAINS:
            axis.set_major_formatter(PercentFormatter(xmax=1))
    axes.grid(alpha=0.25)
    _legend(axes)


def _lines(source: Source, entities: Any, column: str) -> list[_Line]:
    check_source(source)
    whole = source.history()
    colors: dict[Any, Color | None]
    if isinstance(source, Run):
        owners: list[Any] = list(source._histories)  # noqa: SLF001
        colors = {part.name: part.style.color for part in source._still().parts} if len(source.frames) else {}  # noqa: SLF001
    else:
        owners = sorted({*whole.cloths, *state_of(source).log.recorded.entities()})
        colors = {state_of(source).label(entity): style.color for entity, style in source.get_component(Style)}
    if entities is not None:
        wanted: Any = [entities] if isinstance(entities, int | np.integer | str) else entities
        chosen = [source.history(entity) for entity in wanted]
        for history in chosen:
            history[column]  # raises if it has none
    else:
        found = [whole.cloths.get(owner) or source.history(owner) for owner in owners]
        if not (chosen := [history for history in found if column in history] or [whole] * (column in whole)):
            known = dict.fromkeys(name for history in [whole, *found] for name in history)
            raise ValueError(f"column: no history has {column!r}; there are {', '.join(known)}")
    return [(history, colors.get(history.name)) for history in chosen]


def draw_history(axes: Axes, history: History, column: str, name: str, color: Color | None) -> None:
    time, values = history["time"], history[column]
    if column in _PEAKS:
        values = np.where(history["live_edges"] > 0, values, np.nan)  # not the -1 of a cloth with no edge left
    alike = sum(line.get_gid() == "history" and line.get_color() == color for line in axes.lines)
    (line,) = axes.plot(time, values, _DASHES[alike % 3], color=color, label=name, lw=1.5, gid="history")
    if "broken_total" not in history:
        return
    color = line.get_color()  # type: ignore[assignment]
    if column in _PEAKS and np.isfinite(history["threshold"]).any():
        axes.plot(time, history["threshold"], "--", color=color, lw=1, alpha=0.7, gid="threshold")
    tore = np.diff(np.nan_to_num(history["broken_total"]), prepend=0) > 0
    if tore.any():
        heights = history["peak_strain_before_tear"] if column in _PEAKS else values
        axes.plot(time[tore], heights[tore], "x", color=color, ms=4.5, mew=1, gid="tore")


def _legend(axes: Axes) -> None:
    handles = axes.get_legend_handles_labels()[0]
    if len(handles) > _MOST_IN_LEGEND:
        handles = []
    drawn = {line.get_gid() for line in axes.lines}
    if "threshold" in drawn:
        handles.append(Line2D([], [], color="0.4", ls="--", lw=1, label="threshold"))
    if "tore" in drawn:
        handles.append(Line2D([], [], color="0.4", ls="", marker="x", ms=4.5, label="tore"))
    if handles:
        axes.legend(handles=handles, fontsize="small")
