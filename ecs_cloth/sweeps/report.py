"""A sweep's table and plot."""

import csv
import math
from pathlib import Path
from typing import Any

import numpy as np

from ..checks import Floats
from ..core.files import atomic, number_cell, text_cell
from ..core.history import History
from ..io.outputs import publishing
from ..kernels.strain import COLUMNS
from .cases import Case, Outcome

Row = dict[str, Any]
Results = list[tuple[Case, Outcome]]
MEASURES = ("peak_strain", "first_tear_time", "broken_total", "peak_pin_force", "final_peak_strain")
JOB, FILES = "sweep", ("sweep.csv", "sweep.png")
_MOST_PANELS = 6


def rows_of(results: Results) -> list[Row]:
    rows = []
    for case, outcome in results:
        for name, history in outcome.histories.items() or [("", {})]:
            rows.append(
                {
                    **case.values,
                    "entity": name,
                    **_summary(history),
                    "warnings": outcome.warnings,
                    "error": outcome.error,
                }
            )
    return rows


def _summary(history: dict[str, Floats]) -> Row:
    """`MEASURES`, and the last value of each column that a plug-in recorded."""
    if not len(history.get("time", ())):
        return dict.fromkeys(MEASURES, math.nan)
    recorded = {
        f"final_{name}": float(column[-1]) for name, column in history.items() if name not in ("time", *COLUMNS)
    }
    if "broken_total" not in history:  # it is no cloth
        force = (
            {"peak_pin_force": float(np.fmax.reduce(history["force"]))} if {"force", "travel"} <= history.keys() else {}
        )
        return dict.fromkeys(MEASURES, math.nan) | force | recorded
    tore = history["time"][history["broken_total"] > 0]
    values = (
        np.fmax.reduce(history["peak_strain_before_tear"]),
        tore[0] if len(tore) else math.nan,
        np.fmax.reduce(history["broken_total"]),
        np.fmax.reduce(history["pin_force"]),
        history["peak_strain"][-1],
    )
    return dict(zip(MEASURES, map(float, values), strict=True)) | recorded


def write_report(results: Results, folder: Path) -> None:
    rows = rows_of(results)
    columns = sorted(dict.fromkeys(key for row in rows for key in row), key=lambda key: key in ("warnings", "error"))
    with publishing(folder, JOB) as staging:
        with atomic(staging / FILES[0]) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(map(text_cell, columns))
            writer.writerows([_cell(row.get(column, "")) for column in columns] for row in rows)
        with atomic(staging / FILES[1]) as draft:
            _figure(results).savefig(draft, dpi=130)


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "" if math.isnan(value) else number_cell(value)
    return text_cell(value) if isinstance(value, str) else str(value)


def _figure(results: Results) -> Any:
    """A panel for each cloth, with a line for each case."""
    from matplotlib import colormaps
    from matplotlib.figure import Figure

    from ..plot.common import literal
    from ..plot.history import draw_history, label_history

    cloths = list(
        dict.fromkeys(name for _, outcome in results for name, own in outcome.histories.items() if "peak_strain" in own)
    )[:_MOST_PANELS] or [""]
    figure = Figure((8, 1.2 + 3.2 * len(cloths)), layout="constrained")
    count = len(results)
    colors = (colormaps["tab10"](range(count)) if count <= 10 else colormaps["viridis"](np.linspace(0, 1, count)))[
        :, :3
    ].tolist()
    for name, axes in zip(cloths, figure.subplots(len(cloths), squeeze=False)[:, 0], strict=True):
        for (case, outcome), (red, green, blue) in zip(results, colors, strict=True):
            if name in outcome.histories:
                label = literal(", ".join(map(str, case.values.values())))
                draw_history(axes, History(name, outcome.histories[name]), "peak_strain", label, (red, green, blue))
        label_history(axes, "peak_strain")
        axes.set_title(literal(name))
        if (legend := axes.get_legend()) is not None:
            legend.set_title(literal(",\n".join(results[0][0].values)), {"size": "small"})
    return figure
