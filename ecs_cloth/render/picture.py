"""Drawing one frame: first what each sample shows, and then its colour, a band of rows at a time."""

import io
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from ..checks import Floats
from ..core.threads import available_threads, run_tasks
from ..geometry.rotation import basis
from ..io.still import FrameData
from ..kernels.memory import padded_length
from .kernels import shadow
from .kernels.normals import corner_normals
from .kernels.painting import paint
from .kernels.raster import NOTHING, Flats, Lens, fill, project, resolve
from .kernels.shading import BACKDROP, BAR, BEHIND_ALL, FLOOR, SOLID, WALL, WATER, Lighting, Surfaces
from .meshes import Mesh, meshes_of
from .pinhole import Pinhole
from .setting import Setting
from .water import lay_water

# Of a pixel, in x, for each of its rows of samples. No two share a column, so an upright edge has every shade too.
OFFSETS, MIDDLE = np.array([-1, 2, 0, -2, 1]) / 5, np.zeros(1)
NO_VALUE = 0.8  # a grey
MOST_TRIANGLES = 2**24  # single precision counts no further
BAND_SAMPLES = 50_000  # so that a band stays in the second-level cache
SHADOW_REACH = 1.2  # sizes of the action from its middle, within which things cast shadows
# Shares of the depth. Cloth that lies exactly on a solid, or a solid on the floor, must not fight with it.
RECESS = {SOLID: 1e-6, WALL: 2e-6, FLOOR: 3e-6, BACKDROP: 1 - BEHIND_ALL}


class Picture(NamedTuple):
    """What a camera sees. Row 0 is the top. Depth and entity are those at the middle of each pixel."""

    color: Any  # (h, w, 3) uint8 sRGB, or None if it was not asked for
    depth: Any  # (h, w) float32: m along the camera's axis; infinite for nothing
    entity: NDArray[np.int32]  # (h, w); -1 for nothing

    def _repr_png_(self) -> bytes | None:
        """For a notebook."""
        if self.color is None:
            return None
        Image.fromarray(self.color).save(data := io.BytesIO(), "PNG")
        return data.getvalue()


class _Scene:
    """All the meshes as one, along the camera's axes."""

    def __init__(self, meshes: list[Mesh], pinhole: Pinhole) -> None:
        self.meshes = meshes
        self.starts = np.cumsum([0, *(len(mesh.points) for mesh in meshes)])
        if (count := max(self.starts[-1], sum(len(mesh.faces) for mesh in meshes))) > MOST_TRIANGLES:
            raise ValueError(f"the scene has {count:,} triangles, over a picture's limit of {MOST_TRIANGLES:,}")
        self.points = pinhole.seen(np.concatenate([np.zeros((0, 3)), *(mesh.points for mesh in meshes)]))
        faces = (mesh.faces + start for mesh, start in zip(meshes, self.starts, strict=False))
        self.faces = np.concatenate([np.zeros((0, 3), int), *faces], dtype=np.int32)
        self.finishes = self.by_face([mesh.finish for mesh in meshes], np.int8)
        self._recess = self.by_face([RECESS.get(mesh.finish, 0.0) for mesh in meshes], np.float32)
        self._one_sided = self.by_face([mesh.one_sided for mesh in meshes], bool)

    def by_face(self, by_mesh: Any, dtype: Any) -> NDArray[Any]:
        return np.array(by_mesh, dtype).repeat(np.array([len(mesh.faces) for mesh in self.meshes], int))

    def flattened(self, points: Floats, chosen: Any, lens: Lens) -> tuple[Flats, int]:
        room = 2 * len(chosen := np.flatnonzero(chosen))
        flats = Flats(np.empty((room, 9)), *np.empty((3, room), np.int32))
        return flats, project(points, self.faces, chosen, self._one_sided, self._recess, lens, flats)


