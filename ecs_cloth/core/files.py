"""Writing files whole, and keeping names harmless in them."""

import contextlib
import errno
import hashlib
import math
import os
import re
import secrets
import time
import unicodedata
from collections.abc import Iterator
from pathlib import Path

_DRAFT = ".draft-"
_IN_USE = (5, 32)  # Windows' errors for a file that another program has open
_WAITS = (0.01, 0.03, 0.1, 0.3, 0.6)  # s


@contextlib.contextmanager
def atomic(path: str | os.PathLike[str], suffix: str | None = None) -> Iterator[Path]:
    """A path to write to. It takes the place of `path` once it is complete and on the disk.

    It has the same `suffix`, unless one is given.
    """
    target = Path(path).expanduser()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"cannot write {target}: there is no folder {target.parent}")
    if target.is_dir():
        raise IsADirectoryError(f"cannot write {target}: it is a folder")
    draft = draft_in(target.parent, suffix or target.suffix.lower())
    try:
        yield draft
        _sync(draft, os.O_RDWR)
        replace(draft, target)
        with contextlib.suppress(OSError):  # not every system can sync a folder
            _sync(target.parent, os.O_RDONLY)
    except OSError as error:
        raise error if error.errno is None else OSError(error.errno, error.strerror, str(target)) from None
    finally:
        with contextlib.suppress(OSError):  # Windows refuses if a failed writer still has it open
            draft.unlink()


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    with atomic(path) as draft:
        draft.write_bytes(data)


def replace(source: Path, target: Path) -> None:
    """Windows refuses while either file is open, as it briefly is for a reader or a virus scanner."""
    for wait in _WAITS:
        try:
            source.replace(target)
            return
        except PermissionError as error:
            if getattr(error, "winerror", None) not in _IN_USE:
                raise
            time.sleep(wait)
    raise PermissionError(errno.EACCES, "it is read-only, or open in another program", str(target))


def draft_in(folder: Path, suffix: str = "") -> Path:
    """A new name that ends in its own checksum, so that `is_draft` can tell it from any name of a user's."""
    return folder / f"{_signed(_DRAFT + secrets.token_hex(6))}{suffix}"


def is_draft(path: Path) -> bool:
    return path.name.startswith(_DRAFT) and path.stem == _signed(path.stem[:-8])


def _signed(name: str) -> str:
    return name + hashlib.sha256(os.fsencode(name)).hexdigest()[:8]


def sync(descriptor: int) -> None:
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network drives cannot
            raise


def _sync(path: Path, mode: int) -> None:
    descriptor = os.open(path, mode)
    try:
        sync(descriptor)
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
