"""Cloth laid flat, as it was cut."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from .. import checks
from ..checks import Floats
from ..components.labels import Color
from ..geometry.shape import MeshShape
from ..io.source import Source, still_of
from ..io.still import ClothPart
from ..render.fields import colour_scale
from .common import add_colour_bar, literal, prepare_axes

GAP = 0.08  # between cloths, of the last one's size


def pattern(
    world: Source,
    entity: int | str | None = None,
    *,
    color: str = "major_stress",
    limits: tuple[float, float] | None = None,
    frame: int | None = None,
    ax: Axes | None = None,
    background: Color | None = None,
) -> Axes:
    """A map on the flat pattern of one cloth, or of all side by side. The rest is as for `scene`.

    The pattern is a mesh's UVs, at life size, or the shape itself if that is flat. Torn faces are left out.
    """
    still = still_of(world, frame, color)
    cloths = [cloth for cloth in still.cloths if cloth.fixed.has_faces]
    if not (chosen := [cloth for cloth in cloths if entity in (None, cloth.name, cloth.entity)]):
        hint = checks.nearest(str(entity), [cloth.name for cloth in cloths])
        raise ValueError("there is no cloth with faces" + f" that is {entity!r}; {hint}" * (entity is not None))
    scale = colour_scale([still._replace(parts=[*chosen])], color, limits)
    outlines = [_flat(cloth) for cloth in chosen]
    axes: Axes = prepare_axes(ax, background)
    left = 0.0
    for index, (cloth, corners) in enumerate(zip(chosen, outlines, strict=True)):
        corners = corners - corners.min(axis=(0, 1)) + (left, 0)
        whole = np.append(cloth.live, True)[cloth.fixed.triangle_edges].all(axis=1)
        paint: Any = cloth.style.color or f"C{index}"
        if scale is not None and cloth.is_by_face(color):
            paint = scale.to_rgba(cloth.by_face(color)[whole])
        elif scale is not None:
            paint = scale.to_rgba(cloth.by_particle(color))[cloth.fixed.triangles[whole]].mean(axis=1)
        axes.add_collection(PolyCollection(list(corners[whole]), facecolors=paint, linewidths=0, antialiased=False))
        right, top = corners.max(axis=(0, 1))
        if len(chosen) > 1:
            axes.text((left + right) / 2, top, literal(cloth.name), ha="center", va="bottom", fontsize="small")
        left = right + GAP * max(right - left, top)
    axes.set(xlabel="u (m)", ylabel="v (m)", aspect="equal")
    axes.autoscale_view()
    if scale is not None:
        add_colour_bar(axes, color, scale, shrink=0.8)
    return axes


def _flat(cloth: ClothPart) -> Floats:
    """(f, 3, 2) m"""
    shape = cloth.fixed
    if not isinstance(shape, MeshShape):
        return shape.flat_view()[shape.triangles]
    if shape.uv is not None and (area := _area(uv := np.nan_to_num(shape.uv))) > 0:
        # UVs that fill the unit square have a scale of their own along each axis.
        sides, spans = np.diff(uv, axis=1), np.diff(shape.points[shape.triangles], axis=1)
        along = np.linalg.norm(sides[:, 1, ::-1, None] * spans[:, :1] - sides[:, 0, ::-1, None] * spans[:, 1:], axis=2)
        scales = along.sum(axis=0)
        return np.asarray(uv * scales * np.sqrt(shape.areas.sum() / (area * scales.prod())))
    if abs(_area(view := shape.flat_view()[shape.triangles]) / shape.areas.sum() - 1) < 1e-6:
        return view
    _, spread, ways = np.linalg.svd(shape.points - shape.points.mean(axis=0), full_matrices=False)
    if spread[2] > 1e-6 * spread[0]:
        raise ValueError(f"{cloth.name} is curved and has no UVs, so it has no flat pattern; use ec.plot.scene")
    return np.asarray((shape.points @ ways[:2].T)[shape.triangles])


def _area(corners: Floats) -> float:
    return float(np.abs(np.linalg.det(corners[:, 1:] - corners[:, :1])).sum() / 2)
