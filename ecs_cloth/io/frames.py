"""Stills on disk, in chunks of consecutive frames that show the same things."""

import contextlib
import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .. import checks
from ..components.labels import Style
from ..core.files import identifier, write_whole
from ..errors import FileError
from ..geometry.images import suffix_of
from ..geometry.shape import Shape
from .archive import Arrays, read_archive, reading, stamp, write_archive
from .shapes import shape_arrays, shape_from
from .still import PART_TYPES, ClothPart, FrameData, Part, SolidPart

VERSION = 1
CHUNK_FRAMES, CHUNK_BYTES = 256, 2**24
_STYLE = ("color", "link_color", "node_color", "line_alpha", "clarity", "meshed")


def chunks_in(folder: Path) -> Iterator[tuple[int, Path]]:
    """The files that are named as chunks, with the first frame of each. One may be a user's: see `is_chunk`."""
    return ((int(path.stem), path) for path in folder.glob("*.npz") if re.fullmatch(r"[0-9]{8,}", path.stem))


def is_chunk(path: Path) -> bool:
    """Whether it says itself that it is the chunk of its name."""
    try:
        return bool(read_archive(path, "chunk", VERSION, only=("frame",))[1]["frame"][0] == int(path.stem))
    except FileError:
        return _is_stamped(path, "chunk")


def stored_apart(folder: Path) -> Iterator[Path]:
    """The shapes and textures that a run wrote. Each is stamped, or named by its content."""
    yield from (p for p in folder.glob(f"shape-{'[0-9a-f]' * 16}.npz") if _is_stamped(p, "shape"))
    yield from (p for p in folder.glob("texture-*") if p.is_file() and p.name == _texture_name(p.read_bytes()))


def _is_stamped(path: Path, kind: str) -> bool:
    """The header comes first, so that even a truncated archive has it."""
    with contextlib.suppress(OSError), path.open("rb") as file:
        start = file.read(256)
        return not start or f'"{stamp(kind, VERSION)["format"]}"'.encode() in start
    return False


def _texture_name(image: bytes) -> str:
    return f"texture-{_digest(image)}{suffix_of(image)}"


class FrameWriter:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._waiting: list[FrameData] = []
        self._bytes = 0
        self._files: dict[int, tuple[object, str]] = {}  # by `id`: what the last chunk stored apart, and where

    def add(self, still: FrameData) -> None:
        if self._waiting and _cast(still) != _cast(self._waiting[-1]):
            self.flush()
        for before, part in zip(self._waiting[-1].parts if self._waiting else (), still.parts, strict=False):
            for key, values in part.values.items():
                if key != "positions" and np.array_equal(values, before.values[key]):
                    part.values[key] = before.values[key]
                else:
                    self._bytes += values.nbytes
        self._waiting.append(still)
        if len(self._waiting) >= CHUNK_FRAMES or self._bytes >= CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        if not (stills := self._waiting):
            return
        arrays: Arrays = {"frame": np.array([s.frame for s in stills]), "time": np.array([s.time for s in stills])}
        described, taken, known, self._files = [], set[str](), self._files, {}
        for index, part in enumerate(stills[0].parts):
            key, image = identifier(part.name, taken), part.style.run_state.image
            for name, first in part.values.items():
                rows = [still.parts[index].values[name] for still in stills]
                if any(row.shape != first.shape for row in rows):
                    arrays[f"{key}/{name}"], arrays[f"{key}.counts/{name}"] = (
                        np.concatenate(rows),
                        np.array([*map(len, rows)]),
                    )
                else:
                    arrays[f"{key}/{name}"] = np.stack(rows[:1] if all(row is first for row in rows) else rows)
            files = {
                "shape": self._store_apart(part.fixed, known),
                "texture": image and self._store_apart(image, known),
            }
            style = {field: getattr(part.style, field) for field in _STYLE}
            described.append(
                {"key": key, "entity": part.entity, "name": part.name, "kind": part.kind, "style": style, **files}
            )
        write_archive(
            self._folder / f"{stills[0].frame:08d}.npz", {**stamp("chunk", VERSION), "parts": described}, arrays
        )
        self._waiting, self._bytes = [], 0

    def _store_apart(self, thing: Any, known: dict[int, tuple[object, str]]) -> str:
        """Once for the whole run, under a name that comes from its content."""
        if id(thing) in known:
            name = known[id(thing)][1]
        elif isinstance(thing, bytes):
            write_whole(self._folder / (name := _texture_name(thing)), thing)
        else:
            arrays = shape_arrays(thing) if isinstance(thing, Shape) else {"triangles": thing}
            content = b"".join(repr((key, v.shape)).encode() + v.tobytes() for key, v in arrays.items())
            write_archive(self._folder / (name := f"shape-{_digest(content)}.npz"), stamp("shape", VERSION), arrays)
        self._files[id(thing)] = known[id(thing)] = thing, name
        return name


