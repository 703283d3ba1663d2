"""Stills as files that other programs open."""

import re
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
    written = _WRITERS[suffix](stills, chosen, path)
    # Frames left from an earlier export would become part of this one's sequence.
    fresh, series = set(written), {_series_of(file) for file in written if file != path} - {None}
    for file in path.parent.iterdir():
        if file not in fresh and _series_of(file) in series:
            file.unlink()
    return written


def _series_of(file: Path) -> tuple[str, str] | None:
    found = re.fullmatch(r"(.*)_[0-9]{6,}", file.stem)
    return found and (found[1], file.suffix)
