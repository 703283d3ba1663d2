"""The `inspect` command."""

from pathlib import Path

import numpy as np

from ..checks import Floats
from ..geometry import topology
from ..geometry.reading import read_mesh
from ..geometry.shape import MeshShape

USUAL_SIZES = (0.05, 5.0)  # m, of a garment or a sheet
_UNITS = {"centimetres": 0.01, "millimetres": 0.001, "inches": 0.0254, "decimetres": 0.1}


def report(path: Path, scale: float, up: str) -> str:
    shape = read_mesh(path, scale, up, None)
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
        [*(f"{name:12} {text}" for name, text in lines.items()), *(f"hint: {h}" for h in hints(shape, path, scale, up))]
    )


def likely_scale(size: float) -> float:
    """The factor that makes a mesh of this size usual, or 1."""
    if size < USUAL_SIZES[0]:
        return float(10 ** np.ceil(np.log10(0.3 / size)))
    fitting = (factor for factor in _UNITS.values() if 0.2 <= size * factor <= 3)
    return 1.0 if size <= USUAL_SIZES[1] else next(fitting, float(10 ** np.floor(np.log10(3 / size))))


def hints(shape: MeshShape, path: Path, scale: float, up: str) -> list[str]:
    found, size = [], float(np.ptp(shape.points, axis=0).max())
    if (factor := likely_scale(size)) != 1:
        unit = next(
            (f"If it is in {name}" for name, metres in _UNITS.items() if metres == factor * scale), "If that is wrong"
        )
        found.append(
            f"the units look wrong: it is {size:.4g} m across. "
            f"{unit}, scale = {factor * scale:g} makes it {size * factor:.3g} m"
        )
    if up.lower() == "z" and path.suffix.lower() in (".glb", ".gltf"):
        found.append('glTF files have y up: use up = "y"')
    if (shortest := shape.lengths.min()) < shape.spacing / 20:
        found.append(f"its shortest edge is {shape.spacing / shortest:.0f} times below the usual; remeshing would help")
    return found


def _point(values: Floats) -> str:
    return f"({', '.join(f'{value:.4g}' for value in values)})"
