"""Wavefront OBJ. General loaders split vertices along UV seams and fan concave faces; cloth needs neither."""

import re

import numpy as np

from .polygons import Polygons

_CORNER = re.compile(r"(-?\d+)(?:/(-?\d+)?(?:/(-?\d+)?)?)?")


def read_obj(text: str) -> Polygons:
    vertices: list[list[float]] = []
    textures: list[list[float]] = []
    corners: list[tuple[int, int, int]] = []  # vertex, texture coordinate or -1, line number
    sizes: list[int] = []
    loose_lines, carried = 0, ""
    for number, raw in enumerate(text.splitlines(), start=1):
        line = carried + raw.partition("#")[0].rstrip()
        carried = line[:-1] + " " if line.endswith("\\") else ""
        keyword, *fields = line.split() if line.strip() and not carried else [""]
        try:
            if keyword == "v":
                vertices.append(_numbers(fields, 3))
            elif keyword == "vt":
                textures.append(_numbers([*fields, "0"], 2))
            elif keyword == "f":
                corners.extend((*pair, number) for pair in _face(fields, len(vertices), len(textures)))
                sizes.append(len(fields))
            loose_lines += keyword == "l"
        except ValueError as error:
            raise ValueError(f"line {number}: {error}") from None
    if not sizes:
        raise ValueError(f"it has {len(vertices)} vertices and no faces; it may be truncated")

    vertex, texture, line_number = np.array(corners).T
    if (beyond := np.flatnonzero(vertex >= len(vertices))).size:
        missing = f"vertex {vertex[beyond[0]] + 1} is out of range; there are {len(vertices)}"
        raise ValueError(f"line {line_number[beyond[0]]}: {missing}")
    unused = len(vertices) - len(np.unique(vertex))
    if text[-1] not in "\r\n" and unused > max(8, len(vertices) // 100):
        raise ValueError(f"it stops in the middle of a line, with {unused} vertices unused; it is truncated")
    notes = [f"line elements passed over: {loose_lines}"] if loose_lines else []
    if texture.max() >= len(textures) > 0:
        notes.append("texture coordinates dropped, as faces refer to some that are missing")
    uv = np.array([*textures, [0.0, 0.0]])[texture] if 0 <= texture.max() < len(textures) else None
    return Polygons(np.array(vertices), vertex, np.array(sizes), uv, tuple(notes))


def _numbers(fields: list[str], count: int) -> list[float]:
    if len(fields) < count:
        raise ValueError(f"expected {count} numbers but found {len(fields)}; the file may be truncated")
    try:
        values = [float(field) for field in fields[:count]]
    except ValueError:
        raise ValueError(f"expected numbers with a decimal point, not {' '.join(fields[:count])!r}") from None
    if not all(abs(value) < np.inf for value in values):
        raise ValueError(f"{' '.join(fields[:count])!r} is not finite")
    return values


def _face(fields: list[str], vertices: int, textures: int) -> list[tuple[int, int]]:
    if len(fields) < 3 or len({field.rstrip("/").count("/") for field in fields}) > 1:
        raise ValueError(f"the face {' '.join(fields)!r} is incomplete; the file may be truncated")
    corners = []
    for field in fields:
        if (match := _CORNER.fullmatch(field)) is None:
            raise ValueError(f"{field!r} is not a vertex index")
        vertex, texture = int(match[1]), int(match[2] or 0)
        if vertex == 0 or not -vertices <= vertex < 2**31 or not -textures <= texture < 2**31:
            raise ValueError(f"the index {field!r} is out of range; indices start at 1")
        texture = texture - 1 if texture >= 0 else textures + texture
        corners.append((vertex - 1 if vertex > 0 else vertices + vertex, texture))
    return corners
