"""Columns of numbers in a text file, as instruments and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..checks import Floats
from ..errors import FileError
from .text import read_text

MAX_BYTES = 2**26
_SPACES = " '"  # between thousands
# By decimal mark. A number may have marks between its thousands, and a unit after it.
_NUMBERS = {
    mark: re.compile(
        rf"([+-]?(?:(?:[1-9]\d{{0,2}}(?:[{other}{_SPACES}]\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?)"
        r"\s*(%|°|[A-Za-z]{1,3}(?:/\w{1,4})?)?"
    )
    for mark, other in (".,", ",.")
}
MOST_RESULTS = 20  # rows
_NAME = re.compile(r"\b(?!ratio|percent|cent|degrees|radians|inch|seconds)[^\W\d]{4}", re.IGNORECASE)  # and no unit
_LABEL = re.compile(r"(?!nan|inf)[^\W\d]{2}", re.IGNORECASE)
_Rows = list[tuple[int, list[str]]]  # each with its line


class Column(NamedTuple):
    number: int  # in the file, from 0
    heading: str  # its name and its unit, from the rows above it and from its cells
    cells: list[tuple[int, str]]  # each with its line


def read_columns(path: Path) -> list[Column]:
    """Those of the table of numbers. A title, empty rows, columns of text and remarks below are passed over."""
    text = read_text(path, MAX_BYTES, "save it from the spreadsheet as CSV")
    text = re.sub(r"(?m)^# *(?=\w)", "", unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-"))
    rows = max((_split(text, own) for own in "\t;|, "), key=_weight)
    first, last = _extent(path, rows)
    body = rows[first : last + 1]
    above, columns = _headings([cells for _, cells in rows[max(first - 2, 0) : first]], body[0][1]), []
    for k in np.flatnonzero(np.bincount([k for _, cells in body for k in _numbered(cells)]) > (len(body) > 2)).tolist():
        own = [(line, "".join(cells[k : k + 1])) for line, cells in body]
        units = {found[2] for _, cell in own if (found := _match(cell)) and found[2]}
        if len(units) > 1:
            raise FileError(f"{path}: column {k + 1} mixes the units {' and '.join(sorted(units))}")
        heading = " ".join(filter(None, [*("".join(cells[k : k + 1]) for cells in above), *units]))
        columns.append(Column(k, heading, own))
    return columns


def numbers_in(path: object, columns: list[Column], decimal: str | None) -> Floats:
    """(columns, rows). They may end before the others do, as where specimens stand side by side."""
    rows = list(zip(*(column.cells for column in columns), strict=True))
    while not any(cell for _, cell in rows[-1]):
        rows.pop()
    for row in rows:
        for column, (line, cell) in zip(columns, row, strict=True):
            if not _match(cell):
                raise FileError(f"{path}, line {line}: {cell!r} in column {column.number + 1} is not a number")
    mark = _decimal_mark(path, [own for row in rows for own in row], decimal)
    found = (_NUMBERS[mark].fullmatch(cell) for row in rows for _, cell in row)
    numbers = [float(re.sub(rf"[^\deE+{mark}-]", "", own[1]).replace(",", ".")) for own in found if own]
    return np.reshape(numbers, (len(rows), -1)).T


def _headings(above: list[list[str]], cells: list[str]) -> list[list[str]]:
    """A row of names, and any row of units below it. None if they do not line up with a row of `cells`."""

    def width(row: list[str]) -> int:
        return max(k for k, cell in enumerate(row) if cell)

    above = above[-1:] if above and _NAME.search(" ".join(above[-1])) else above
    if above and not (len(above[-1]) == len(cells) or width(above[-1]) == width(cells)):
        return []
    return [row for row in above if row is above[-1] or width(row) == width(cells)]


def _split(text: str, delimiter: str) -> _Rows:
    if delimiter == " ":  # a unit in brackets stays with its name
        text = re.sub(r"(?<=\w) +(?=[(\[])", "", text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [(line, cells) for line, cells in rows if any(cells)]


def _match(cell: str) -> re.Match[str] | None:
    return _NUMBERS["."].fullmatch(cell) or _NUMBERS[","].fullmatch(cell)


def _numbered(cells: list[str]) -> list[int]:
    return [k for k, cell in enumerate(cells) if _match(cell)]


def _weight(rows: _Rows) -> int:
    """How many are rows of a table. Cut at the wrong mark, a row has pieces that begin as numbers and are none."""
    numbered = ((cells, _numbered(cells)) for _, cells in rows)
    broken = re.compile(r"[+-]?[\d.,]+[;\t| ]+[+-]?[\d.,]*")
    return sum(
        len(own) > 1 and not any(broken.fullmatch(c) for k, c in enumerate(cells) if k not in own)
        for cells, own in numbered
    )


def _extent(path: Path, rows: _Rows) -> tuple[int, int]:
    """The first row and the last of the longest table. A short one of results may stand apart, above or below."""
    numbered = [_numbered(cells) for _, cells in rows]
    if not (usual := np.bincount([k for own in numbered if len(own) > 1 for k in own])).any():
        raise FileError(f"{path}: it has no table with two columns of numbers")
    # A row that has lost a value still belongs, but not one with a label where the others have none.
    labelled = not usual[0] > usual.max() / 2
    inside = np.flatnonzero(
        [
            bool(own) and (len(own) > 1 if labelled and cells[0] else not _LABEL.match(cells[0]))
            for own, (_, cells) in zip(numbered, rows, strict=True)
        ]
    )
    *others, longest = sorted(np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1), key=len)
    if not any(len(numbered[k]) > 1 for k in longest):
        raise FileError(f"{path}: it has no table with two columns of numbers")
    for other in others:
        between = range(min(other[-1], longest[-1]) + 1, max(other[0], longest[0]))
        if len(other) > min(max(len(longest) / 4, 1), MOST_RESULTS) or all(numbered[k] for k in between):
            raise FileError(
                f"{path}, line {rows[between[0]][0]}: text interrupts the table; keep one specimen in a file"
            )
    return int(longest[0]), int(longest[-1])


def _decimal_mark(path: object, cells: list[tuple[int, str]], given: str | None) -> str:
    against = {
        mark: next((own for own in cells if not _NUMBERS[mark].fullmatch(own[1])), None) for mark in given or ".,"
    }
    fitting = [mark for mark, own in against.items() if own is None]
    if not fitting:
        line, cell = max(own for own in against.values() if own)
        raise FileError(f"{path}, line {line}: {cell!r} does not have the decimal mark of the others")
    if len(fitting) > 1 and (own := next((own for own in cells if re.search("[.,]", own[1])), None)):
        raise FileError(
            f'{path}, line {own[0]}: the mark in {own[1]!r} may be for decimals or thousands; give decimal="." or ","'
        )
    return fitting[0]
