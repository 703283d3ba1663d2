"""Stanford PLY, as text or binary. trimesh would fan its concave faces, and accept a truncated file."""

import itertools
import re
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import checks
from .polygons import Polygons, mesh_text, strip_triangles, tally

_TYPES = {"char": "i1", "uchar": "u1", "short": "i2", "ushort": "u2", "int": "i4", "uint": "u4", "float": "f4"}
_BYTE_ORDERS = {"ascii": "", "binary_little_endian": "<", "binary_big_endian": ">"}
_END = r"[\r\n][ \t]*end_header"  # at the start of a line, as a comment may hold the word


class _Property(NamedTuple):
    name: str
    kind: str
    length_kind: str | None  # for a list


class _Element(NamedTuple):
    name: str
    rows: int
    properties: list[_Property]


class _Body:
    """What follows the header. Text is held as if it were binary in which every number is a float64."""

    def __init__(self, data: bytes, order: str, fault: str = "") -> None:
        self.data, self.order, self.position = data, order, 0
        self.fault = fault or "it holds less than its header promises; it is truncated"

    def dtype(self, kind: str) -> np.dtype[Any]:
        return np.dtype(self.order + kind if self.order else "f8")

    def take(self, dtype: np.dtype[Any], count: int) -> NDArray[Any]:
        start, self.position = self.position, self.position + dtype.itemsize * count
        if count < 0 or self.position > len(self.data):
            raise ValueError(self.fault)
        return np.frombuffer(self.data, dtype, count, start)


def read_ply(data: bytes) -> Polygons:
    tables, notes = _read_tables(data)
    vertex, face = tables.get("vertex", {}), tables.get("face", {})
    faces = _index_lists(face)
    for joined in _index_lists(tables.get("tristrips", {})):
        for strip in np.split(joined, np.flatnonzero(joined == -1)):  # -1 starts another strip
            faces.extend(strip_triangles(strip[strip != -1]))
    if not {"x", "y", "z"} <= vertex.keys():
        raise ValueError(f"its vertices need the properties x, y and z, but have {list(vertex)}")
    if not faces:
        raise ValueError(f"it has no faces with vertex_indices; its elements are {list(tables)}")
    points = checks.array("vertices", np.stack([vertex[axis] for axis in "xyz"], axis=1), (None, 3), finite=False)
    listed = np.concatenate(faces)
    if not ((listed == np.floor(listed)) & (np.abs(listed) < 2**53)).all():
        raise ValueError("a face's vertex index is not a whole number; the rows may not match the header")
    corners = checks.indices("faces", listed.astype(np.int64), len(points))
    uv = None
    for names in (("s", "t"), ("u", "v"), ("texture_u", "texture_v")):
        if set(names) <= vertex.keys():
            uv = np.stack([vertex[name] for name in names], axis=1).astype(float)[corners]
    if coordinates := sum(map(np.size, face.get("texcoord", []))):
        if coordinates == 2 * len(corners):
            uv = np.concatenate(face["texcoord"]).astype(float).reshape(-1, 2)
        else:
            notes += ("the faces' texture coordinates dropped, as some are missing",)
    return Polygons(points, corners, np.array([len(indices) for indices in faces]), uv, notes)


def _index_lists(table: dict[str, Any]) -> list[NDArray[Any]]:
    return list(table.get("vertex_indices", table.get("vertex_index", [])))


def _read_tables(data: bytes) -> tuple[dict[str, dict[str, Any]], tuple[str, ...]]:
    """Each element's columns, and notes on what was passed over."""
    head, *rest = re.split(_END.encode(), data, maxsplit=1)
    binary = rest and re.search(rb"(?:^|[\r\n])[ \t]*format\s+binary", head)
    header, *text = [mesh_text(head), ""] if binary else re.split(_END, mesh_text(data), maxsplit=1)
    if not header.lstrip().lower().startswith("ply") or not text:
        raise ValueError("it has no PLY header; it may be truncated")
    order, elements = _read_header(header)
    body, surplus = (_Body(rest[0].partition(b"\n")[2], order), 0) if binary else _text_body(text[0], elements)
    tables = {element.name: _read_element(body, element) for element in elements}
    left = body.data[body.position :]
    return tables, tally(
        ("bytes that the header does not declare passed over", len(left) if binary and left.strip() else 0),
        ("numbers that the header does not declare passed over", 0 if binary else surplus + len(left) // 8),
    )


def _read_header(header: str) -> tuple[str, list[_Element]]:
    order, elements = "", list[_Element]()
    for number, line in enumerate(header.splitlines(), start=1):
        try:
            match line.split():
                case ["format", name, *_]:
                    order = _BYTE_ORDERS[name]
                case ["element", name, count]:
                    elements.append(_Element(name, checks.integer("count", int(count), least=0), []))
                case ["property", "list", length_kind, kind, name]:
                    elements[-1].properties.append(_Property(name, _kind(kind), _kind(length_kind)))
                case ["property", kind, name]:
                    elements[-1].properties.append(_Property(name, _kind(kind), None))
        except (LookupError, TypeError, ValueError):
            raise ValueError(f"line {number}: cannot make sense of {line.strip()!r}") from None
    return order, elements


def _kind(name: str) -> str:
    return np.dtype(_TYPES.get(name, name)).str[1:]


def _read_element(body: _Body, element: _Element) -> dict[str, Any]:
    properties = element.properties
    if not properties:
        return {}
    if not any(field.length_kind for field in properties):
        table = body.take(np.dtype([(field.name, body.dtype(field.kind)) for field in properties]), element.rows)
        return {field.name: table[field.name] for field in properties}
    columns: dict[str, Any] = {field.name: [] for field in properties}
    for _ in range(element.rows):
        for name, kind, length_kind in properties:
            length = body.take(body.dtype(length_kind), 1)[0] if length_kind else 1
            if not np.isfinite(length):
                raise ValueError(f"the length of a {name} list is {length}")
            columns[name].append(body.take(body.dtype(kind), int(length)))
    return columns


def _text_body(text: str, elements: list[_Element]) -> tuple[_Body, int]:
    """The numbers up to the first word that is not one, and how many were cut from the ends of lines."""
    lines = [words for line in text.splitlines() if (words := line.partition("#")[0].split())]
    rows = _declared_words(lines, elements) or lines
    numbers, fault = [], ""
    try:
        for word in itertools.chain(*rows):
            numbers.append(float(word))
    except ValueError:
        fault = f"it holds something other than numbers: {word[:40]!r}"
    return _Body(np.array(numbers).tobytes(), "", fault), sum(map(len, lines)) - sum(map(len, rows))


def _declared_words(lines: list[list[str]], elements: list[_Element]) -> list[list[str]] | None:
    """Each line cut to the header's properties, or None if rows are not one to a line.

    Columns that the header omits, often colours, would otherwise shift every later number.
    """
    if len(lines) < sum(element.rows for element in elements):
        return None
    rows = []
    owners = (element for element in elements for _ in range(element.rows))
    for words, element in zip(lines, owners, strict=False):
        length = 0
        for field in element.properties:
            if length >= len(words) or (field.length_kind and not words[length].isdecimal()):
                return None
            length += 1 + (int(words[length]) if field.length_kind else 0)
        if length > len(words):
            return None
        rows.append(words[:length])
    return rows
