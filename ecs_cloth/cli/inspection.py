"""The `inspect` command."""

from pathlib import Path

import numpy as np

from ..checks import Floats
from ..geometry import topology
from ..geometry.placement import Placement
from ..geometry.reading import read_mesh
from ..geometry.shape import MeshShape

USUAL_SIZES = (0.05, 5.0)  # m, of a garment or a sheet
LARGE = 2.0  # m
_UNITS = {"metres": 1.0, "centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254, "decimetres": 0.1}


def report(path: Path, scale: float, up: str) -> str:
    shape, clips = read_mesh(path, Placement(scale, up))
    size, sharing = np.ptp(shape.points, axis=0), np.bincount(shape.triangle_edges.ravel())
    pieces = np.unique(topology.lowest_connected(len(shape.points), shape.edges), return_counts=True)[1]
    lines = {
        "size": f"{' x '.join(f'{side:.4g}' for side in size)} m (x, y, z), area {shape.areas.sum():.4g} m²",
        "from": f"{_point(shape.points.min(axis=0))} to {_point(shape.points.max(axis=0))}",
        "particles": f"{len(shape.points):,}",
        "triangles": f"{len(shape.triangles):,}",
        "edges": f"{len(shape.edges):,}, of which {(sharing == 1).sum():,} are open",
        "edge length": f"{shape.spacing:.3g} m, from {shape.lengths.min():.3g} to {shape.lengths.max():.3g}",
        "pieces": f"{len(pieces)}" + f", the largest of {pieces.max():,} particles" * (len(pieces) > 1),
        "UVs": "none; a flat view is used" if shape.uv is None else "yes",
        "repairs": "; ".join(shape.repairs) or "none",
    }
    return "\n".join(
        [
            *(f"{name:12} {text}" for name, text in lines.items()),
            *(f"hint: {h}" for h in hints(shape, path, scale, up, clips)),
        ]
    )


def possible_units(size: float) -> dict[str, float]:
    """Those in which a mesh of this size would be a garment or a sheet."""
    return {name: metres for name, metres in _UNITS.items() if USUAL_SIZES[0] <= size * metres <= USUAL_SIZES[1]}


def is_usual(size: float) -> bool:
    return USUAL_SIZES[0] <= size <= USUAL_SIZES[1]


def hints(shape: MeshShape, path: Path, scale: float, up: str, clips: tuple[str, ...]) -> list[str]:
    found, size = [], float(np.ptp(shape.points, axis=0).max())
    if not is_usual(size):
        units = possible_units(size / scale).items()
        guesses = "; ".join(f"in {name}, scale = {own:g} makes it {size / scale * own:.3g} m" for name, own in units)
        found.append(
            f"the units look wrong: it is {size:.4g} m across. Its unit cannot be told from the file"
            f"{f' ({guesses})' * bool(guesses)}. If you know its longest side in m, give that as size"
        )
    elif size > LARGE:
        found.append(f"it is {size:.3g} m across, which is large for a garment. Its unit cannot be told from the file")
    if clips:
        found.append(f"it has animation ({', '.join(clips)}), which a mesh_collider plays with animation = 0")
    if up.lower() == "z" and path.suffix.lower() in (".glb", ".gltf"):
        found.append('glTF files have y up: use up = "y"')
    if (shortest := shape.lengths.min()) < shape.spacing / 20:
        found.append(
            f"its shortest edge is {shape.spacing / shortest:.0f} times below the usual; spacing meshes a cloth afresh"
        )
    return found


def _point(values: Floats) -> str:
    return f"({', '.join(f'{value:.4g}' for value in values)})"
