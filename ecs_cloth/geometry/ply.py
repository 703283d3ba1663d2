"""Stanford PLY, as text or binary. trimesh would fan its concave faces, and accept a truncated file."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .polygons import Polygons

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_Take = Callable[[np.dtype[Any], int], NDArray[Any]]


class _Property(NamedTuple):
    name: str
    kind: str
    length_kind: str | None  # for a list


def read_ply(data: bytes) -> Polygons:
    header, found, body = data.partition(b"end_header")
    if not header.lstrip().startswith(b"ply") or not found:
        raise ValueError("it has no PLY header; it may be truncated")
    order, elements = _read_header(header.decode("latin-1"))
    take = _binary(body.partition(b"\n")[2]) if order else _text(body)
    tables = {name: _read_element(take, order, *rest) for name, *rest in elements}
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    faces = face.get("vertex_indices", face.get("vertex_index", []))
    if not {"x", "y", "z"} <= vertex.keys() or not len(faces):
        raise ValueError("it has no vertices or no faces")
    points = checks.array("vertices", np.stack([vertex[axis] for axis in "xyz"], axis=1))
    corners = checks.indices("faces", np.concatenate(faces).astype(np.int64), len(points))
    uv = None
    for names in (("s", "t"), ("u", "v"), ("texture_u", "texture_v")):
        if set(names) <= vertex.keys():
            uv = np.stack([vertex[name] for name in names], axis=1).astype(float)[corners]
    if sum(map(len, face.get("texcoord", []))) == 2 * len(corners):
        uv = np.concatenate(face["texcoord"]).astype(float).reshape(-1, 2)
    return Polygons(points, corners, np.array([len(indices) for indices in faces]), uv)


def _read_header(header: str) -> tuple[str, list[tuple[str, int, list[_Property]]]]:
    order, elements = "", list[tuple[str, int, list[_Property]]]()
    for number, line in enumerate(header.splitlines(), start=1):
        try:
            match line.split():
                case ["format", name, *_]:
                    order = _BYTE_ORDERS[name]
                case ["element", name, count]:
                    elements.append((name, checks.integer("count", int(count), least=0), []))
                case ["property", "list", length_kind, kind, name]:
                    elements[-1][2].append(_Property(name, _kind(kind), _kind(length_kind)))
                case ["property", kind, name]:
                    elements[-1][2].append(_Property(name, _kind(kind), None))
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"line {number}: cannot make sense of {line.strip()!r}") from None
    return order, elements


def _kind(name: str) -> str:
    return np.dtype(_TYPES.get(name, name)).str[1:]


def _read_element(take: _Take, order: str, count: Any, properties: Any) -> dict[str, Any]:
    def dtype(kind: str) -> str:
        return order + kind if order else "f8"

    if not properties:
        return {}
    if not any(field.length_kind for field in properties):
        table = take(np.dtype([(field.name, dtype(field.kind)) for field in properties]), count)
        return {field.name: table[field.name] for field in properties}
    columns: dict[str, Any] = {field.name: [] for field in properties}
    for _ in range(count):
        for name, kind, length_kind in properties:
            length = int(take(np.dtype(dtype(length_kind)), 1)[0]) if length_kind else 1
            columns[name].append(take(np.dtype(dtype(kind)), length))
    return columns


def _binary(body: bytes) -> _Take:
    position = 0

    def take(dtype: np.dtype[Any], count: int) -> NDArray[Any]:
        nonlocal position
        start, position = position, position + dtype.itemsize * count
        if count < 0 or position > len(body):
            raise ValueError("it holds less than its header promises; it is truncated")
        return np.frombuffer(body, dtype, count, start)

    return take


def _text(body: bytes) -> _Take:
    """Text is read as if it were binary in which every number is a float64."""
    try:
        return _binary(np.array([float(word) for word in body.split()]).tobytes())
    except ValueError as error:
        raise ValueError(f"it holds something other than numbers ({error})") from None