def draw(still: FrameData, pinhole: Pinhole, setting: Setting | None) -> Picture:
    """With no `setting`, only depth and entity."""
    if setting is not None:
        setting.palette.meet(still)
    with np.errstate(all="ignore"):  # a frame may be on its way to diverging
        scene = _Scene([mesh for mesh in meshes_of(still, pinhole, setting) if len(mesh.faces)], pinhole)
        looks = None if setting is None else (_surfaces(scene, setting), _lighting(scene, pinhole, setting))
    (width, height), offsets = pinhole.size, MIDDLE if setting is None else OFFSETS
    lens, is_water = Lens(pinhole.focal, *pinhole.center, width, height), scene.finishes == WATER
    layers = [scene.flattened(scene.points, own, lens) for own in (~is_water, is_water)[: 1 + bool(is_water.any())]]
    entities = scene.by_face([mesh.entity for mesh in scene.meshes], np.int32)
    picture = Picture(
        None if setting is None else np.empty((height, width, 3), np.uint8),
        np.full((height, width), np.inf, np.float32),
        np.full((height, width), NOTHING, np.int32),
    )
    rows, threads = min(max(BAND_SAMPLES // (width * len(offsets)), 2), height), available_threads()

    def draw_bands(first: int) -> None:
        nearest, owners = np.empty((2, len(layers), rows * len(offsets), padded_length(width)), np.float32)
        room = np.zeros((14, padded_length(len(offsets) * (width + 8))), np.float32)
        for top in range(first * rows, height, threads * rows):
            band = slice(top, top + rows)
            for layer, near, ids in zip(layers, nearest, owners, strict=True):
                fill(*layer, top, offsets, width, near, ids)
                resolve(near, ids, entities, len(offsets), picture.depth[band], picture.entity[band])
            if looks is not None:
                paint(*looks, lens, top, offsets, nearest, owners, room, picture.color.reshape(height, -1)[band])

    run_tasks([partial(draw_bands, first) for first in range(threads)], threads, width * height * len(offsets))
    with np.errstate(all="ignore"):
        lay_water(still, pinhole, None if setting is None else setting.light, *picture)
    return picture


def _surfaces(scene: _Scene, setting: Setting) -> Surfaces:
    meshes, count, vertices = scene.meshes, len(scene.faces), len(scene.points)
    (points, tints), (faces, kinds) = np.empty((2, vertices, 4), np.float32), np.empty((2, count, 4), np.float32)
    marks, images, tiles = (
        np.zeros((3, count, 4), np.float32),
        np.zeros((len(meshes), 4), np.int64),
        np.zeros((len(meshes), 2, 4)),
    )
    texels, stop = list[Any](), 0
    for k, mesh in enumerate(meshes):
        own = slice(stop, stop := stop + len(mesh.faces))
        _put(tints[scene.starts[k] : scene.starts[k + 1]], mesh.tints)
        _put(kinds[own], (mesh.finish, own.start, stop - 1))
        tiles[k] = mesh.tiles
        if mesh.uv is not None:
            marks[:, own, 0], marks[:, own, 1] = mesh.uv.T
        if mesh.lips_from is not None:
            marks[:, own, 2] = mesh.lips_from <= mesh.faces.T
        if mesh.texture is not None:
            images[k] = sum(map(len, texels)), *mesh.texture[:2], np.abs(marks[:, own, :2] - 0.5).max() > 0.501
            texels.append(mesh.texture.texels)
    _put(points, scene.points)
    _put(faces, scene.faces)
    normals, creases = np.empty((3, count, 4), np.float32), scene.by_face([mesh.crease for mesh in meshes], np.float32)
    room = np.empty(vertices, np.int32), np.empty(3 * count, np.int32), np.empty((count + vertices, 4))
    corner_normals(scene.points, scene.faces, creases, *room, normals)
    bar = np.full((BAR + 1, 4), NO_VALUE, np.float32)
    if setting.scale is not None:
        bar[:BAR] = setting.scale.get_cmap()(np.linspace(0, 1, BAR))
    numbers = scene.by_face(range(len(meshes)), np.int32)
    varies = (
        any(np.ndim(mesh.tints) > 1 for mesh in meshes),
        any(mesh.uv is not None or mesh.lips_from is not None for mesh in meshes),
    )
    atlas = texels[0] if len(texels) == 1 else np.concatenate([np.zeros((0, 3), np.uint8), *texels])
    return Surfaces(points, tints, faces, kinds, normals, marks, numbers, tiles, images, atlas, bar, *varies)


def _put(table: Any, values: Any) -> None:
    """Into its first three columns. NumPy is several times quicker by the column than by rows so short."""
    for axis, column in enumerate(np.transpose(values)):
        table[:, axis] = column


def _lighting(scene: _Scene, pinhole: Pinhole, setting: Setting) -> Lighting:
    sun, middle = pinhole.axes @ setting.light, pinhole.seen(setting.middle)
    vectors = np.array([sun, pinhole.axes[:, 2], middle, setting.background])
    # The map is laid out in the world, so that shadows do not crawl as the camera moves.
    axes = np.array([*basis(setting.light)[::-1], -setting.light]) @ pinhole.axes.T
    return Lighting(vectors, setting.size, _shadows(scene, axes, middle, setting.size, max(pinhole.size)))


def _shadows(scene: _Scene, axes: Floats, middle: Floats, size: float, pixels: int) -> shadow.Shadows:
    from scipy.ndimage import maximum_filter

    spread = int(np.ceil((shadow.WIDEST + 1) / shadow.TILE))  # tiles
    inner = int(np.clip(1.1 * pixels // shadow.TILE, 32, 128))
    tiles, border = inner + 4 * spread, 2 * spread * shadow.TILE
    side, axes = tiles * shadow.TILE, axes * inner * shadow.TILE / (2 * SHADOW_REACH * size)
    shift = np.array([side / 2, side / 2, 0]) - axes @ middle
    lens = Lens(0.0, 0.0, 0.0, side, side)
    casters = scene.by_face([mesh.casts_shadow for mesh in scene.meshes], bool)
    flats, nearest = scene.flattened(scene.points @ axes.T + shift, casters, lens), np.empty((side, side), np.float32)
    fill(*flats, 0, MIDDLE, side - border, nearest, None)
    nearest[:border] = nearest[-border:] = nearest[:, :border] = -np.inf
    highest = nearest.reshape(tiles, shadow.TILE, side).max(axis=1).T.reshape(tiles, shadow.TILE, tiles).max(axis=1).T
    highest, lift = maximum_filter(highest, 2 * spread + 1), 2 / float(np.linalg.norm(axes[0]))
    return shadow.Shadows(np.vstack([axes, shift]), side, nearest.ravel(), highest.ravel(), lift)
