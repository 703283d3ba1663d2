"""Drawing stills in viser's scene."""

import importlib.util
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import colormaps

from ...checks import Floats
from ...io.export.meshes import glb
from ...io.export.pieces import Names, Piece, muddied, muddiness, pieces_of
from ...io.still import ClothPart, FrameData

# viser's quick meshes have one colour each, so strain is drawn as a mesh for each band.
BANDS = colormaps["viridis"]((np.arange(12) + 0.5) / 12)[:, :3]


class Stage:
    """Nodes are named by entity id, so that no name of a user's is read as a path."""

    def __init__(self, scene: Any, around: Floats, on_cloth: Callable[[int, Any], None]) -> None:
        self._scene, self._around, self._on_cloth = scene, around, on_cloth
        self._nodes: dict[str, Any] = {}
        self._shown: set[str] = set()
        self._turn = 0
        self._surfaces = importlib.util.find_spec("pysplashsurf") is not None
        self.settled = True  # false while a textured mesh is still loading out of sight

    def draw(self, still: FrameData, most_strain: float | None) -> None:
        """By strain up to `most_strain` or, with None, in each cloth's own style."""
        shown, self._shown, self._turn = self._shown, set(), 1 - self._turn
        self.settled = not self.settled
        textured = False
        for piece in pieces_of(still, self._around, water=self._surfaces):
            name = f"/{piece.part.kind} {piece.part.entity}"
            if name not in self._nodes:
                self._nodes[name] = self._scene.add_frame(name, show_axes=False)
                if isinstance(piece.part, ClothPart):
                    self._on_cloth(piece.part.entity, self._nodes[name])
            if piece.strain is not None and most_strain is not None:
                self._draw_bands(name, piece, piece.strain / most_strain, BANDS)
            elif piece.uv is not None and piece.part.style.run_state.image:
                textured = True
                self._draw_textured(name, piece)
            elif isinstance(piece.part, ClothPart) and (shades := piece.part.shades[piece.particles]).min() < 1:
                self._draw_bands(name, piece, shades, np.outer((np.arange(len(BANDS)) + 1) / len(BANDS), piece.color))
            elif piece.sediment is not None:
                colors = muddied(piece.color, np.arange(len(BANDS)) / len(BANDS))
                self._draw_bands(name, piece, muddiness(piece.sediment), colors)
            else:
                self._draw_plain(f"{name}/plain", piece.vertices, piece.cells, piece.color, piece.part.kind == "water")
        for water in () if self._surfaces else still.waters:
            self._shown.add(name := f"/drops {water.entity}")
            self._nodes[name] = self._scene.add_point_cloud(
                name, water.positions, (74, 155, 224), point_size=water.spacing
            )
        self.settled |= not textured
        for name in shown | self._shown:
            self._nodes[name].visible = name in self._shown

    def _draw_bands(self, name: str, piece: Piece, share: Floats, colors: Floats) -> None:
        bands = np.clip(share[piece.cells].mean(axis=1) * len(BANDS), 0, len(BANDS) - 1).astype(int)
        for band in np.unique(bands):
            used, cells = np.unique(piece.cells[bands == band], return_inverse=True)
            self._draw_plain(
                f"{name}/{band}", piece.vertices[used], cells.reshape(-1, piece.cells.shape[1]), colors[band]
            )

    def _draw_plain(self, name: str, vertices: Floats, cells: Any, color: Any, clear: bool = False) -> None:
        points, paint = vertices.astype(np.float32), tuple(round(255 * part) for part in color)
        node = self._nodes.get(name)
        if cells.shape[1] == 2:
            self._nodes[name] = self._scene.add_line_segments(
                name, points[cells], paint, thickness=3, thickness_units="screen"
            )
        elif node is None:
            self._nodes[name] = self._scene.add_mesh_simple(
                name,
                points,
                cells,
                color=paint,
                side="front" if clear else "double",
                opacity=0.7 if clear else None,
                receive_shadow=False,
            )
        else:
            node.vertices, node.faces, node.color = points, cells.astype(np.uint32), paint
        self._shown.add(name)

    def _draw_textured(self, name: str, piece: Piece) -> None:
        """A GLB vanishes while it loads, so two take turns: one is shown as the other loads."""
        data = glb([piece], Names(), np.eye(3))
        for turn in (0, 1):
            if (own := f"{name}/texture {turn}") not in self._nodes:
                self._nodes[own] = self._scene.add_glb(own, data, visible=False, receive_shadow=False)
            elif turn == self._turn:
                self._nodes[own].glb_data = data
        self._shown.add(f"{name}/texture {1 - self._turn}")
