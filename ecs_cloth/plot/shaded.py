"""The scene in three dimensions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import to_rgba_array
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection

from .. import checks
from ..checks import Bools, Floats, Ints
from ..components.labels import Color
from ..errors import MissingExtra
from ..geometry import topology
from ..io.export.pieces import FLOOR_COLOR, WATER_COLOR, colour_of, muddied, muddiness
from ..io.source import Source, still_of
from ..io.still import FrameData, SolidPart
from ..render.fields import colour_scale
from .box import frame_3d
from .common import add_colour_bar, prepare_axes

_LIGHT = np.array([0.3, -0.55, 0.78])
_SHRUNK = 0.96  # matplotlib sorts whole triangles by depth, so a ball would show through cloth that lies on it
_BODY = 200  # triangles; a closed mesh with more is a body that may be dressed


def scene(
    world: Source,
    *,
    color: str = "strain",
    limits: tuple[float, float] | None = None,
    elevation: float = 22,
    azimuth: float = -65,
    frame: int | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """Shaded cloths, water and colliders, on 3D axes: of a world as it is, or of a run after `frame` or at its end.

    `color` is "strain", "damage", "tear_time", "style" for each cloth's own colour, or a column of `world.particles`
    or `world.edges`. `limits` are the ends of the colour bar; by default the top 1% of values saturate it.
    `color` may also be a field of `face_strains` or `face_stresses`, as "warp_strain" or "major_stress".
    """
    still = still_of(world, frame, color)
    scale = colour_scale([still], color, limits)
    axes = prepare_axes(ax, background, three_d=True)
    set_stage(axes, (extent := extent_of([still])), still, color, scale, elevation, azimuth)
    draw_still(axes, still, extent, color, scale)
    result: Axes = axes
    return result


def extent_of(stills: list[FrameData]) -> Floats:
    """Points that a picture of all these stills must hold."""
    points = [still.framed() for still in stills]
    points += [
        solid.mesh(points[0])[0] for still in stills for solid in still.solids if solid.kind in ("round", "mesh")
    ]
    return np.concatenate(points)


def set_stage(
    axes: Any,
    extent: Floats,
    still: FrameData,
    column: str,
    scale: ScalarMappable | None,
    elevation: float,
    azimuth: float,
) -> None:
    axes.computed_zorder = False
    axes.view_init(checks.number("elevation", elevation), checks.number("azimuth", azimuth))
    frame_3d(axes, np.concatenate([extent, *_planes(still, extent)]))
    if scale is not None:
        add_colour_bar(axes, column, scale, shrink=0.55, pad=0.08)


def draw_still(axes: Any, still: FrameData, extent: Floats, column: str, scale: ScalarMappable | None) -> None:
    triangles, colours = [np.zeros((0, 3, 3))], [np.zeros((0, 4))]
    for index, cloth in enumerate(still.cloths):
        own = to_rgba_array([cloth.style.color or f"C{index}"])
        paint = own.repeat(len(cloth.positions), axis=0) if scale is None else scale.to_rgba(cloth.by_particle(column))
        paint[:, :3] *= cloth.filters if scale is None else 1.0
        surface = cloth.surface
        triangles.append(surface.vertices[surface.faces])
        colours.append(paint[surface.particles[surface.faces]].mean(axis=1))
        if scale is not None and cloth.is_by_face(column):
            colours[-1] = scale.to_rgba(cloth.on_surface(column))
        if not len(surface.faces) and len(edges := cloth.edges):
            rope = Line3DCollection(cloth.positions[edges], colors=paint[edges].mean(axis=1), lw=2, zorder=3)
            axes.add_collection(rope, autolim=False)
    for water in still.waters:
        tint = to_rgba_array([water.style.color or WATER_COLOR])
        try:
            vertices, faces, nearest = water.mesh(still.cloths)
        except MissingExtra:
            axes.scatter(*water.positions.T, s=4, color=tint, lw=0, zorder=3)
            continue
        triangles.append(vertices[faces])
        colours.append(tint.repeat(len(faces), axis=0))
        if water.concentrations is not None:
            colours[-1][:, :3] = muddied(tint[0], muddiness(water.concentrations[nearest[faces]].mean(axis=1)))
    for solid in still.solids:
        if solid.kind in ("round", "mesh"):
            triangles.append(_small_triangles(solid, still))
            colours.append(to_rgba_array([colour_of(solid)]).repeat(len(triangles[-1]), axis=0))
    corners, margin = np.concatenate(triangles), 0.1 * np.ptp(extent, axis=0).max() if len(extent) else 0.0
    lower, upper = extent.min(axis=0, initial=np.inf) - margin, extent.max(axis=0, initial=-np.inf) + margin
    in_view = ((corners >= lower) & (corners <= upper)).all(axis=2).any(axis=1)
    # One collection, because matplotlib sorts by depth within a collection but not between them.
    _add_shaded(axes, corners[in_view], np.concatenate(colours)[in_view])
    if planes := _planes(still, extent):
        axes.add_collection(Poly3DCollection(planes, facecolors=FLOOR_COLOR, zorder=1), autolim=False)


def _planes(still: FrameData, extent: Floats) -> list[Floats]:
    return [solid.mesh(extent)[0] for solid in still.solids if solid.kind == "plane" and len(extent)]


def _small_triangles(solid: SolidPart, still: FrameData) -> Floats:
    """(t, 3, 3): small ones, so that sorting by depth works."""
    vertices, faces = solid.mesh(np.zeros((0, 3)), _SHRUNK)
    triangles: Floats = vertices[faces]
    while solid.kind == "mesh" and 0 < len(triangles) < 3000:
        a, b, c = triangles.transpose(1, 0, 2)
        ab, bc, ca = (a + b) / 2, (b + c) / 2, (c + a) / 2
        triangles = np.concatenate([np.stack(t, axis=1) for t in ((a, ab, ca), (b, bc, ab), (c, ca, bc), (ab, bc, ca))])
    areas = topology.area_vectors(vertices, faces)
    is_closed = np.linalg.norm(areas.sum(axis=0)) < 0.05 * np.linalg.norm(areas, axis=1).sum()
    for cloth in still.cloths if solid.kind == "mesh" and len(faces) > _BODY and is_closed else ():
        triangles = triangles[~_are_covered(triangles, cloth.surface.vertices, cloth.surface.faces)]
    return triangles


def _are_covered(triangles: Floats, vertices: Floats, faces: Ints) -> Bools:
    """Which of a body's lie just under a cloth, away from its border. They would show through it."""
    from scipy.spatial import KDTree

    inner = np.setdiff1d(faces, topology.borders(faces, len(vertices)))
    if not len(inner) or not np.isfinite(vertices).all():
        return np.zeros(len(triangles), bool)
    reach = 0.7 * np.median(topology.lengths(vertices, faces[:, :2]))
    return np.asarray((KDTree(vertices[inner]).query(triangles, distance_upper_bound=reach)[0] < reach).all(axis=1))


def _add_shaded(axes: Any, triangles: Floats, colours: Floats) -> None:
    if len(triangles):
        normals = np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0])
        facing = np.abs(normals @ _LIGHT) / np.maximum(np.linalg.norm(normals, axis=1), 1e-300)
        colours[:, :3] = np.minimum(colours[:, :3] * (0.55 + 0.45 * facing[:, None]) + 0.16 * facing[:, None] ** 4, 1)
        # An outline in the face's own colour closes the hairline gaps that antialiasing leaves.
        shaded = Poly3DCollection(triangles, facecolors=colours, edgecolors=colours, linewidths=0.3, zorder=2)
        axes.add_collection(shaded, autolim=False)
