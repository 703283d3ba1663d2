"""CSV files that grow row by row."""

import csv
import io
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..core.files import atomic, cell_text, text_cell
from ..errors import FileError

_HELD_CHARACTERS = 2**16


def read_rows(path: Path, count: int) -> Iterator[list[str]]:
    """The header, and the first `count` rows. Whatever a killed run left after those is not looked at."""
    with path.open(newline="", encoding="utf-8-sig", errors="replace") as file:
        rows, found = csv.reader(file), 0
        try:
            header = next(rows, [])
            yield [*map(cell_text, header)]
            for row in itertools.islice(rows, count):
                if len(row) != len(header):
                    break
                found += 1
                yield row
        except csv.Error as error:
            raise FileError(f"{path}, line {rows.line_num}: {error}") from None
    if found < count:
        raise FileError(f"{path}: it should have {count:,} rows, but is cut short or changed at row {found + 1:,}")


class Sheet:
    """Starts afresh or, with `rows`, from that many of the rows that are there."""

    def __init__(self, path: Path, columns: Sequence[str], rows: int = 0) -> None:
        self._path, self.rows = path, rows
        self._held = io.StringIO()
        self._writer = csv.writer(self._held)
        self._rewrite(dict.fromkeys([*columns, *(next(read_rows(path, 0)) if rows else ())]))

    def add(self, cells: Mapping[str, object]) -> None:
        if not cells.keys() <= self._columns.keys():
            self._write_held()
            self._rewrite(self._columns | dict.fromkeys(cells))
        self._writer.writerow([cells.get(column, "") for column in self._columns])
        self.rows += 1
        if self._held.tell() > _HELD_CHARACTERS:
            self._write_held()

    def sync(self) -> None:
        self._write_held(sync=True)

    def _write_held(self, sync: bool = False) -> None:
        try:
            with self._path.open("a", newline="", encoding="utf-8") as file:
                file.write(self._held.getvalue())
                if sync:
                    file.flush()
                    os.fsync(file.fileno())
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(self._path)) from None
        self._held.seek(0)
        self._held.truncate()

    def _rewrite(self, columns: dict[str, None]) -> None:
        """With these columns, of which those that it has are the first."""
        with atomic(self._path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
            writer = csv.writer(file)
            writer.writerow(map(text_cell, columns))
            for row in itertools.islice(read_rows(self._path, self.rows), 1, None) if self.rows else ():
                writer.writerow(row + [""] * (len(columns) - len(row)))
        self._columns = columns
