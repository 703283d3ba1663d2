"""Stills as files that other programs open."""

from collections.abc import Sequence
from pathlib import Path

from ... import checks
from ..frames import FrameReader
from ..outputs import publishing
from . import meshes, usd, vtk

_WRITERS = {
    **dict.fromkeys((".usd", ".usda", ".usdc"), usd.write),
    **dict.fromkeys((".pvd", ".vtk", ".vtu"), vtk.write),
    **dict.fromkeys((".obj", ".ply", ".glb"), meshes.write),
}


def export(stills: FrameReader, chosen: Sequence[int], path: Path, given: bool, run: Path) -> list[Path]:
    """`given` says that the user chose the name."""
    if (write := _WRITERS.get(suffix := path.suffix.lower())) is None:
        raise ValueError(f"{path}: the suffix chooses the format; {checks.nearest(suffix, _WRITERS)}")
    path.parent.mkdir(parents=True, exist_ok=True)
    name = path.with_suffix(".pvd").name if write is vtk.write else path.name
    job = f"{name} by frame" if write is meshes.write and len(chosen) > 1 else name  # one frame leaves these alone
    with publishing(path.parent, job, given=name if given else None, runs=[run]) as staging:
        written = write(stills, chosen, staging / path.name)
    return [path.with_name(file.name) for file in written]