class FrameReader:
    """The stills from `first` to `last`. It holds one chunk at a time."""

    def __init__(self, folder: Path, first: int, last: int) -> None:
        self._folder = folder
        self._chunks = sorted(chunk for chunk in chunks_in(folder) if first <= chunk[0] <= last)
        frames, times = [np.zeros(0, np.int64)], [np.zeros(0)]
        for _, path in self._chunks:
            arrays = read_archive(path, "chunk", VERSION, only=("frame", "time"))[1]
            with reading(path, "chunk"):
                frames.append(arrays["frame"])
                times.append(arrays["time"])
        self._starts = np.cumsum([len(part) for part in frames])
        self.frames, self.times = checks.read_only(np.concatenate(frames)), np.concatenate(times)
        self._loaded: tuple[int, dict[str, Any], Arrays] = (-1, {}, {})
        self._apart: dict[tuple[str, str], Any] = {}

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, index: int) -> FrameData:
        index = range(len(self))[index]
        chunk = int(np.searchsorted(self._starts, index, side="right")) - 1
        path, row = self._chunks[chunk][1], index - self._starts[chunk]
        if self._loaded[0] != chunk:
            self._loaded = (chunk, *read_archive(path, "chunk", VERSION))
        _, header, arrays = self._loaded
        with reading(path, "chunk"):
            parts = [self._part(described, arrays, row) for described in header["parts"]]
        return FrameData(int(self.frames[index]), float(self.times[index]), parts)

    def _part(self, described: dict[str, Any], arrays: Arrays, row: int) -> Part:
        key, kind, values = described["key"], described["kind"], {}
        for path, stored in arrays.items():
            owner, _, name = path.partition("/")
            if owner == key and (counts := arrays.get(f"{key}.counts/{name}")) is not None:
                values[name] = stored[counts[:row].sum() :][: counts[row]]
            elif owner == key:
                values[name] = stored[row if len(stored) > 1 else 0]
        style = Style(**described["style"])
        style.run_state.image = described["texture"] and self._read_apart(described["texture"], "texture")
        fixed = self._read_apart(described["shape"], kind)
        part = PART_TYPES[kind](described["entity"], described["name"], style, kind, fixed, values)
        if isinstance(part, ClothPart):
            checks.array("positions", part.positions, fixed.points.shape, finite=False)
        elif isinstance(part, SolidPart) or kind == "lines":
            checks.indices("triangles", fixed, len(values["nodes"]))
        return part

    def _read_apart(self, name: str, kind: str) -> Any:
        if (name, kind) not in self._apart:
            path = self._folder / Path(name).name
            if not path.is_file():
                raise FileError(f"{path}: the run needs this file, and it is gone")
            if kind == "texture":
                self._apart[name, kind] = path.read_bytes()
            else:
                arrays = read_archive(path, "shape", VERSION)[1]
                self._apart[name, kind] = shape_from(arrays) if kind == "cloth" else arrays["triangles"]
        return self._apart[name, kind]


def _cast(still: FrameData) -> list[tuple[Any, ...]]:
    return [
        (p.entity, p.name, p.kind, id(p.fixed), p.style, id(p.style.run_state.image), tuple(p.values))
        for p in still.parts
    ]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]
