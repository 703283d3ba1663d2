"""What was measured, frame by frame."""

import csv
import os
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..checks import Floats
from .files import atomic, number_cell, text_cell

Key = tuple[int | None, str]  # an entity, or None for the whole world, and a column
_BLOCK_FRAMES = 128
_TIME: dict[Key, int] = {(None, "time"): 0}


class _Block(NamedTuple):
    first_frame: int
    keys: dict[Key, int]
    rows: Floats  # (frames, keys); NaN where nothing was written


class Series:
    """Rows of numbers, in blocks. Only the last block is written to, so copies share all the others."""

    def __init__(self) -> None:
        self._blocks: list[_Block] = []

    def row(self, frame: int, keys: dict[Key, int]) -> Floats:
        """The row to fill for this frame. `keys` says where each column is, and must never change."""
        last = self._blocks[-1] if self._blocks else None
        if last is None or last.keys is not keys or frame >= last.first_frame + len(last.rows):
            if last is not None and frame < last.first_frame + len(last.rows):
                self._blocks[-1] = last._replace(rows=last.rows[: frame - last.first_frame].copy())
            last = _Block(frame, keys, np.full((_BLOCK_FRAMES, len(keys)), np.nan))
            self._blocks.append(last)
        row: Floats = last.rows[frame - last.first_frame]
        return row

    def entities(self) -> set[int]:
        layouts = {id(block.keys): block.keys for block in self._blocks}
        return {entity for keys in layouts.values() for entity, _ in keys if entity is not None}

    def column(self, key: Key, frames: int) -> Floats:
        values = np.full(frames, np.nan)
        for first, keys, rows in self._blocks:
            if key in keys:
                part = values[first : first + len(rows)]
                part[:] = rows[: len(part), keys[key]]
        return values

    def at(self, frame: int) -> dict[Key, float]:
        """The latest row, if it is this frame's."""
        for first, keys, rows in self._blocks[-1:]:
            if first <= frame < first + len(rows):
                return dict(zip(keys, rows[frame - first].tolist(), strict=True))
        return {}

    def forget_before(self, frame: int) -> None:
        while len(self._blocks) > 1 and self._blocks[1].first_frame <= frame:
            del self._blocks[0]

    def export(self, frames: int) -> list[tuple[int, list[Key], Floats]]:
        """Each stretch of frames that has the same columns: its first frame, their keys, and its rows."""
        stretches: list[tuple[int, list[Key], list[Floats]]] = []
        end = -1
        for first, keys, rows in self._blocks:
            if first != end or list(keys) != stretches[-1][1]:
                stretches.append((first, list(keys), []))
            stretches[-1][2].append(rows[: max(frames - first, 0)])
            end = first + len(rows)
        return [(first, keys, np.concatenate(parts)) for first, keys, parts in stretches]

    def take(self, stretches: list[tuple[int, list[Key], Floats]]) -> None:
        for first, keys, rows in stretches:
            places, table = {key: index for index, key in enumerate(keys)}, rows.reshape(len(rows), len(keys))
            for start in range(0, len(table), _BLOCK_FRAMES):
                self._blocks.append(_Block(first + start, places, table[start : start + _BLOCK_FRAMES].copy()))

    def copy(self) -> "Series":
        twin = Series()
        twin._blocks = self._blocks[:-1] + [block._replace(rows=block.rows.copy()) for block in self._blocks[-1:]]
        return twin


class History(Mapping[str, Floats]):
    """Columns by name, each with a row for every frame stepped. It is a copy: it does not grow."""

    def __init__(self, name: str, columns: dict[str, Floats], cloths: Mapping[Any, "History"] | None = None) -> None:
        self.name = name
        self.cloths = cloths or {}  # in the whole world's history: each cloth's own, by entity
        self._columns = columns

    def __getitem__(self, column: str) -> Floats:
        if column not in self._columns:
            raise KeyError(f"the history of {self.name} has no column {column!r}; it has {', '.join(self)}")
        return self._columns[column]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<History of {self.name}: {len(self['time'])} frames of {', '.join(self)}>"

    def to_csv(self, path: str | os.PathLike[str], per_cloth: bool = False) -> None:
        """Write a row for each frame or, with `per_cloth`, for each frame and cloth."""
        parts = list(self.cloths.values()) if per_cloth and self.cloths else [self]
        columns = list(dict.fromkeys(column for part in parts for column in part if column != "time"))
        with atomic(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(["frame", "time", "entity", *map(text_cell, columns)])
            for frame, time in enumerate(self["time"]):
                for part in parts:
                    cells = (number_cell(part[column][frame]) if column in part else "" for column in columns)
                    writer.writerow([frame, number_cell(time), text_cell(part.name), *cells])


class Log:
    """Everything that a world's histories are made from."""

    def __init__(self) -> None:
        self.measured, self.recorded, self._times = Series(), Series(), Series()
        self._channels: dict[Key, int] = {}
        self._waiting: dict[Key, float] = {}  # recorded in the frame that has not yet ended

    def record(self, key: Key, value: float) -> None:
        self._waiting[key] = value

    def end_frame(self, frame: int, time: float) -> None:
        self._times.row(frame, _TIME)[0] = time
        if not self._waiting.keys() <= self._channels.keys():
            self._channels = {key: index for index, key in enumerate({**self._channels, **self._waiting})}
        for key, value in self._waiting.items():
            self.recorded.row(frame, self._channels)[self._channels[key]] = value
        self._waiting.clear()

    def columns(self, entity: int | None, frames: int, standard: tuple[str, ...]) -> dict[str, Floats]:
        return {
            "time": self._times.column((None, "time"), frames),
            **{name: self.measured.column((entity, name), frames) for name in standard},
            **{key[1]: self.recorded.column(key, frames) for key in self._channels if key[0] == entity},
        }

    def knows(self, entity: int) -> bool:
        return entity in self.measured.entities() | self.recorded.entities()

    def forget_before(self, frame: int) -> None:
        for series in (self.measured, self.recorded, self._times):
            series.forget_before(frame)

    def export(self, frames: int) -> dict[str, Any]:
        series = {"measured": self.measured, "recorded": self.recorded, "times": self._times}
        stretches = {name: rows.export(frames) for name, rows in series.items()}
        return {**stretches, "channels": list(self._channels), "waiting": self._waiting}

    def take(self, saved: dict[str, Any]) -> None:
        for name, series in (("measured", self.measured), ("recorded", self.recorded), ("times", self._times)):
            series.take(saved[name])
        self._channels, self._waiting = {key: index for index, key in enumerate(saved["channels"])}, saved["waiting"]

    def copy(self) -> "Log":
        twin = Log()
        twin.measured, twin.recorded, twin._times = (self.measured.copy(), self.recorded.copy(), self._times.copy())
        twin._channels, twin._waiting = self._channels, dict(self._waiting)
        return twin
