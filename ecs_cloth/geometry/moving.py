"""Reading a mesh that moves: a glTF clip, a USD stage, or a numbered series of files."""

import re
from pathlib import Path

import numpy as np

from .. import checks
from ..checks import Floats, Ints
from . import usd
from .animation import Animation, Frames
from .gltf_file import GltfFile
from .gltf_rig import read_rig
from .placement import Placement
from .polygons import Polygons, triangulate
from .reading import GLTF, MAX_FILE_BYTES, blaming, contents, parse, used_points
from .repair import COINCIDENT

_NUMBER = re.compile(r"#+|\*")
WELDING_POSES = 7  # in all of which two vertices must coincide, to be taken as one


def names_series(path: Path) -> bool:
    return _NUMBER.search(path.name) is not None and not path.is_file()


def series(path: Path) -> dict[int, Path]:
    """The files that `walk_####.obj` or `walk_*.obj` stands for, in order of their numbers."""
    mark = list(_NUMBER.finditer(path.name))[-1]
    pattern = re.compile(rf"{re.escape(path.name[: mark.start()])}([0-9]+){re.escape(path.name[mark.end() :])}")
    found: dict[int, Path] = {}
    for file in sorted(path.parent.iterdir()) if path.parent.is_dir() else ():
        if (match := pattern.fullmatch(file.name)) and found.setdefault(int(match[1]), file) != file:
            raise ValueError(f"{found[int(match[1])].name} and {file.name} have the same number")
    return dict(sorted(found.items()))


def read_moving(
    path: object, placement: Placement, clip: int | str | None, fps: float | None
) -> tuple[Animation, Ints]:
    """About the file's own origin; and its triangles. The vertices are the file's, one for one."""
    with blaming(path) as file:
        mesh, animation = _read_series(file, clip, fps) if names_series(file) else _read_clip(file, clip, fps)
        first = used_points(mesh._replace(vertices=animation.at(0.0)))
        is_usd = file.suffix.lower() in usd.SUFFIXES
        animation = animation.transformed(placement.matrix(first[mesh.corners], is_usd))
        return animation, _welded(mesh.corners[triangulate(mesh)], animation)


def _read_clip(path: Path, clip: int | str | None, fps: float | None) -> tuple[Polygons, Animation]:
    if fps is not None:
        raise ValueError("fps is for a numbered series, whose name has #### in place of the number")
    stage = usd.UsdFile(path) if path.suffix.lower() in usd.SUFFIXES and contents(path) else None
    mesh = parse(path) if stage is None else stage.mesh()
    if not mesh.clips:
        raise ValueError(f"it has no animation, so there is no clip {clip!r}")
    if isinstance(clip, str) and clip not in mesh.clips:
        raise ValueError(f"it has no animation called {clip!r}; {checks.nearest(clip, mesh.clips)}")
    if (number := mesh.clips.index(clip) if isinstance(clip, str) else clip or 0) >= len(mesh.clips):
        raise ValueError(f"it has no animation {number}; they are numbered from 0 to {len(mesh.clips) - 1}")
    if stage is not None:
        return mesh, stage.frames(MAX_FILE_BYTES)
    assert path.suffix.lower() in GLTF
    return mesh, read_rig(GltfFile(contents(path), path.parent, MAX_FILE_BYTES), number)


def _read_series(path: Path, clip: int | str | None, fps: float | None) -> tuple[Polygons, Animation]:
    if not (files := series(path)):
        raise ValueError("there is no such file, and none with a number in place of its # or *")
    if fps is None or clip is not None:
        raise ValueError("a numbered series needs its fps" if fps is None else "a numbered series has no clips")
    frames: list[Floats] = []
    for file in files.values():
        with blaming(file):
            mesh = parse(file)
            if not frames:
                first, name = mesh, file.name
            if len(mesh.vertices) != len(first.vertices):
                raise ValueError(f"it has {len(mesh.vertices):,} vertices, but {name} has {len(first.vertices):,}")
            if not np.array_equal(np.unique(mesh.corners), np.unique(first.corners)) or _is_reordered(first, mesh):
                raise ValueError(f"its faces are not those of {name}; export every frame with one vertex order")
            frames.append(used_points(mesh))
        if len(files) * frames[0].nbytes > MAX_FILE_BYTES:
            raise ValueError(f"its {len(files):,} frames are over the limit of {MAX_FILE_BYTES:,} bytes")
    return first, Frames((np.array(list(files)) - min(files)) / fps, np.array(frames))


def _is_reordered(first: Polygons, other: Polygons) -> bool:
    """An exporter may split a quad either way in each frame, but most neighbours stay neighbours."""
    keys = [own.corners[:-1] * len(first.vertices) + own.corners[1:] for own in (first, other)]
    return bool(np.isin(keys[0], keys[1]).mean() < 0.25)


def _welded(triangles: Ints, animation: Animation) -> Ints:
    """Files split a surface along its UV seams. Vertices that never part are joined again, so that it is closed."""
    poses = np.hstack([animation.at(time) for time in np.linspace(0, animation.duration, WELDING_POSES)])
    cells = np.round(np.nan_to_num(poses) / (COINCIDENT * np.ptp(poses[triangles, :3], axis=(0, 1)).max() or 1.0))
    _, first, same = np.unique(cells + 0.0, axis=0, return_index=True, return_inverse=True)
    triangles = first[same][triangles]
    if not len(triangles := triangles[(triangles != np.roll(triangles, 1, axis=1)).all(axis=1)]):
        raise ValueError("the mesh has no face with any area")
    return np.asarray(triangles)
