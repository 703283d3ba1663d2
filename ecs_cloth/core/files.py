"""Writing files whole, and keeping names harmless in them."""

import contextlib
import math
import os
import re
import unicodedata
import uuid
from collections.abc import Iterator
from pathlib import Path

DRAFT = ".draft-"


@contextlib.contextmanager
def atomic(path: str | os.PathLike[str]) -> Iterator[Path]:
    """A path to write to. It takes the place of `path` once it is complete and on the disk."""
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {target}: it is a folder")
    draft = target.with_name(f"{DRAFT}{uuid.uuid4().hex}{target.suffix.lower()}")
    try:
        yield draft
        _sync(draft, os.O_RDWR)
        draft.replace(target)
        with contextlib.suppress(OSError):  # not every system can sync a folder
            _sync(target.parent, os.O_RDONLY)
    except OSError as error:
        raise error if error.errno is None else OSError(error.errno, error.strerror, str(target)) from None
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(data)


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def number_cell(value: float) -> str:
    return "nan" if math.isnan(value) else repr(float(value)).removesuffix(".0")


def text_cell(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip()[:1] in ("=", "+", "-", "@") or text.startswith("'") else text


def cell_text(cell: str) -> str:
    return cell.removeprefix("'")


def identifier(name: str, taken: set[str]) -> str:
    """ASCII letters, digits and underscores: safe in any file name or format, and not yet `taken` in any case."""
    letters = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
    stem = re.sub(r"[^A-Za-z0-9]+", "_", letters).strip("_")[:60] or "entity"
    word = stem = f"_{stem}" if re.fullmatch(r"\d.*|con|prn|aux|nul|com\d|lpt\d", stem, re.I) else stem
    copies = 1
    while word.lower() in taken:
        word = f"{stem}_{(copies := copies + 1)}"
    taken.add(word.lower())
    return word
