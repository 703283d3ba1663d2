"""A ParaView series: a `.pvd` index, and a `.vtu` file for each frame and cloth or fluid."""

import dataclasses
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from ...checks import Floats, Ints
from ...core.files import atomic, identifier, write_whole
from ...errors import require
from ...geometry.volume import VolumeShape
from ..archive import Arrays
from ..frames import FrameReader
from ..still import ClothPart, FrameData, Part
from .pieces import Names, Piece, pieces_of

_CELLS = {1: "vertex", 2: "line", 3: "triangle", 4: "tetra"}


def write(stills: FrameReader, chosen: Sequence[int], path: Path) -> list[Path]:
    meshio = require("meshio", "export", "VTK export")
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
    collection, names, written = ElementTree.SubElement(root, "Collection"), Names(), []
    numbers: dict[str, int] = {}  # a part keeps its number as others come and go
    for index in chosen:
        still = stills[index]
        for part, points, cells, data, by_cell in _meshes(still):
            number = numbers.setdefault(names(part), len(numbers))
            written.append(path.with_name(f"{path.stem}_{names(part)}_{still.frame:06d}.vtu"))
            with atomic(written[-1]) as draft:
                meshio.Mesh(
                    points, [(_CELLS[cells.shape[1]], cells)], data, {k: [v] for k, v in by_cell.items()}
                ).write(draft)
            place = {"timestep": repr(still.time), "part": str(number), "name": names(part)}
            ElementTree.SubElement(collection, "DataSet", place, file=written[-1].name)
    ElementTree.indent(root)
    write_whole(path.with_suffix(".pvd"), ElementTree.tostring(root, "utf-8", xml_declaration=True))
    return [path.with_suffix(".pvd"), *written]


def _meshes(still: FrameData) -> Iterator[tuple[Part, Floats, Ints, Arrays, Arrays]]:
    """Water goes as its particles, which ParaView can colour by any column."""
    for piece in map(Piece.split_at_seams, pieces_of(still, water=False)):
        if isinstance(piece.part, ClothPart) and isinstance(shape := piece.part.fixed, VolumeShape):
            # Its inside goes as a part of its own: tetrahedra, or the particles under the skin.
            inside = dataclasses.replace(piece.part, name=f"{piece.part.name}_inside", kind="inside")
            cells = shape.tetrahedra if len(shape.tetrahedra) else np.flatnonzero(~shape.exposed)[:, None]
            taken = set[str]()
            data = {identifier(column, taken): inside.by_particle(column) for column in inside.columns}
            yield inside, inside.positions, cells, data, {}
        if len(piece.cells) and isinstance(piece.part, ClothPart):
            taken = {"uv"}
            data = {identifier(column, taken): piece.by_vertex(column) for column in ("strain", *piece.part.columns)}
            data |= {} if piece.uv is None else {"uv": piece.uv}
            yield piece.part, piece.vertices, piece.cells, data, piece.face_fields
    for water in still.waters:
        if count := len(water.positions):
            taken = set()
            data = {identifier(column, taken): water.values[f"water.{column}"] * 1 for column in water.columns}
            yield water, water.positions, np.arange(count)[:, None], data, {}
    for ground in still.solids:
        if "clarity" in ground.values:
            yield ground, ground.values["nodes"], ground.fixed, {}, {}
        if "change" in ground.values:
            yield ground, ground.values["nodes"], ground.fixed, {"change": ground.values["change"].ravel()}, {}
