"""Stills as files that other programs open."""

from collections.abc import Sequence
from pathlib import Path

from ... import checks
from ..frames import FrameReader
from . import meshes, usd, vtk

_WRITERS = {
    **dict.fromkeys((".usd", ".usda", ".usdc"), usd.write),
    **dict.fromkeys((".pvd", ".vtk", ".vtu"), vtk.write),
    **dict.fromkeys((".obj", ".ply", ".glb"), meshes.write),
}


def export(stills: FrameReader, chosen: Sequence[int], path: Path) -> list[Path]:
    if (suffix := path.suffix.lower()) not in _WRITERS:
        raise ValueError(f"{path}: the suffix chooses the format; {checks.nearest(suffix, _WRITERS)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    return _WRITERS[suffix](stills, chosen, path)
