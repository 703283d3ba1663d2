"""What was measured, frame by frame."""

import csv
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, NoReturn

import numpy as np

from ..checks import Floats
from .files import atomic, number_cell, text_cell

Key = tuple[int | None, str]  # an entity, or None for the whole world, and a column
_BLOCK_FRAMES = 128
_FIRST_BLOCK_FRAMES = 8  # of new columns, which may not last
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
            frames = _BLOCK_FRAMES if last is not None and last.keys is keys else _FIRST_BLOCK_FRAMES
            last = _Block(frame, keys, np.full((frames, len(keys)), np.nan))
            self._blocks.append(last)
        row: Floats = last.rows[frame - last.first_frame]
        return row

    def same_keys(self, keys: dict[Key, int]) -> dict[Key, int]:
        """The latest block's own, if they are equal, so that it can go on."""
        return next((block.keys for block in self._blocks[-1:] if block.keys == keys), keys)

    def keys_for(self, frame: int, wanted: Mapping[Key, object]) -> dict[Key, int]:
        """The latest columns, if they will do. Those that have fallen out of use are dropped with their block."""
        for first, keys, rows in self._blocks[-1:]:
            if wanted.keys() <= keys.keys() and (frame < first + len(rows) or len(wanted) == len(keys)):
                return keys
        return {key: index for index, key in enumerate(wanted)}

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


class History(dict[str, Floats]):
    """Columns by name, each with a row for every frame stepped. It is a copy: it does not grow.

    It is a `dict` because `pandas.DataFrame` takes any other mapping for a list of its keys.
    """

    def __init__(self, name: str, columns: dict[str, Floats], cloths: Mapping[Any, "History"] | None = None) -> None:
        super().__init__(columns)
        self.name = name
        self.cloths = cloths or {}  # in the whole world's history: each cloth's own, by entity

    def __missing__(self, column: str) -> NoReturn:
        raise KeyError(f"the history of {self.name} has no column {column!r}; it has {', '.join(self)}")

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


class Histories(Mapping[int, History]):
    """By entity, each made when it is first read: with many short-lived cloths, all at once would be mostly NaN."""

    def __init__(self, entities: Iterable[int], make: Callable[[int], History]) -> None:
        self._made: dict[int, History | None] = dict.fromkeys(entities)
        self._make = make

    def __getitem__(self, entity: int) -> History:
        history = self._made[entity] = self._made[entity] or self._make(entity)
        return history

    def __contains__(self, entity: object) -> bool:
        return entity in self._made

    def __iter__(self) -> Iterator[int]:
        return iter(self._made)

    def __len__(self) -> int:
        return len(self._made)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class Log:
    """Everything that a world's histories are made from."""

    def __init__(self) -> None:
        self.measured, self.recorded, self._times = Series(), Series(), Series()
        self._channels: dict[Key, None] = {}  # all that was ever recorded, in order
        self._waiting: dict[Key, float] = {}  # recorded in the frame that has not yet ended

    def record(self, key: Key, value: float) -> None:
        self._waiting[key] = value

    def offer(self, entity: int, values: dict[str, float]) -> None:
        """`record`, where no value is waiting already."""
        for name, value in values.items():
            self._waiting.setdefault((entity, name), value)

    def end_frame(self, frame: int, time: float) -> None:
        self._times.row(frame, _TIME)[0] = time
        if self._waiting:
            row = self.recorded.row(frame, keys := self.recorded.keys_for(frame, self._waiting))
            for key, value in self._waiting.items():
                row[keys[key]], self._channels[key] = value, None
            self._waiting.clear()

    def columns(self, entity: int | None, frames: int, standard: tuple[str, ...]) -> dict[str, Floats]:
        return {
            "time": self._times.column((None, "time"), frames),
            **{name: self.measured.column((entity, name), frames) for name in standard},
            **{key[1]: self.recorded.column(key, frames) for key in self._channels if key[0] == entity},
        }

    def has_recorded(self, key: Key) -> bool:
        return key in self._channels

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
        self._channels, self._waiting = dict.fromkeys(saved["channels"]), saved["waiting"]

    def copy(self) -> "Log":
        twin = Log()
        twin.measured, twin.recorded, twin._times = (self.measured.copy(), self.recorded.copy(), self._times.copy())
        twin._channels, twin._waiting = dict(self._channels), dict(self._waiting)
        return twin
