"""Files of named arrays with a JSON header. They are `.npz`, so NumPy alone can read them, and hold no pickle."""

import contextlib
import json
import os
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..core.files import atomic
from ..errors import FileError

MAX_UNPACKED_BYTES = 2**32  # or the size of the file, if that is more; ours are not compressed
MAX_HEADER_BYTES = 2**28
_HEADER = "header.json"
Arrays = dict[str, NDArray[Any]]


def write_archive(path: str | os.PathLike[str], header: dict[str, Any], arrays: Mapping[str, NDArray[Any]]) -> None:
    text = json.dumps(header, allow_nan=False, separators=(",", ":"))
    if len(text) > MAX_HEADER_BYTES:
        raise ValueError(f"{path} would have a header of {len(text):,} bytes, more than could be read back")
    with atomic(path) as draft, zipfile.ZipFile(draft, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_HEADER), text)
        for name, values in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, allow_pickle=False)


def read_archive(
    path: str | os.PathLike[str], kind: str, version: int, only: tuple[str, ...] = ()
) -> tuple[dict[str, Any], Arrays]:
    with reading(path, kind), zipfile.ZipFile(file := Path(path).expanduser()) as archive:
        sizes = {member.filename: member.file_size for member in archive.infolist()}
        most = max(MAX_UNPACKED_BYTES, file.stat().st_size)
        for size, limit in ((sum(sizes.values()), most), (sizes.get(_HEADER, 0), MAX_HEADER_BYTES)):
            if size > limit:
                raise FileError(f"{path}: it unpacks to {size:,} bytes, over the limit of {limit:,}")
        header = json.loads(archive.read(_HEADER)) if sizes.pop(_HEADER, None) else {}
        check_format(path, header, kind, version)
        arrays = {}
        for name in [f"{name}.npy" for name in only] or sizes:
            with archive.open(name) as member:
                arrays[name.removesuffix(".npy")] = np.lib.format.read_array(member, allow_pickle=False)
        return header, arrays


def stamp(kind: str, version: int) -> dict[str, Any]:
    return {"format": f"ecs-cloth {kind}", "version": version}


def check_format(path: object, header: Any, kind: str, version: int) -> None:
    if not isinstance(header, dict) or header.get("format") != stamp(kind, version)["format"]:
        raise FileError(f"{path}: it is not an ecs-cloth {kind}")
    check_version(path, header["version"], kind, version)


def check_version(path: object, found: object, kind: str, version: int) -> None:
    if type(found) is not int or found < 1:
        raise FileError(f"{path}: version must be a whole number from 1, not {found!r}")
    if found > version:
        raise FileError(f"{path}: this {kind} has format version {found}, later than {version}; update ecs-cloth")


@contextlib.contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Turn whatever a damaged file causes into an error that names it."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise FileError(f"{path}: it is truncated or damaged, or is not an ecs-cloth {kind}") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, MemoryError, RuntimeError) as error:
        raise FileError(f"{path}: this {kind} is damaged ({type(error).__name__}: {error})") from error
