"""Paths as they are shown to a user, on any system. Windows has no relative path to another drive or share."""

import os
import re
import shlex
from collections.abc import Sequence
from os import path as rules

WINDOWS = os.name == "nt"
Name = str | os.PathLike[str]


def seen_from(folder: Name, file: Name) -> str:
    """With forward slashes, and relative if it can be. Links are followed, as the system does on the way up."""
    try:
        way = rules.relpath(rules.realpath(file), rules.realpath(folder))
    except ValueError:
        way = rules.realpath(file)
    return way.replace(rules.sep, "/")


def short_names(folders: Sequence[Name]) -> list[str]:
    """Without the parents that they all share."""
    whole = [rules.realpath(folder) for folder in folders]
    try:
        common = rules.commonpath([rules.split(folder)[0] for folder in whole])
        return [rules.relpath(folder, common) for folder in whole]
    except ValueError:
        return whole


def quoted(path: Name) -> str:
    """As one argument of a command. cmd.exe knows only double quotes, and no Windows name holds one."""
    text = os.fspath(path)
    text = f".{rules.sep}{text}" if text.startswith("-") else text
    if not WINDOWS:
        return shlex.quote(text)
    return text if re.fullmatch(r"[\w.:\\/-]+", text) else f'"{text}"'
