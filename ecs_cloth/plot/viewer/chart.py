"""The strain history, as SVG. It is redrawn several times a second, which matplotlib is too slow for."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from ...checks import Floats
from ...core.history import History

LEFT, RIGHT, TOP, BOTTOM = 38, 290, 22, 160  # of the axes, in a picture of 300 x 195
MOST_POINTS = 250


def chart(histories: list[History], colours: Mapping[str, Any], now: float) -> str:
    """Each cloth's peak strain, its threshold dashed, and a cross wherever it lost edges."""
    if not histories:
        return ""
    times = histories[0]["time"]
    starts = np.arange(0, len(times), len(times) // MOST_POINTS + 1)
    columns = [[_highest(values, starts) for values in _columns(history)] for history in histories]
    first, last = (2 * times[0] - times[1], times[-1]) if len(times) > 1 else (0.0, max([1.0, *times]))
    everything = np.concatenate([[0.0], *(values for own in columns for values in own[:2])])
    levels = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, everything[np.isfinite(everything)].max() or 1)

    def x(time: Any) -> Any:
        return np.interp(time, (first, last), (LEFT, RIGHT))

    def y(strain: Any) -> Any:
        return np.interp(strain, (0, levels[-1]), (BOTTOM, TOP))

    parts = [_text(LEFT, 12, "peak strain (%); dashed: threshold; \N{MULTIPLICATION SIGN}: tore", "start")]
    parts.append(_text((LEFT + RIGHT) / 2, 190, "time (s)"))
    for level in levels:
        parts += [
            _path(f"M{LEFT} {y(level):.1f}H{RIGHT}", "#e4e4e4"),
            _text(LEFT - 4, y(level) + 4, f"{level:g}", "end"),
        ]
    for time in MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(first, last):
        if first - 1e-9 <= time <= last + 1e-9:
            parts += [_path(f"M{x(time):.1f} {TOP}V{BOTTOM}", "#e4e4e4"), _text(x(time), 174, f"{time:g}", kind="time")]
    for history, (peaks, thresholds, tore) in zip(histories, columns, strict=True):
        colour, across = to_hex(colours.get(history.name, "0.5")), x(times[starts])
        crosses = (f"M{a - 3:.1f} {b - 3:.1f}l6 6m0 -6l-6 6" for a, b in np.c_[across, y(peaks)][tore > 0] if b == b)
        parts.append(f"<g><title>{html.escape(history.name)}</title>")
        parts.append(
            _path(_line(across, y(thresholds), thresholds), colour, 'class="threshold" stroke-dasharray="4 3"')
        )
        parts.append(_path(_line(across, y(peaks), peaks), colour, 'class="strain" stroke-width="1.5"'))
        parts.append(_path("".join(crosses), colour, 'class="tore"') + "</g>")
    parts.append(_path(f"M{x(now):.1f} {TOP}V{BOTTOM}", "#333", 'class="now"'))
    return f'<svg class="chart" viewBox="0 0 300 195" font-size="11" fill="#444">{"".join(parts)}</svg>'


def _columns(history: History) -> tuple[Floats, Floats, Floats]:
    """Strain and threshold in percent, and the edges lost, by frame."""
    peaks = np.where(history["live_edges"] > 0, 100 * history["peak_strain_before_tear"], np.nan)
    broken = np.nan_to_num(history["broken_total"])
    return peaks, 100 * history["threshold"], np.diff(broken, prepend=broken[:1])


def _highest(values: Floats, starts: Any) -> Floats:
    return np.fmax.reduceat(values, starts) if len(values) else values


def _line(x: Floats, y: Floats, values: Floats) -> str:
    """Broken where there is no value."""
    known = np.isfinite(values)
    goes_on = np.r_[False, known[:-1]]
    return "".join(f"{'L' if goes_on[k] else 'M'}{x[k]:.1f} {y[k]:.1f}" for k in np.flatnonzero(known))


def _path(steps: str, colour: str, more: str = "") -> str:
    return f'<path d="{steps}" stroke="{colour}" fill="none" {more}/>' * bool(steps)


def _text(x: float, y: float, words: str, anchor: str = "middle", kind: str = "") -> str:
    return f'<text class="{kind}" x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{words}</text>'
