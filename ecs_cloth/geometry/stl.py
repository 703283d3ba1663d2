"""STL, as text or binary. trimesh finds no faces in a padded or truncated file, and does not say why."""

import re

import numpy as np

from .polygons import Polygons, mesh_text, tally

_HEADER_BYTES = 84  # 80 of any kind, even the word "solid", and then the number of faces
_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("colour", "<u2")])


def read_stl(data: bytes) -> Polygons:
    stated = int.from_bytes(data[80:_HEADER_BYTES], "little")
    held, spare = divmod(len(data) - _HEADER_BYTES, _FACET.itemsize)
    if (held, spare) != (stated, 0) and re.search(r"loop\s+vertex\s|endfacet", text := mesh_text(data).lower()):
        return _read_text(text)
    count = stated or held  # a writer that streams cannot go back to fill the number in
    if held < count or held < 0 or (spare and not stated):
        raise ValueError("it is neither a whole text STL nor a whole binary one; it may be truncated")
    if not count:
        raise ValueError("it has no faces")
    points = np.frombuffer(data, _FACET, count, _HEADER_BYTES)["corners"].reshape(-1, 3).astype(float)
    notes = tally(
        ("faces read though the header counts none", count - stated),
        ("bytes after the last face passed over", (held - count) * _FACET.itemsize + spare),
    )
    return Polygons(points, np.arange(len(points)), np.full(count, 3), None, notes)


def _read_text(text: str) -> Polygons:
    _, last, tail = text.rpartition("endfacet")
    closed = "endsolid" in tail
    if not closed and (not last or tail.strip()):
        raise ValueError("it stops in the middle of a face; it is truncated")
    unnamed = re.sub(r"solid(?:(?!facet\s+normal)[^\r\n])*", "", text)  # a name may hold any keyword
    faces = [vertices for part in re.split("facet|loop", unnamed) if (vertices := part.split("vertex")[1:])]
    if not faces:
        raise ValueError("it has no faces")
    points = np.array([_point(vertex) for face in faces for vertex in face])
    notes = () if closed else ("read without its closing endsolid, so it may be truncated",)
    return Polygons(points, np.arange(len(points)), np.array([len(face) for face in faces]), None, notes)


def _point(text: str) -> tuple[float, float, float]:
    try:
        x, y, z = map(float, text.split()[:3])
    except ValueError:
        raise ValueError(f"expected 3 numbers with a decimal point, not {' '.join(text.split()[:3])!r}") from None
    return x, y, z
