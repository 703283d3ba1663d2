"""A ParaView series: a `.pvd` index, and a `.vtu` file for each frame and cloth."""

from collections.abc import Sequence
from pathlib import Path
from xml.etree import ElementTree

from ...core.files import atomic, identifier, write_whole
from ...errors import require
from ..frames import FrameReader
from ..still import ClothPart
from .pieces import Names, Piece, pieces_of


def write(stills: FrameReader, chosen: Sequence[int], path: Path) -> list[Path]:
    meshio = require("meshio", "export", "VTK export")
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
    collection, names, written = ElementTree.SubElement(root, "Collection"), Names(), []
    for index in chosen:
        still = stills[index]
        for number, piece in enumerate(p for p in map(Piece.split_at_seams, pieces_of(still)) if len(p.cells)):
            columns = piece.part.columns if isinstance(piece.part, ClothPart) else []
            taken = {"strain", "uv"}
            data = {identifier(column, taken): piece.by_vertex(column) for column in columns}
            data |= {
                name: values for name, values in (("strain", piece.strain), ("uv", piece.uv)) if values is not None
            }
            mesh = meshio.Mesh(
                piece.vertices, [("line" if piece.is_rope else "triangle", piece.cells)], point_data=data
            )
            written.append(path.with_name(f"{path.stem}_{names(piece.part)}_{still.frame:06d}.vtu"))
            with atomic(written[-1]) as draft:
                mesh.write(draft)
            place = {"timestep": repr(still.time), "part": str(number), "name": names(piece.part)}
            ElementTree.SubElement(collection, "DataSet", place, file=written[-1].name)
    ElementTree.indent(root)
    write_whole(path.with_suffix(".pvd"), ElementTree.tostring(root, "utf-8", xml_declaration=True))
    return [path.with_suffix(".pvd"), *written]
