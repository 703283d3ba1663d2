"""Drawing stills in viser's scene."""

import importlib.util
from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.colors import to_rgb

from ...checks import Floats
from ...geometry import topology
from ...geometry.rotation import basis
from ...io.export.meshes import glb
from ...io.export.pieces import FLOOR_COLOR, Names, Piece, linear, muddied, muddiness, pieces_of
from ...io.still import ClothPart, FrameData, Part
from ...render import shapes
from ...render.fields import Palette, at_corners
from ...render.meshes import FRAME_COLOR, LINE_COLOR, WALL_COLOR, tile_for
from .bands import AMBIENT, COUNT, NO_VALUE, Bands, paint_for, sliced

TEAR_ON_FIELD, TEAR_ON_STYLE = (1.0, 0.1, 0.1), (0.0, 0.0, 0.0)
MOST_LABELS = 24
_CLEAR: dict[str, Any] = {"side": "front", "opacity": 0.7}  # water
_FILL, _DAYLIGHT = 0.4, 1.0  # an ambient light; and that with what viser's own give an upright face, roughly
_SKY = 2.5  # the environment's light, which shades all but bands, while they have theirs


class Stage:
    """Nodes are named by entity id, so that no name of a user's is read as a path."""

    def __init__(self, scene: Any, around: Floats, on_cloth: Callable[[int, Any], None]) -> None:
        self._scene, self._around, self._on_cloth = scene, around, on_cloth
        self._size = float(np.ptp(around, axis=0).max())
        self._frames: dict[str, Any] = {}
        self._nodes: dict[str, tuple[Any, tuple[Any, ...]]] = {}  # each with what it was last given
        self._shown: set[str] = set()
        self._turn = 0
        self._surfaces = importlib.util.find_spec("pysplashsurf") is not None
        self._is_even: bool | None = None  # whether the light is that for bands
        self.palette = Palette()
        self.settled = True  # false while a textured mesh is still loading out of sight

    def clear(self) -> None:
        for node in (*(own for own, _ in self._nodes.values()), *self._frames.values()):
            node.remove()

    def draw(self, still: FrameData, bands: Bands | None) -> None:
        """In `bands` of a field or, with None, in each cloth's own style."""
        self._shown, self._turn, self.settled = set(), 1 - self._turn, not self.settled
        self.palette.meet(still)
        self._set_light(even=bands is not None)
        counts, textured = Counter[str](), False

        def name_of(part: Part) -> str:
            counts[name := f"/{part.kind} {part.entity}"] += 1
            return f"{name} {counts[name]}"

        for piece in pieces_of(still, self._around, water=self._surfaces):
            if isinstance(part := piece.part, ClothPart):
                textured |= self._draw_cloth(
                    name_of(part), part, piece._replace(color=self.palette.colours[part.name]), bands
                )
            elif part.kind == "plane":
                self._draw_floor(name_of(part), part)
            elif piece.sediment is not None:
                self._draw_shades(
                    name_of(part), piece, muddiness(piece.sediment), muddied(piece.color, np.arange(COUNT) / COUNT)
                )
            else:
                looks = (
                    _CLEAR if part.kind == "water" or "clarity" in part.values else {"flat_shading": _is_faceted(piece)}
                )
                self._mesh(name_of(part), piece.vertices, piece.cells, piece.color, **looks)
        for room in still.of_kind("room"):
            name, walls = name_of(room), shapes.inward(nodes := room.values["nodes"], room.fixed)
            color = to_rgb(room.style.color or WALL_COLOR)
            self._mesh(name, nodes, walls, color, side="front", opacity=0.45, flat_shading=True, cast_shadow=False)
            self._lines(f"{name} edges", nodes[shapes.sharp_edges(nodes, walls)], to_rgb(FRAME_COLOR), 2)
        for lines in still.of_kind("lines"):
            self._lines(
                name_of(lines), lines.values["nodes"][lines.fixed[:, :2]], to_rgb(lines.style.color or LINE_COLOR), 4
            )
        for water in () if self._surfaces else still.waters:
            self._put(name_of(water), self._scene.add_point_cloud, water.positions, (74, 155, 224), water.spacing)
        for cloth in still.cloths[:MOST_LABELS]:
            self._draw_name(cloth)
        self.settled |= not textured
        for name in self._nodes.keys() - self._shown:  # a hidden one could still be picked up
            self._nodes.pop(name)[0].remove()

    def _set_light(self, even: bool) -> None:
        if even != self._is_even:
            self._is_even = even
            self._scene.configure_default_lights(enabled=not even)
            self._scene.configure_environment_map("city", environment_intensity=_SKY if even else 1.0)
            self._scene.add_light_ambient("/ambient", intensity=(AMBIENT if even else _FILL) * np.pi)

    def _draw_cloth(self, name: str, cloth: ClothPart, piece: Piece, bands: Bands | None) -> bool:
        """Returns whether it has a texture."""
        if name not in self._frames:
            self._frames[name] = self._scene.add_frame(name, show_axes=False)
            self._on_cloth(cloth.entity, self._frames[name])
        if piece.is_rope:
            colours: Any = piece.color
            if bands is not None:
                levels = _levels(cloth.by_particle(bands.column), bands)[piece.cells].clip(0, COUNT - 1)
                colours = np.vstack([bands.colours, NO_VALUE])[np.nan_to_num(levels, nan=COUNT).astype(int)]
            self._lines(f"{name}/rope", piece.vertices[piece.cells], colours, 4)
            return False
        self._draw_borders(name, cloth, None if bands is None else piece.color)
        if bands is not None:
            paints, surface = paint_for(np.vstack([bands.colours, NO_VALUE])), cloth.surface
            for band, own in sliced(surface.vertices[surface.faces], _levels(at_corners(cloth, bands.column), bands)):
                faces = np.arange(3 * len(own)).reshape(-1, 3)
                self._mesh(f"{name}/band {band}", own.reshape(-1, 3), faces, paints[band], material="toon3")
        elif piece.uv is not None and cloth.style.run_state.image:
            self._draw_textured(name, piece)
            return True
        elif (shades := cloth.shades[piece.particles]).min() < 1:
            self._draw_shades(f"{name}/wet", piece, shades, np.outer((np.arange(COUNT) + 1) / COUNT, piece.color))
        else:
            self._mesh(f"{name}/plain", piece.vertices, piece.cells, piece.color)
        return False

    def _draw_borders(self, name: str, cloth: ClothPart, color: Any) -> None:
        """A fresh cut has no width, so its lips are lined. In a field, the hem keeps the cloth's own `color`."""
        if color is None and cloth.live.all():
            return
        vertices = cloth.surface.vertices
        borders = topology.borders(cloth.surface.faces, len(vertices))
        ends, is_lip = np.sort(cloth.surface.particles[borders]), (borders >= len(cloth.positions)).any(axis=1)
        # From a particle to its own lip is the last half of a hem; between two is a tear.
        is_tear = is_lip & ((borders >= len(cloth.positions)).all(axis=1) | (ends[:, 0] != ends[:, 1]))
        self._lines(f"{name}/tears", vertices[borders[is_tear]], TEAR_ON_STYLE if color is None else TEAR_ON_FIELD, 3)
        if color is not None:
            self._lines(f"{name}/hem", vertices[borders[~is_tear]], color, 3)

    def _draw_name(self, cloth: ClothPart) -> None:
        points = cloth.positions[cloth.piece_sizes == 1]
        top = points[points[:, 2] >= points[:, 2].max() - 0.1 * np.ptp(points, axis=0).max()]
        place = np.append(top[:, :2].mean(axis=0), top[:, 2].max() + 0.02 * self._size)
        label = self._put(f"/name {cloth.entity}", self._scene.add_label, cloth.name, anchor="bottom-center")
        label.position = place

    def _draw_floor(self, name: str, plane: Part) -> None:
        from scipy.spatial.transform import Rotation

        point, normal = plane.values["nodes"][0], np.diff(plane.values["nodes"], axis=0)[0]
        axes, tile = np.array([*basis(normal), normal]), tile_for(self._size)
        # Its lines pass through its own point, and it lies a hair under whatever rests on it.
        along = np.round(axes[:2] @ (self._around.mean(axis=0) - point) / (5 * tile)) * 5 * tile
        looks = {"cell_size": tile, "section_size": 5 * tile, "fade_from": "origin", "fade_distance": 6 * self._size}
        color = _bytes(to_rgb(plane.style.color or FLOOR_COLOR))
        grid = self._put(
            name, self._scene.add_grid, 14 * self._size, 14 * self._size, plane_color=color, plane_opacity=0.8, **looks
        )
        grid.position = point + along @ axes[:2] - 2e-3 * self._size * normal
        grid.wxyz = np.roll(Rotation.from_matrix(axes.T).as_quat(), 1)

    def _draw_shades(self, name: str, piece: Piece, shares: Floats, colors: Floats) -> None:
        bands = np.clip(shares[piece.cells].mean(axis=1) * COUNT, 0, COUNT - 1).astype(int)
        looks = _CLEAR if piece.part.kind == "water" else {}
        for band in np.unique(bands):
            used, cells = np.unique(piece.cells[bands == band], return_inverse=True)
            self._mesh(f"{name} {band}", piece.vertices[used], cells.reshape(-1, 3), colors[band], **looks)

    def _draw_textured(self, name: str, piece: Piece) -> None:
        """A GLB vanishes while it loads, so two take turns: one is shown as the other loads."""
        data = glb([piece], Names(), np.eye(3))
        for turn in (0, 1):
            if (own := f"{name}/texture {turn}") not in self._nodes:
                self._nodes[own] = self._scene.add_glb(own, data, visible=False, receive_shadow=False), ()
            elif turn == self._turn:
                self._nodes[own][0].glb_data = data
            self._nodes[own][0].visible = turn != self._turn
            self._shown.add(own)

    def _mesh(self, name: str, vertices: Floats, faces: Any, color: Any, **looks: Any) -> None:
        if "material" not in looks:
            color = paint_for(color, _DAYLIGHT if not self._is_even else AMBIENT + _SKY)
        looks = {"side": "double", "receive_shadow": False, **looks}
        points, faces = vertices.astype(np.float32), faces.astype(np.uint32)
        if name in self._nodes and self._nodes[name][1] == tuple(looks.items()):
            node = self._nodes[name][0]
            node.vertices, node.faces, node.color = points, faces, _bytes(color)
        else:
            node = self._scene.add_mesh_simple(name, points, faces, color=_bytes(color), **looks)
        self._nodes[name] = node, tuple(looks.items())
        self._shown.add(name)

    def _lines(self, name: str, ends: Floats, colors: Any, pixels: float) -> None:
        """viser takes the colours of lines as linear."""
        if len(ends):
            paint = np.broadcast_to(np.round(255 * linear(paint_for(colors, 1.0))).astype(np.uint8), ends.shape).copy()
            self._put(
                name,
                self._scene.add_line_segments,
                ends.astype(np.float32),
                paint,
                thickness=pixels,
                thickness_units="screen",
            )

    def _put(self, name: str, add: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
        """The node of that name. It is sent again only if something has changed."""
        given = (*arguments, *named.values())
        if name not in self._nodes or not all(map(np.array_equal, given, self._nodes[name][1])):
            self._nodes[name] = add(name, *arguments, **named), given
        self._shown.add(name)
        return self._nodes[name][0]


def _is_faceted(piece: Piece) -> bool:
    if piece.part.kind != "mesh":
        return False
    return bool((piece.corner_normals() != piece.normals()[piece.cells]).any(axis=2).mean() > 0.2)


def _levels(values: Floats, bands: Bands) -> Floats:
    return (values - bands.low) / (bands.high - bands.low) * COUNT


def _bytes(color: Any) -> tuple[int, ...]:
    return tuple(round(255 * float(part)) for part in color)
