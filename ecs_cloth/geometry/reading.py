"""Reading a mesh file."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..errors import FileError
from .gltf import read_gltf
from .obj import read_obj
from .ply import read_ply
from .polygons import Polygons
from .repair import check_weld, repair
from .shape import MeshShape
from .stl import read_stl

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
        with np.errstate(all="ignore"):  # a vertex that is not finite is named below
            mesh = _parse(Path(path).expanduser())
        used = np.zeros(len(mesh.vertices), bool)
        used[mesh.corners] = True
        points = checks.array("vertices", np.where(used[:, None], mesh.vertices, 0.0))  # scans mark gaps with NaN
        return repair(mesh._replace(vertices=points @ transform.T + shift), policy)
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
    data = path.read_bytes()
    if not data.strip():
        raise ValueError("it is empty")
    if suffix in (".gltf", ".glb"):
        return read_gltf(data, path.parent, MAX_FILE_BYTES)
    return {".obj": read_obj, ".ply": read_ply, ".stl": read_stl}[suffix](data)


def read_array(path: Path) -> Any:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ValueError(f"its {size:,} bytes are over the limit of {MAX_FILE_BYTES:,}")
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (OSError, ValueError, EOFError) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
