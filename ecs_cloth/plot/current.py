"""A slice through flowing water."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import CenteredNorm, Normalize

from .. import checks
from ..checks import Floats
from ..components.labels import Color
from ..io.source import Source, still_of
from ..io.still import FrameData
from .common import prepare_axes

TITLES = {"velocity": "speed (m/s)", "pressure": "pressure (Pa)", "vorticity": "vorticity (1/s)"}
SLAB = 1.5  # spacings on each side of the plane, whose particles count
WET = 0.9  # spacings from the nearest of them
MOST_PIXELS = 600  # along a side
NEAREST = 12  # particles in the fit at each pixel
ARROWS = 28  # along the longer side


def flow(
    world: Source,
    field: str = "velocity",
    *,
    axis: str | None = None,
    at: float | None = None,
    limit: float | None = None,
    frame: int | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """Water's "velocity", "pressure" or "vorticity", in the plane across `axis` that lies `at` so many metres along it.

    By default that is through the middle of the water, across its thinnest side. Vorticity is positive anticlockwise.
    `limit` is the end of the colour scale. Cloth that crosses the plane is a black line.
    """
    if checks.text("field", field) not in TITLES:
        raise ValueError(f"unknown field {field!r}; {checks.nearest(field, TITLES)}")
    if axis is not None and axis not in ("x", "y", "z"):
        raise ValueError(f'axis must be "x", "y" or "z", not {axis!r}')
    limit, still = checks.optional(checks.positive)("limit", limit), still_of(world, frame)
    if not (waters := [part for part in still.waters if len(part.positions)]):
        raise ValueError("there is no water to plot")
    points, spacing = np.concatenate([part.positions for part in waters]), waters[0].spacing
    across = int(np.ptp(points, axis=0).argmin()) if axis is None else "xyz".index(axis)
    at = float(np.median(points[:, across])) if at is None else checks.number("at", at)
    shown, near = [k for k in range(3) if k != across], np.abs(points[:, across] - at) < SLAB * spacing
    if not near.any():
        raise ValueError(f"there is no water at {'xyz'[across]} = {at:g}")
    name = "water.pressure" if field == "pressure" else "water.velocity"
    values = np.concatenate([part.values[name] for part in waters])[near].reshape(near.sum(), -1)
    x, y, fit = _fitted(points[near][:, shown], values, spacing)

    axes: Axes = prepare_axes(ax, background)
    if field == "vorticity":
        image, colours = fit[..., 1, shown[1]] - fit[..., 2, shown[0]], "RdBu_r"
        scale: Normalize = CenteredNorm(halfrange=limit or float(np.nanpercentile(np.abs(image), 99)) or 1.0)
    else:
        image = fit[..., 0, 0] if field == "pressure" else np.linalg.norm(fit[..., 0, :], axis=2)
        low, high = np.nanpercentile(image, (0.2, 99.8))
        scale, colours = Normalize(low if field == "pressure" else 0.0, limit or high), "viridis"
    drawn = axes.pcolormesh(x, y, image, cmap=colours, norm=scale, rasterized=True)
    if field == "velocity" and np.nanmax(image) > 0:
        some = slice((every := max(len(x), len(y)) // ARROWS + 1) // 2, None, every)
        axes.quiver(x[some], y[some], *(fit[some, some, 0, k] for k in shown), color="w", angles="xy", pivot="middle")
    _draw_cloth(axes, still, across, at, shown)
    axes.figure.colorbar(
        drawn, ax=axes, shrink=0.7, label=TITLES[field], extend="max" if field == "velocity" else "both"
    )
    axes.set(xlabel=f"{'xyz'[shown[0]]} (m)", ylabel=f"{'xyz'[shown[1]]} (m)", aspect="equal")
    return axes


def _fitted(points: Floats, values: Floats, spacing: float) -> tuple[Floats, Floats, Floats]:
    """The pixels' x and y; and at each, a linear fit (3, k): the value, and its slopes. It is NaN where it is dry."""
    from scipy.spatial import KDTree

    low, high = points.min(axis=0) - spacing / 2, points.max(axis=0) + spacing / 2
    counts = np.ceil((high - low) / max(spacing / 2, (high - low).max() / MOST_PIXELS)).astype(int)
    x, y = (low[k] + (np.arange(counts[k]) + 0.5) * (high - low)[k] / counts[k] for k in range(2))
    pixels, layers = np.stack(np.meshgrid(x, y), axis=2), 1 + 2 * (len(points) > 1.5 * np.prod((high - low) / spacing))
    distances, nearest = KDTree(points).query(pixels, np.arange(1, min(NEAREST * layers, len(points)) + 1))
    terms = np.concatenate([np.ones((*nearest.shape, 1)), (points[nearest] - pixels[:, :, None]) / spacing], axis=3)
    weighted = (terms * np.exp(-((np.minimum(distances / spacing, 4.0)) ** 2))[..., None]).swapaxes(2, 3)
    fit = np.linalg.solve(weighted @ terms + np.diag((0, 1e-3, 1e-3)), weighted @ values[nearest])
    fit[..., 1:, :] /= spacing
    fit[distances[..., 0] > max(WET * spacing, x[-1] - x[len(x) - 2] if len(x) > 1 else 0.0)] = np.nan
    return x, y, fit


def _draw_cloth(axes: Axes, still: FrameData, across: int, at: float, shown: list[int]) -> None:
    for cloth in still.cloths:
        whole = np.append(cloth.live, True)[cloth.fixed.triangle_edges].all(axis=1)
        starts = cloth.positions[cloth.fixed.triangles[whole]]
        ends = np.roll(starts, 1, axis=1)
        before, after = starts[..., across] - at, ends[..., across] - at
        cut = (before > 0) != (after > 0)  # two sides of a triangle, or none
        points = starts[cut] + (ends - starts)[cut] * (before[cut] / (before - after)[cut])[:, None]
        axes.add_collection(LineCollection(list(points[:, shown].reshape(-1, 2, 2)), colors="k", linewidths=1.5))
