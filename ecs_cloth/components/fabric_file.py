"""A fabric's own file: TOML with the tables `fabric` and `tearing`, as a scene has them."""

import os
import tomllib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from .. import checks
from ..errors import FileError
from ..geometry.text import read_text

_T = TypeVar("_T")
TABLES = ("fabric", "tearing")


def read_tables(path: str | os.PathLike[str]) -> dict[str, Any]:
    try:
        tables = tomllib.loads(read_text(Path(path).expanduser(), 2**24, "a fabric's file is TOML"))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise FileError(f"{path}: it is not valid TOML: {error}") from None
    for key in tables.keys() - set(TABLES):
        raise FileError(f"{path}: unknown key {key!r}; a fabric's file has the tables [fabric] and [tearing]")
    return tables


def make_from(
    path: str | os.PathLike[str], name: str, make: Callable[..., _T], known: Iterable[str], changes: dict[str, Any]
) -> _T:
    if not isinstance(table := read_tables(path).get(name), dict):
        raise FileError(f"{path}: it has no table [{name}]")
    for key in table.keys() - set(known):
        raise FileError(f"{path}, {name}: unknown key {key!r}; {checks.nearest(key, known)}")
    if _names_a_file(table):  # a run folder would not get a copy of it
        raise FileError(f"{path}, {name}: a curve in a fabric's file needs its strains and tensions, not another file")
    try:
        return make(**table | changes)
    except (ValueError, TypeError) as error:
        raise FileError(f"{path}, {name}: {error}") from None


def _names_a_file(value: Any) -> bool:
    if isinstance(value, dict):
        return "file" in value or _names_a_file(list(value.values()))
    return isinstance(value, list) and any(map(_names_a_file, value))
