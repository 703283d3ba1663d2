"""All that a frame shows, as painted triangles."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_rgb

from ..checks import Floats, Ints
from ..errors import MissingExtra
from ..geometry.rotation import basis
from ..io.export.pieces import FLOOR_COLOR, SOLID_COLOR, WATER_COLOR, muddied, muddiness
from ..io.still import ClothPart, FrameData, Part, SolidPart, WaterPart
from . import shapes
from .fields import at_corners
from .kernels.raster import NOTHING
from .kernels.shading import BACKDROP, CLOTH, FIELD, FLOOR, SOLID, TEXTURED, WALL, WATER
from .pinhole import Pinhole
from .setting import Setting
from .textures import Texture, texture_of
from .water import is_layered

LINE_COLOR, WALL_COLOR, FRAME_COLOR = "#3c424c", "#e4ecf2", "#8794a1"
THINNEST = 1 / 450  # of the picture's height: the radius of a line that would otherwise vanish
HORIZON = 1e4  # times the camera's height over a plane
WHITE = (1.0, 1.0, 1.0)
# A floor, or the near wall of a tank, hides nothing from outside, and lets the sun in.
_SEEN_FROM_WITHIN: dict[str, Any] = {"casts_shadow": False, "one_sided": True}


class Mesh(NamedTuple):
    entity: int
    finish: int
    points: Floats  # (v, 3) m
    faces: Ints  # (f, 3)
    tints: Any = WHITE  # (3,) or (v, 3)
    uv: Floats | None = None  # (f, 3, 2)
    texture: Texture | None = None
    lips_from: int | None = None  # its vertices from this one on are on the lips of tears
    crease: float = -0.2  # the least cosine between faces that are shaded as one smooth surface
    casts_shadow: bool = True
    one_sided: bool = False
    tiles: Any = 0.0  # of a floor: see `Surfaces`


def meshes_of(still: FrameData, pinhole: Pinhole, setting: Setting | None) -> Iterator[Mesh]:
    """With no `setting` they are not painted."""
    for cloth in still.cloths:
        yield _sheet(cloth, setting) if cloth.fixed.has_faces else _rope(cloth, pinhole, setting)
    for solid in (solid for solid in still.solids if not is_layered(solid)):
        yield from _solid(solid, pinhole, setting)
    for lines in still.of_kind("lines"):
        radius = float(lines.values.get("radius", 0.0))
        yield _lines(lines, lines.values["nodes"], lines.fixed[:, :2], radius, pinhole, LINE_COLOR)
    for water in (water for water in still.waters if not is_layered(water)):
        yield _water(water, still)
    if setting is not None and setting.ground is not None:
        points, faces = _plane(np.array([0, 0, setting.ground]), np.array([0.0, 0, 1]), pinhole)
        yield Mesh(NOTHING, BACKDROP, points, faces, **_SEEN_FROM_WITHIN)


def _sheet(cloth: ClothPart, setting: Setting | None) -> Mesh:
    surface = cloth.surface
    lips_from = len(cloth.positions) if len(surface.vertices) > len(cloth.positions) else None
    mesh = Mesh(cloth.entity, CLOTH, surface.vertices, surface.faces, lips_from=lips_from)
    mesh = mesh._replace(crease=0.6) if cloth.fixed.is_solid else mesh
    if setting is None:
        return mesh
    if setting.scale is not None:
        return _with_field(mesh, at_corners(cloth, setting.column), setting.scale)
    shades = cloth.filters[surface.particles] if "particles.wetness" in cloth.values else np.ones(1)
    if image := cloth.style.run_state.image:
        return mesh._replace(finish=TEXTURED, tints=shades * WHITE, uv=surface.uv, texture=texture_of(image))
    return mesh._replace(tints=shades * setting.palette.colours[cloth.name])


def _rope(rope: ClothPart, pinhole: Pinhole, setting: Setting | None) -> Mesh:
    radii = _radii(rope.positions, float(rope.values.get("thickness", 0.0)) / 2, pinhole)
    points, faces, owners = shapes.rods(rope.positions, rope.edges, radii)
    if setting is None:
        return Mesh(rope.entity, CLOTH, points, faces)
    if setting.scale is None:
        return Mesh(rope.entity, CLOTH, points, faces, rope.shades[owners, None] * setting.palette.colours[rope.name])
    values = rope.by_particle(setting.column)[owners[faces]]
    return _with_field(Mesh(rope.entity, FIELD, points, faces), values, setting.scale)


def _with_field(mesh: Mesh, values: Floats, scale: Any) -> Mesh:
    """`values` is (f, 3). They are blended over each face before they are coloured, so every colour is on the bar."""
    uv = np.zeros((*values.shape, 2))
    uv[..., 0] = ((values - scale.norm.vmin) / (scale.norm.vmax - scale.norm.vmin)).clip(-1e6, 1e6)
    if (is_missing := np.isnan(values)).any():
        known = np.nansum(uv[..., 0], axis=1, keepdims=True) / np.maximum((~is_missing).sum(axis=1, keepdims=True), 1)
        uv = np.dstack([np.where(is_missing, known, uv[..., 0]), is_missing])
    return mesh._replace(finish=FIELD, uv=uv)


def _lines(part: Part, nodes: Floats, edges: Ints, radius: float, pinhole: Pinhole, color: str) -> Mesh:
    points, faces, _ = shapes.rods(nodes, edges, _radii(nodes, radius, pinhole))
    return Mesh(part.entity, SOLID, points, faces, to_rgb(part.style.color or color))


def _radii(nodes: Floats, radius: float, pinhole: Pinhole) -> Floats:
    return np.maximum(radius, pinhole.pixel_widths(nodes) * max(THINNEST * pinhole.size[1], 0.6))


def _solid(solid: SolidPart, pinhole: Pinhole, setting: Setting | None) -> Iterator[Mesh]:
    nodes, color = solid.values["nodes"], solid.style.color
    if solid.kind == "plane":
        points, faces = _plane(nodes[0], nodes[1] - nodes[0], pinhole)
        axes = np.array(basis(nodes[1] - nodes[0])) / tile_for(1.0 if setting is None else setting.size)
        tiles = np.c_[axes @ pinhole.axes.T, axes @ (pinhole.position - nodes[0])]
        yield Mesh(solid.entity, FLOOR, points, faces, to_rgb(color or FLOOR_COLOR), tiles=tiles, **_SEEN_FROM_WITHIN)
    elif solid.kind == "room":
        walls = shapes.inward(nodes, solid.fixed)
        yield Mesh(solid.entity, WALL, nodes, walls, to_rgb(color or WALL_COLOR), crease=0.8, **_SEEN_FROM_WITHIN)
        edges = _lines(solid, nodes, shapes.sharp_edges(nodes, walls), 0.0, pinhole, FRAME_COLOR)
        yield edges._replace(casts_shadow=False)
    elif solid.kind == "round":
        # Enough sides to keep its outline within a quarter of a pixel.
        pixels = float(solid.values["radius"]) / max(pinhole.pixel_widths(nodes).min(), 1e-9)
        points, faces = solid.mesh(nodes, sides=4 * int(np.clip(np.ceil(np.pi * np.sqrt(pixels) / 2), 3, 48)))
        yield Mesh(solid.entity, SOLID, points, faces, to_rgb(color or SOLID_COLOR), one_sided=True)
    else:
        crease = 0.3 if solid.values.keys() & {"lattice", "turn"} else 0.75  # terrain and traced shapes are rough
        yield Mesh(solid.entity, SOLID, *solid.mesh(nodes), to_rgb(color or SOLID_COLOR), crease=crease)


def tile_for(size: float) -> float:
    """m: the side of a floor's tiles, a round number, under action of this size."""
    power = 10 ** np.floor(np.log10(size / 4))
    return float(max(step * power for step in (1, 2, 5) if step * power <= 1.001 * size / 4))


def _plane(point: Floats, normal: Floats, pinhole: Pinhole) -> tuple[Floats, Ints]:
    return shapes.endless(point, normal, pinhole.position, HORIZON * abs(float((pinhole.position - point) @ normal)))


def _water(water: WaterPart, still: FrameData) -> Mesh:
    try:
        points, faces, nearest = water.mesh(still.cloths)
    except MissingExtra:
        points, faces, nearest = shapes.drops(water.positions, 0.9 * water.spacing)
    tints: Any = to_rgb(water.style.color or WATER_COLOR)
    if water.concentrations is not None:
        tints = muddied(tints, muddiness(water.concentrations[nearest]))
    return Mesh(water.entity, WATER, points, faces, tints)
