"""Reading a mesh file."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..checks import Floats
from ..errors import FileError
from . import usd
from .gltf import read_gltf
from .obj import read_obj
from .placement import Placement
from .ply import read_ply
from .polygons import Polygons
from .repair import check_weld, repair
from .shape import MeshShape
from .stl import read_stl

MAX_FILE_BYTES = 2**30
GLTF = (".gltf", ".glb")
FORMATS = (".obj", ".ply", ".stl", *GLTF, *usd.SUFFIXES)


@contextlib.contextmanager
def blaming(path: object) -> Iterator[Path]:
    """Whatever goes wrong becomes a `FileError` that names the file."""
    if not isinstance(path, str | os.PathLike):
        raise TypeError(f"path must be a file's path, not {path!r}")
    try:
        with np.errstate(all="ignore"):  # a vertex that is not finite is named by `used_points`
            yield Path(path).expanduser()
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from None
    except ValueError as error:
        raise FileError(f"{path}: {error}") from None


def read_mesh(path: object, placement: Placement, weld: object = None) -> tuple[MeshShape, tuple[str, ...]]:
    """As it stands before any animation; and the names of its animations."""
    policy = check_weld(weld)
    with blaming(path) as file:
        points = used_points(mesh := parse(file))
        matrix = placement.matrix(points[mesh.corners], file.suffix.lower() in usd.SUFFIXES)
        return repair(mesh._replace(vertices=points @ matrix.T + placement.origin), policy), mesh.clips


def used_points(mesh: Polygons) -> Floats:
    """The others are put at zero, since scans mark gaps with NaN."""
    used = np.zeros(len(mesh.vertices), bool)
    used[mesh.corners] = True
    return checks.array("vertices", np.where(used[:, None], mesh.vertices, 0.0))


def contents(path: Path) -> bytes:
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise ValueError(f"its {size:,} bytes are over the limit of {MAX_FILE_BYTES:,}")
    if not (data := path.read_bytes()).strip():
        raise ValueError("it is empty")
    return data


def parse(path: Path) -> Polygons:
    path.stat()
    if (suffix := path.suffix.lower()) not in FORMATS:
        raise ValueError(f"the name must end in one of {', '.join(FORMATS)}")
    data = contents(path)
    if suffix in usd.SUFFIXES:
        return usd.UsdFile(path).mesh()
    if suffix in GLTF:
        return read_gltf(data, path.parent, MAX_FILE_BYTES)
    return {".obj": read_obj, ".ply": read_ply, ".stl": read_stl}[suffix](data)


def read_array(path: Path) -> Any:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise ValueError(f"its {size:,} bytes are over the limit of {MAX_FILE_BYTES:,}")
        return np.array(np.lib.format.open_memmap(path, "r"))
    except (OSError, ValueError, EOFError) as error:
        raise FileError(f"{path}: {getattr(error, 'strerror', None) or error}") from None
