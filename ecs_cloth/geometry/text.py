"""Turning a file's bytes into text, for scenes and meshes alike."""

import json
import logging

# bs4 logs a false alarm about empty text, which Python would print for want of a handler.
logging.getLogger("bs4.dammit").addHandler(logging.NullHandler())


def decode(data: bytes) -> str:
    """The text in the first encoding that fits: UTF-8, 16 or 32, with or without a BOM, then Windows-1252.

    JSON's rule for naming the UTF suits any text that starts with ASCII. Latin-1 fits all bytes, so bs4 never goes on
    to guess by statistics, which garbles short files.
    """
    from bs4 import UnicodeDammit

    return UnicodeDammit(data, user_encodings=[json.detect_encoding(data), "cp1252", "latin-1"]).unicode_markup or ""
