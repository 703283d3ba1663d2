"""Reading a mesh file."""

import codecs
import io
import os
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..errors import FileError
from .obj import read_obj
from .ply import read_ply
from .polygons import Polygons
from .repair import check_weld, repair
from .shape import MeshShape

MAX_FILE_BYTES = 2**30
FORMATS = (".obj", ".ply", ".stl", ".gltf", ".glb")
# Rotations that bring a file's up axis to z.
_UPRIGHT = {"x": [[0, 0, -1], [0, 1, 0], [1, 0, 0]], "y": [[1, 0, 0], [0, 0, -1], [0, 1, 0]], "z": np.eye(3)}


def read_mesh(
    path: str | os.PathLike[str], scale: float, up: str, weld: object, origin: object = (0, 0, 0)
) -> MeshShape:
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's path, not {path!r}")
    if checks.text("up", up).lower() not in _UPRIGHT:
        raise ValueError(f"up must be 'x', 'y' or 'z', not {up!r}")
    transform, policy = checks.positive("scale", scale) * np.array(_UPRIGHT[up.lower()]), check_weld(weld)
    shift = checks.vector("origin", origin)
    try:
        mesh = _parse(Path(path).expanduser())
        return repair(mesh._replace(vertices=mesh.vertices @ transform.T + shift), policy)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from None
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None


def _parse(path: Path) -> Polygons:
    suffix, size = path.suffix.lower(), path.stat().st_size
    if suffix not in FORMATS:
        raise ValueError(f"the name must end in one of {', '.join(FORMATS)}")
    if size > MAX_FILE_BYTES:
        raise ValueError(f"its {size:,} bytes are over the limit of {MAX_FILE_BYTES:,}")
    data = _as_utf8(path.read_bytes())
    if not data.strip():
        raise ValueError("it is empty")
    if suffix == ".obj":
        return read_obj(data.decode("utf-8", errors="replace"))
    if suffix == ".ply":
        return read_ply(data)
    return _read_with_trimesh(path, _whole_stl(data) if suffix == ".stl" else data)


def _as_utf8(data: bytes) -> bytes:
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", errors="replace").encode()
    return data.removeprefix(codecs.BOM_UTF8)


def _whole_stl(data: bytes) -> bytes:
    if len(data) == 84 + 50 * int.from_bytes(data[80:84], "little"):
        return data
    if b"endsolid" not in data.lower().rpartition(b"endfacet")[2]:
        raise ValueError("it is neither a whole text STL nor a whole binary one; it may be truncated")
    return b"\n".join(data.splitlines()).decode("ascii", errors="ignore").encode()


def _read_with_trimesh(path: Path, data: bytes) -> Polygons:
    import trimesh

    kind = path.suffix.lower()[1:]
    try:
        resolver = trimesh.resolvers.FilePathResolver(path)
        scene = trimesh.load_scene(io.BytesIO(data), file_type=kind, resolver=resolver, process=False)
        parts = [part for part in scene.dump() if len(getattr(part, "faces", ()))]
    except Exception as error:  # trimesh raises whatever its parser stumbles on
        raise ValueError(f"it is not valid {kind.upper()}; it may be truncated ({error})") from None
    if not parts:
        raise ValueError("it has no faces")
    offsets = np.cumsum([0, *(len(part.vertices) for part in parts)])
    points = checks.array("vertices", np.concatenate([part.vertices for part in parts]))
    faces = np.concatenate([part.faces + offset for part, offset in zip(parts, offsets, strict=False)])
    corners = checks.indices("faces", faces.ravel(), len(points))
    maps = [getattr(part.visual, "uv", None) for part in parts]
    uv = None
    if any(coordinates is not None for coordinates in maps):
        filled = [np.zeros((len(p.vertices), 2)) if m is None else m for p, m in zip(parts, maps, strict=True)]
        uv = np.concatenate(filled)[corners]
    return Polygons(points, corners, np.full(len(faces), 3), uv)


def read_array(path: Path) -> Any:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ValueError(f"its {size:,} bytes are over the limit of {MAX_FILE_BYTES:,}")
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (OSError, ValueError, EOFError) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
