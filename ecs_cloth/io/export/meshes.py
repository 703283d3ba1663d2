"""A file for each frame: OBJ, PLY or GLB."""

import io
from collections.abc import Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ...core.files import write_whole
from ..frames import FrameReader
from .pieces import Names, Piece, pieces_of

Y_UP = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]]).T  # glTF's axes from ours
_NOTHING = np.zeros((0, 3)), np.zeros((0, 3), np.int64)


def write(stills: FrameReader, chosen: Sequence[int], path: Path) -> list[Path]:
    """GLB holds the whole scene. OBJ and PLY hold cloth and water; PLY has a file for each."""
    suffix, names, around, written = path.suffix.lower(), Names(), stills[0].framed(), []
    for index in chosen:
        still = stills[index]
        number = f"_{still.frame:06d}" * (len(chosen) > 1)
        pieces = list(pieces_of(still, around if suffix == ".glb" else None))
        if suffix == ".ply":
            files = {f"{path.stem}_{names(piece.part)}{number}": ply(piece) for piece in pieces}
            for water in still.waters:  # in a gap in the sequence, an importer would go on showing the frame before
                files.setdefault(f"{path.stem}_{names(water)}{number}", ply(Piece(water, (0, 0, 0), *_NOTHING)))
        else:
            files = {f"{path.stem}{number}": (glb if suffix == ".glb" else obj)(pieces, names)}
        for stem, data in files.items():
            write_whole(target := path.with_name(stem + path.suffix), data)
            written.append(target)
    return written


def obj(pieces: Iterable[Piece], names: Names) -> bytes:
    """trimesh would split the vertices along UV seams, which OBJ has no need of."""
    text, vertices, corners = io.StringIO(), 1, 1
    text.write("# metres, z up\n")
    for piece in pieces:
        text.write(f"o {names(piece.part)}\n")
        np.savetxt(text, piece.vertices, "v %.9g %.9g %.9g")
        if piece.uv is None:
            np.savetxt(text, piece.cells + vertices, "l %d %d" if piece.is_rope else "f %d %d %d")
        else:
            _, first, which = np.unique(
                np.c_[piece.cells.ravel(), piece.uv.reshape(-1, 2).round(9)],
                axis=0,
                return_index=True,
                return_inverse=True,
            )
            np.savetxt(text, piece.uv.reshape(-1, 2)[first], "vt %.9g %.9g")
            pairs = np.stack([piece.cells + vertices, which.reshape(-1, 3) + corners], axis=2)
            np.savetxt(text, pairs.reshape(-1, 6), "f %d/%d %d/%d %d/%d")
            corners += len(first)
        vertices += len(piece.vertices)
    return text.getvalue().encode()


def ply(whole: Piece) -> bytes:
    import trimesh

    piece = whole.split_at_seams()
    if piece.is_rope:
        return bytes(_path(piece.vertices, piece.cells).export(file_type="ply"))
    mesh = trimesh.Trimesh(piece.vertices, piece.cells, process=False)
    if piece.uv is not None:
        mesh.visual = trimesh.visual.TextureVisuals(uv=piece.uv)
    if piece.strain is not None:
        mesh.vertex_attributes["strain"] = piece.strain.astype(np.float32)
    return bytes(mesh.export(file_type="ply"))


def glb(pieces: Iterable[Piece], names: Names, axes: Any = Y_UP) -> bytes:
    import trimesh

    scene = trimesh.Scene()
    for whole in pieces:
        piece = whole.split_at_seams()
        texture = piece.part.style.run_state.image if piece.uv is not None else None
        if not len(piece.cells):
            continue
        if piece.is_rope:
            geometry = _path(piece.vertices @ axes.T, piece.cells)
        else:
            material = trimesh.visual.material.PBRMaterial(
                baseColorFactor=[*([1.0] * 3 if texture else piece.linear_color), 1.0],
                baseColorTexture=_image(texture) if texture else None,
                metallicFactor=0.0,
                roughnessFactor=0.9,
                doubleSided=True,
            )
            visual = trimesh.visual.TextureVisuals(uv=piece.uv, material=material)
            # trimesh's own normals need SciPy, and would show the seams.
            if piece.part.kind == "mesh":
                vertices, cells, normals = _split_at_sharp_edges(piece)
            else:
                vertices, cells, normals = piece.vertices, piece.cells, np.tile((0.0, 0, 1), (len(piece.vertices), 1))
                normals[cells] = whole.normals()[whole.cells]
            geometry = trimesh.Trimesh(
                vertices @ axes.T, cells, vertex_normals=normals @ axes.T, visual=visual, process=False
            )
        scene.add_geometry(geometry, node_name=names(piece.part), geom_name=names(piece.part))
    if not scene.geometry:  # trimesh refuses an empty scene
        scene.add_geometry(trimesh.PointCloud(np.zeros((1, 3))), node_name="empty")
    return bytes(scene.export(file_type="glb", include_normals=True))


def _split_at_sharp_edges(piece: Piece) -> tuple[Any, Any, Any]:
    """Vertices, triangles and normals. glTF has one normal a vertex, and a box's corner needs three."""
    normals, corners = piece.corner_normals().reshape(-1, 3), piece.cells.ravel()
    _, first, cells = np.unique(np.c_[corners, normals.round(6)], axis=0, return_index=True, return_inverse=True)
    return piece.vertices[corners[first]], cells.reshape(-1, 3), normals[first]


def _path(vertices: Any, lines: Any) -> Any:
    import trimesh

    return trimesh.path.Path3D([trimesh.path.entities.Line(ends) for ends in lines], vertices, process=False)


@lru_cache(maxsize=8)
def _image(texture: bytes) -> Any:
    from PIL import Image

    return Image.open(io.BytesIO(texture))
