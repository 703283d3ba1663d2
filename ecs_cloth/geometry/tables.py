"""Columns of numbers in a text file, as instruments and spreadsheets save them."""

import csv
import io
import itertools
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
_REMARK = re.compile(r"(?!nan|inf)[^\W\d]{2}", re.IGNORECASE)
_Rows = list[tuple[int, list[str]]]  # each with its line


class Column(NamedTuple):
    heading: str  # its name and its unit, from the rows above it and from its cells
    values: Floats


def read_columns(path: Path, decimal: str | None) -> list[Column]:
    """Those of the table of numbers. A title, empty rows, columns of text and remarks below are passed over."""
    text = read_text(path, MAX_BYTES, "save it from the spreadsheet as CSV")
    text = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    rows = max((_split(text, own) for own in "\t;|, "), key=_weight)
    numeric = [(line, cells) for line, cells in rows if len(_numbered(cells)) > 1]
    if not numeric:
        raise FileError(f"{path}: it has no table with two columns of numbers")
    counts = np.bincount([k for _, cells in numeric for k in _numbered(cells)])
    wanted = np.flatnonzero(counts > len(numeric) / 2).tolist()
    whole = [k for k, (_, cells) in enumerate(rows) if set(wanted) <= set(_numbered(cells))]
    if len(wanted) < 2 or not whole:
        raise FileError(f"{path}: it has no table with two columns of numbers")
    first, last = _extent(path, rows, whole)
    # A row at either end that has lost a value must not pass for a heading or a remark.
    while first and set(wanted) & set(_numbered(rows[first - 1][1])):
        first -= 1
    while last + 1 < len(rows) and _numbered(after := rows[last + 1][1]) and not _REMARK.match(after[0]):
        last += 1
    body = rows[first : last + 1]
    for line, cells in body:
        for k in set(wanted) - set(_numbered(cells)):
            raise FileError(f"{path}, line {line}: {''.join(cells[k : k + 1])!r} in column {k + 1} is not a number")
    mark = _decimal_mark(path, [(line, cells[k]) for line, cells in body for k in wanted], decimal)
    above = [cells for _, cells in rows[max(first - 2, 0) : first]]
    above = above[1:] if len(above) > 1 and sum(map(bool, above[0])) < len(wanted) else above  # a title
    columns = []
    for k in wanted:
        parts = [found.groups("") for _, cells in body if (found := _NUMBERS[mark].fullmatch(cells[k]))]
        numbers = [float(re.sub(rf"[^\deE+{mark}-]", "", number).replace(",", ".")) for number, _ in parts]
        if len(units := {unit for _, unit in parts if unit}) > 1:
            raise FileError(f"{path}: column {k + 1} mixes the units {' and '.join(sorted(units))}")
        heading = " ".join(filter(None, [*("".join(cells[k : k + 1]) for cells in above), *units]))
        columns.append(Column(heading, np.array(numbers)))
    return columns


def _split(text: str, delimiter: str) -> _Rows:
    if delimiter == " ":  # a unit in brackets stays with its name
        text = re.sub(r"(?<=\w) +(?=[(\[])", "", text)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error:
        return []
    return [(line, cells) for line, cells in rows if any(cells)]


def _numbered(cells: list[str]) -> list[int]:
    return [k for k, cell in enumerate(cells) if _NUMBERS["."].fullmatch(cell) or _NUMBERS[","].fullmatch(cell)]


def _weight(rows: _Rows) -> int:
    """How many are rows of a table. Cut at the wrong mark, a row has pieces that begin as numbers and are none."""
    numbered = ((cells, _numbered(cells)) for _, cells in rows)
    broken = re.compile(r"[+-]?[\d.,]+[;\t| ]+[+-]?[\d.,]*")
    return sum(
        len(own) > 1 and not any(broken.fullmatch(c) for k, c in enumerate(cells) if k not in own)
        for cells, own in numbered
    )


def _extent(path: Path, rows: _Rows, whole: list[int]) -> tuple[int, int]:
    """The table's first row and its last. A row of results may stand apart, above or below."""
    runs = [run.tolist() for run in np.split(whole, np.flatnonzero(np.diff(whole) > 1) + 1)]
    runs = [run for run in runs if len(run) > 2] or runs
    for before, after in itertools.pairwise(runs):
        if not _numbered(rows[after[0] - 1][1]):
            raise FileError(
                f"{path}, line {rows[before[-1] + 1][0]}: text interrupts the table; keep one specimen in each file"
            )
    return runs[0][0], runs[-1][-1]


def _decimal_mark(path: Path, cells: list[tuple[int, str]], given: str | None) -> str:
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
