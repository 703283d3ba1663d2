"""The scene in three dimensions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.ticker import PercentFormatter
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from .. import checks
from ..checks import Floats
from ..components.cloth import Cloth
from ..components.colliders import Collider, PlaneCollider
from ..components.labels import Color
from ..world import World
from .common import literal, prepare_axes, style_of
from .solids import frame_3d, plane_corners, solid_triangles

_LIGHT = np.array([0.3, -0.55, 0.78])
_SOLID, _FLOOR = "#b4b8c0", "#e6e6e6"


def scene(
    world: World,
    *,
    color: str = "strain",
    limits: tuple[float, float] | None = None,
    elevation: float = 22,
    azimuth: float = -65,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """Shaded cloths and colliders, on 3D axes.

    `color` is "strain", "style" for each cloth's own colour, or a column of `world.particles` or
    `world.edges`. `limits` are the ends of the colour bar; by default the top 1% of values saturate it.
    """
    cloths = world.get_component(Cloth) if isinstance(world, World) else []
    values = [] if color == "style" else [_particle_values(world, cloth, color) for _, cloth in cloths]
    scale = _colour_scale(values, limits, color)
    axes: Any = prepare_axes(world, ax, background, three_d=True)
    axes.computed_zorder = False
    axes.view_init(checks.number("elevation", elevation), checks.number("azimuth", azimuth))

    triangles, colours, points = [np.zeros((0, 3, 3))], [np.zeros((0, 4))], [np.zeros((0, 3))]
    for index, (entity, cloth) in enumerate(cloths):
        if not np.isfinite(cloth.positions).all():  # diverged
            continue
        own = to_rgba_array([style_of(world, entity).color or f"C{index}"])
        paint = scale.to_rgba(values[index]) if values else own.repeat(len(cloth.positions), axis=0)
        points.append(_without_scraps(cloth))
        surface = cloth.surface()
        triangles.append(surface.vertices[surface.faces])
        colours.append(paint[surface.particles[surface.faces]].mean(axis=1))
        if not len(surface.faces) and len(cloth.edges):
            rope = Line3DCollection(
                cloth.positions[cloth.edges], colors=paint[cloth.edges].mean(axis=1), lw=2, zorder=3
            )
            axes.add_collection(rope, autolim=False)
    colliders = [collider for _, collider in world.get_component(Collider)]
    for collider in colliders:
        triangles.append(solid := solid_triangles(collider, np.concatenate(points)))
        colours.append(to_rgba_array(_SOLID).repeat(len(solid), axis=0))
        points.append(solid.reshape(-1, 3))
    extent, faces = np.concatenate(points), np.concatenate(triangles)
    margin = 0.1 * np.ptp(extent, axis=0).max() if len(extent) else 0.0
    lower, upper = extent.min(axis=0, initial=np.inf) - margin, extent.max(axis=0, initial=-np.inf) + margin
    in_view = ((faces >= lower) & (faces <= upper)).all(axis=2).any(axis=1)
    # One collection, because matplotlib sorts by depth within a collection but not between them.
    _add_shaded(axes, faces[in_view], np.concatenate(colours)[in_view])
    planes = [plane_corners(plane, extent) for plane in colliders if isinstance(plane, PlaneCollider) and len(extent)]
    if planes:
        axes.add_collection(Poly3DCollection(planes, facecolors=_FLOOR, zorder=1), autolim=False)
    frame_3d(axes, np.concatenate([extent, *planes]))
    if values:
        percent = PercentFormatter(xmax=1) if color == "strain" else None
        bar = axes.figure.colorbar(scale, ax=axes, shrink=0.55, pad=0.08, format=percent, extend="max")
        bar.set_label(literal(color), color=axes.xaxis.label.get_color())
        bar.ax.tick_params(colors=axes.xaxis.label.get_color())
    result: Axes = axes
    return result


def _without_scraps(cloth: Cloth) -> Floats:
    """The positions to frame. A few flung particles would otherwise shrink all else to a dot."""
    pieces = cloth.pieces()
    sizes = np.bincount(pieces[pieces >= 0])
    framed: Floats = cloth.positions[(pieces >= 0) & (sizes[pieces] >= 0.02 * sizes.max())]
    return framed


def _particle_values(world: World, cloth: Cloth, column: str) -> Floats:
    """(n,): a particle column, or the highest value among each particle's live edges."""
    if column in world.particles:
        own = world.particles[column][cloth.rows]
        return np.array(own if own.ndim == 1 else np.linalg.norm(own, axis=1), dtype=np.float64)
    if column != "strain" and (column not in world.edges or world.edges[column].ndim > 1):
        raise ValueError(f'color must be "strain", "style" or a column of the stores, not {column!r}')
    on_edges = cloth.strains if column == "strain" else world.edges[column][cloth.edge_rows][cloth.live]
    values = np.full(len(cloth.positions), np.nan)
    np.fmax.at(values, cloth.edges.ravel(), on_edges.astype(float).repeat(2))
    return np.where(np.isfinite(values), values, 0.0)


def _colour_scale(values: list[Floats], limits: tuple[float, float] | None, column: str) -> ScalarMappable:
    if limits is None:
        everything = np.nan_to_num(np.concatenate(values)) if values else np.zeros(1)
        low, high = 0.0 if column == "strain" else everything.min(), float(np.percentile(everything, 99))
        high = high if high > low else max(everything.max(), low + 1e-3)
    else:
        low, high = checks.array("limits", limits, (2,))
        if not low < high:
            raise ValueError(f"limits must be (low, high), not {limits}")
    return ScalarMappable(Normalize(low, high), "viridis")


def _add_shaded(axes: Any, triangles: Floats, colours: Floats) -> None:
    if len(triangles):
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        facing = np.abs(normals @ _LIGHT) / np.maximum(np.linalg.norm(normals, axis=1), 1e-300)
        colours[:, :3] = np.minimum(colours[:, :3] * (0.55 + 0.45 * facing[:, None]) + 0.16 * facing[:, None] ** 4, 1)
        # An outline in the face's own colour closes the hairline gaps that antialiasing leaves.
        shaded = Poly3DCollection(triangles, facecolors=colours, edgecolors=colours, linewidths=0.3, zorder=2)
        axes.add_collection(shaded, autolim=False)
