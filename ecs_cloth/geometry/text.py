"""Turning a file's bytes into text, for scenes, meshes and tables alike."""

import json
import logging
import re
from pathlib import Path

from ..errors import FileError

# bs4 logs a false alarm about empty text, which Python would print for want of a handler.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode(data: bytes) -> str:
    """The text in the first encoding that fits: UTF-8, 16 or 32, with or without a BOM, then Windows-1252.

    JSON's rule for naming the UTF suits any text that starts with ASCII. Latin-1 fits all bytes, so bs4 never goes on
    to guess by statistics, which garbles short files.
    """
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"]).unicode_markup or ""


def read_text(path: Path, most_bytes: int, hint: str) -> str:
    """With plain line ends. The `hint` is for a file that is not text."""
    try:
        with path.open("rb") as file:
            data = file.read(most_bytes + 1)
    except OSError as error:
        raise FileError(f"{path}: {error.strerror or error}") from None
    if len(data) > most_bytes:
        raise FileError(f"{path}: it is over the limit of {most_bytes:,} bytes")
    if "\0" in (text := decode(data)):
        raise FileError(f"{path}: it is not text; {hint}")
    return re.sub(r"\r\n?", "\n", text).removesuffix("\x1a")
