"""TOML as people and their editors save it."""

import re
import tomllib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..errors import FileError
from ..geometry import text as plain_text

MAX_SCENE_BYTES = 2**24
# To TOML, the backslash in "meshes\tshirt.obj" starts a tab.
_QUOTED_FILE = re.compile(
    r'(?<==)\s*"[^"\n]*\.(?:obj|ply|stl|gltf|glb|npy|png|jpe?g|bmp|gif|tiff?|webp|csv|tsv|txt|toml)"', re.I
)
# A doubled one is an escaped one, but for the two that start a network path whose others are single.
_NETWORK = re.compile(r'^(\s*")\\\\(?=[^\\]+\\[^\\])')
_SEPARATOR = re.compile(r"\\\\|\\(?!u[0-9a-fA-F]{4})")
_ENTITY_HEADER = re.compile(r"^([ \t]*\[[ \t]*entities[ \t]*\.[ \t]*)([^.\]\n\"'\\]*?)([ \t]*[.\]])", re.M)


def read_text(path: Path) -> str:
    if path.is_dir():
        raise FileError(f"{path}: it is a folder, not a scene file")
    return plain_text.read_text(path, MAX_SCENE_BYTES, "a scene is a TOML file")


def parse(text: str, source: object) -> dict[str, Any]:
    text = re.sub(r"(\"[^\"\n]*\"|'[^'\n]*')|[\xa0\u202f]", lambda found: found[1] or " ", text)  # pasted spaces
    text = _QUOTED_FILE.sub(lambda found: _SEPARATOR.sub("/", _NETWORK.sub(r"\1//", found[0])), text)
    text = _ENTITY_HEADER.sub(lambda found: f'{found[1]}"{found[2]}"{found[3]}', text)
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        at = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(at[1]) - 1].strip() if at else ""
        raise FileError(f"{source}: it is not valid TOML: {error}{f': {line[:80]!r}' if line else ''}") from None


def parse_value(text: str) -> Any:
    """A value from the command line, where text needs no quotes."""
    text = text.strip()
    try:
        return parse(f"value = {text.lower() if text.lower() in ('true', 'false') else text}", "")["value"]
    except FileError:
        pass
    if text.startswith("[") and text.endswith("]"):
        return parse_values(text[1:-1])
    return float(text) if re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", text) else text


def parse_values(text: str) -> list[Any]:
    """Values between commas. Brackets and quotes keep their own commas."""
    parts, depth = [""], 0
    for token in re.findall(r"\"[^\"]*\"|'[^']*'|.", text, re.S):
        depth += (token in "[{") - (token in "]}")
        if token == "," and not depth:
            parts.append("")
        else:
            parts[-1] += token
    return [parse_value(part) for part in parts if part.strip()]


def line_of(text: str, keys: Sequence[str]) -> int | None:
    """The line of the innermost of these nested keys that can be found; tomllib keeps no places."""
    bare, start, found = re.sub(r"(?m)^\s*#.*|\s#[^\"'\n]*$", lambda m: "\n" * m[0].count("\n"), text), 0, None
    for key in keys:
        if match := re.compile(rf"(?<![\w-]){re.escape(key)}[\"']?[ \t]*[.=\]]").search(bare, start):
            start, found = match.end() - 1, bare.count("\n", 0, match.start()) + 1
    return found
