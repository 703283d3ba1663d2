"""A glTF or GLB file: its checked JSON, and the arrays that its accessors describe."""

import base64
import json
import struct
from collections.abc import Iterable, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar
from urllib.parse import unquote

import msgspec
import numpy as np
from numpy.typing import NDArray

from .. import checks
from .gltf_schema import Root
from .text import decode

_COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
_WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
_READ = ("KHR_mesh_quantization", "EXT_mesh_gpu_instancing")
_NOT_GEOMETRY = ("_materials_", "_texture_", "_lights_", "_techniques_", "_animation_", "_xmp")
_COMPRESSION = {"_draco_": "Draco", "_meshopt_": "meshopt"}
_Item = TypeVar("_Item")


def pick(items: Sequence[_Item], index: int, what: str) -> _Item:
    if index >= len(items):
        raise ValueError(f"it refers to {what} {index}, but has {len(items)}")
    return items[index]


def refuse_compression(extensions: Iterable[str]) -> None:
    for extension in extensions:
        for mark, name in _COMPRESSION.items():
            if mark in extension:
                raise ValueError(f"it is compressed with {name} ({extension}); export it again without compression")


class GltfFile:
    def __init__(self, data: bytes, folder: Path, max_bytes: int) -> None:
        text, self._chunk = _split_glb(data) if data.startswith(b"glTF") else (data, None)
        self.root = _parse(decode(text))
        self.max_bytes = max_bytes  # of a side file, or of an accessor's values
        self._folder = folder.resolve()
        self._buffers: dict[int, bytes] = {}

    def array(self, index: int, kind: str) -> NDArray[Any]:
        """(count, components) an accessor's values. Normalised integers become floats; a matrix is by columns."""
        accessor = pick(self.root.accessors, index, "accessor")
        if accessor.type != kind:
            raise ValueError(f"accessor {index} is {accessor.type}, where {kind} is needed")
        dtype, shape = np.dtype(_COMPONENTS[accessor.component_type]), (accessor.count, _WIDTHS[kind])
        if shape[0] * shape[1] * dtype.itemsize > self.max_bytes:
            raise ValueError(f"accessor {index} is over the limit of {self.max_bytes:,} bytes")
        if accessor.buffer_view is None:
            values = np.zeros(shape, dtype)
        else:
            values = self._view(accessor.buffer_view, accessor.byte_offset, dtype, shape)
        if sparse := accessor.sparse:
            rows, changes = sparse.indices, sparse.values
            row_type = np.dtype(_COMPONENTS[rows.component_type])
            listed = self._view(rows.buffer_view, rows.byte_offset, row_type, (sparse.count, 1))[:, 0]
            changed = checks.indices(f"sparse accessor {index}", listed, len(values))
            values[changed] = self._view(changes.buffer_view, changes.byte_offset, dtype, (sparse.count, shape[1]))
        if accessor.normalized and dtype.kind != "f":
            values = np.maximum(values / np.iinfo(dtype).max, -1.0)
        return values

    def _view(self, index: int, offset: int, dtype: np.dtype[Any], shape: tuple[int, int]) -> NDArray[Any]:
        view = pick(self.root.buffer_views, index, "buffer view")
        if view.buffer not in self._buffers:
            self._buffers[view.buffer] = self._load(view.buffer)
        data = memoryview(self._buffers[view.buffer])[view.byte_offset :][: view.byte_length][offset:]
        row_bytes = shape[1] * dtype.itemsize
        stride = view.byte_stride or row_bytes
        if shape[0] and (shape[0] - 1) * stride + row_bytes > len(data):
            raise ValueError(f"buffer view {index} holds less than its accessor needs; it may be truncated")
        return np.ndarray(shape, dtype, data, strides=(stride, dtype.itemsize)).copy()

    def _load(self, index: int) -> bytes:
        uri = pick(self.root.buffers, index, "buffer").uri
        if not uri:
            if self._chunk is None or any(not buffer.uri for buffer in self.root.buffers[:index]):
                raise ValueError(f"buffer {index} has no data; it may be compressed or truncated")
            return self._chunk
        if uri.startswith("data:"):
            try:
                return base64.b64decode(uri.partition("base64,")[2])
            except ValueError as error:
                raise ValueError(f"buffer {index} is not base64 ({error})") from None
        if (name := side_file(self._folder, uri)) is None:
            raise ValueError(f"its buffer {unquote(uri)!r} is missing; it must be in the file's folder, or below it")
        if (self._folder / name).stat().st_size > self.max_bytes:
            raise ValueError(f"its buffer {name!r} is over the limit of {self.max_bytes:,} bytes")
        return (self._folder / name).read_bytes()


def side_file(folder: Path, uri: str) -> str | None:
    """The name, within the folder, of the file that a link means; or None if it is not there."""
    # Some exporters do not escape the name, or write the path that it had on their own machine.
    for name in (unquote(uri), uri.strip(), uri.lstrip("/"), PureWindowsPath(unquote(uri)).name):
        path = (folder / name.replace("\\", "/")).resolve()
        if path.is_relative_to(folder.resolve()) and path.is_file():
            return path.relative_to(folder.resolve()).as_posix()
    return None


def _split_glb(data: bytes) -> tuple[bytes, bytes | None]:
    """The JSON chunk, and the binary one if there is one."""
    if len(data) >= 8 and (version := int.from_bytes(data[4:8], "little")) != 2:
        raise ValueError(f"it is glTF {version}, and only glTF 2 is read")
    chunks: dict[bytes, bytes] = {}
    position = 12
    while position + 8 <= len(data) and b"BIN\0" not in chunks:
        length, kind = struct.unpack_from("<I4s", data, position)
        position += 8 + length
        if position > len(data):
            break
        chunks[kind] = data[position - length : position]
    if b"JSON" not in chunks:
        raise ValueError("it has no whole JSON chunk; it may be truncated")
    return chunks[b"JSON"], chunks.get(b"BIN\0")


def _parse(text: str) -> Root:
    try:
        # Some exporters write null for what they mean to leave out.
        tree = json.loads(text, object_hook=lambda found: {k: v for k, v in found.items() if v is not None})
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid glTF; it may be truncated ({error})") from None
    match tree:
        case {"asset": {"version": version}} if str(version).partition(".")[0] != "2":
            raise ValueError(f"it is glTF {version}, and only glTF 2 is read")
    try:
        root = msgspec.convert(tree, Root, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"it is not valid glTF: {error}") from None
    refuse_compression(root.extensions_required)
    for extension in root.extensions_required:
        if extension not in _READ and not any(mark in extension for mark in _NOT_GEOMETRY):
            raise ValueError(f"it requires the extension {extension}, which is not read; export it again without that")
    return root
