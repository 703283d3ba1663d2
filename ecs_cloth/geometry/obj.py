"""Wavefront OBJ. General loaders split vertices along UV seams and fan concave faces; cloth needs neither."""

import math
import re
from collections import Counter
from collections.abc import Iterator

import numpy as np

from .polygons import Polygons, mesh_text, tally

_CORNER = re.compile(r"([-+]?\d+)(?:/([-+]?\d+)?(?:/([-+]?\d+)?)?)?")
_WINDOWS_NAN = re.compile(r"[-+]?(?:1\.#(?:IND|INF|[QS]NAN)\d*|nan\(\w*\))")  # as Microsoft's C library prints it
_COMMENT = re.compile(r"#(?<!1\.#)|#(?!IND|INF|[QS]NAN)")  # any "#" but the one in such a number


def read_obj(data: bytes) -> Polygons:
    text = mesh_text(data)
    vertices: list[list[float]] = []
    textures: list[list[float]] = []
    corners: list[tuple[int, int, int]] = []  # vertex, texture coordinate or -1, line number
    sizes: list[int] = []
    not_finite: dict[int, str] = {}  # by vertex: the error, should a face use it
    others, partly_mapped = Counter[str](), 0
    lines = text.splitlines()
    unfinished = 0 if text.endswith(("\r", "\n")) else len(lines)  # the line that may have been cut short
    for number, keyword, fields in _statements(lines):
        try:
            if keyword == "v":
                vertices.append(_numbers(fields, 3))
                if not all(map(math.isfinite, vertices[-1])):
                    not_finite[len(vertices) - 1] = f"line {number}: {' '.join(fields[:3])!r} is not finite"
            elif keyword == "vt":
                textures.append(_numbers([*fields, "0"], 2))
            elif keyword == "f":
                if number == unfinished and (len(fields) < 3 or len({f.rstrip("/").count("/") for f in fields}) > 1):
                    raise ValueError(f"the face {' '.join(fields)!r} is incomplete; the file may be truncated")
                face = [(*_corner(field, len(vertices), len(textures)), number) for field in fields]
                partly_mapped += len({texture < 0 for _, texture, _ in face}) > 1
                corners.extend(face)
                sizes.append(len(face))
            else:
                others[keyword] += 1
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    if not corners:
        faceless = f"it has {len(vertices)} vertices and no faces; it may be truncated"
        raise ValueError(next(iter(not_finite.values()), faceless))

    vertex, texture, line_number = np.array(corners).T
    if (beyond := np.flatnonzero(vertex >= len(vertices))).size:
        missing = f"vertex {vertex[beyond[0]] + 1} is out of range; there are {len(vertices)}"
        raise ValueError(f"line {line_number[beyond[0]]}: {missing}")
    if (faulty := np.intersect1d(vertex, list(not_finite))).size:
        raise ValueError(not_finite[faulty[0]])
    unused = len(vertices) - len(np.unique(vertex))
    if unfinished and unused > max(8, len(vertices) // 100):
        raise ValueError(f"it stops in the middle of a line, with {unused} vertices unused; it is truncated")
    uv = np.array([*textures, [0.0, 0.0]])[texture] if 0 <= texture.max() < len(textures) else None
    notes = tally(
        ("line elements passed over", others["l"]),
        ("free-form curves and surfaces passed over", others["curv"] + others["surf"]),
        ("faces with a UV at only some corners given zero at the rest", 0 if uv is None else partly_mapped),
    )
    if texture.max() >= len(textures) > 0:
        notes += ("texture coordinates dropped, as faces refer to some that are missing",)
    return Polygons(np.array(vertices), vertex, np.array(sizes), uv, notes)


def _statements(lines: list[str]) -> Iterator[tuple[int, str, list[str]]]:
    """The last line's number, the keyword and the fields of each."""
    carried = ""
    for number, raw in enumerate([*lines, ""], start=1):
        line, carried = carried + _COMMENT.split(raw, maxsplit=1)[0].rstrip(), ""
        words = line.removesuffix("\\").split()
        # After a name, such as "mtllib C:\maps\", a backslash must not swallow the next line.
        if line.endswith("\\") and words[:1] in (["v"], ["vt"], ["f"]):
            carried = line[:-1] + " "
        elif words:
            yield number, words[0], words[1:]


def _numbers(fields: list[str], count: int) -> list[float]:
    if len(fields) < count:
        raise ValueError(f"expected {count} numbers but found {len(fields)}; the file may be truncated")
    try:
        return [math.nan if _WINDOWS_NAN.fullmatch(field) else float(field) for field in fields[:count]]
    except ValueError:
        raise ValueError(f"expected numbers with a decimal point, not {' '.join(fields[:count])!r}") from None


def _corner(field: str, vertices: int, textures: int) -> tuple[int, int]:
    if (match := _CORNER.fullmatch(field)) is None:
        raise ValueError(f"{field!r} is not a vertex index")
    vertex, texture = int(match[1]), int(match[2] or 0)
    if vertex == 0 or not -vertices <= vertex < 2**31 or not -textures <= texture < 2**31:
        raise ValueError(f"the index {field!r} is out of range; indices start at 1")
    return vertex - 1 if vertex > 0 else vertices + vertex, texture - 1 if texture >= 0 else textures + texture
