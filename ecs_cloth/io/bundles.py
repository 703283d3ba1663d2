"""The copy of a scene, and of its files, that a run folder keeps."""

import contextlib
import hashlib
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomli_w

from ..errors import FileError, warn
from .ledger import Entries, digest_of, ledger_of, remove
from .scene import FILE_NAME, Scene, parts_of, unpack_bundle

SECOND_NAME = "scene.as-run.toml"  # for the copy, where the user's own scene has the first


def fingerprint(files: Mapping[str, bytes]) -> str:
    """Of all in a bundle that decides a frame's result; not of how long it runs, or on how many threads."""
    scene = tomllib.loads(files[FILE_NAME].decode())
    scene["world"] = {k: v for k, v in scene["world"].items() if k not in ("frames", "seconds", "threads")}
    digest = hashlib.sha256(repr((list(scene["entities"]), _canonical(scene))).encode())
    for name in sorted(files.keys() - {FILE_NAME}):
        digest.update(hashlib.sha256(files[name]).digest())
    return digest.hexdigest()[:32]


def _canonical(value: object) -> object:
    if isinstance(value, dict):
        return sorted((key, _canonical(item)) for key, item in value.items())
    if isinstance(value, list):
        return [*map(_canonical, value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value


class SceneCopy:
    """A plan to replace the folder's copy with the `files` of a `scene`, or with none. It raises if it cannot.

    `earlier` is the fingerprint of the run that is there.
    """

    def __init__(self, folder: Path, earlier: object, scene: Scene | None, files: Mapping[str, bytes]) -> None:
        self._folder, self._ledger, self._files = folder, ledger_of(folder, "scene"), dict(files)
        if not self._ledger.path.exists():
            self._ledger.entries = _vouched_for(folder, earlier)
        own, self._scene = self._ledger.intact(), scene
        # What a scene of the user's reads must stay, even if it began as our copy.
        by_user = scene is not None and scene.path.resolve() not in {(folder / name).resolve() for name in own}
        sources = scene.sources() if scene is not None and by_user else set()
        needed = {name for name in own if (folder / name).resolve() in sources}
        self._stale = own - needed
        if (folder / FILE_NAME).is_file() and FILE_NAME not in own:
            text = (folder / FILE_NAME).read_bytes()
            self._stale = {name for name in self._stale if "/".join(name.split("/")[:2]).encode() + b"/" not in text}
            if files and text != files[FILE_NAME]:
                self._files[SECOND_NAME] = self._files.pop(FILE_NAME)
        for name, digest in _entries(self._files):
            path = folder / name
            if digest_of(path) == digest:
                del self._files[name]
            elif path.exists() and name not in own - needed:
                raise FileError(
                    f"{path}: the run's copy of the scene needs this name; move your file, or use another folder"
                )
            elif blocked := [parent for parent in Path(name).parents if (folder / parent).is_file()]:
                raise FileError(f"{folder / blocked[0]}: the run needs a folder of this name; move your file")
            self._stale.discard(name)

    def announce(self) -> None:
        """Before anything else changes, so that a kill leaves no file of the old copy or the new one unrecorded."""
        self._ledger.save(self._ledger.entries | _entries(self._files))

    def carry_out(self) -> None:
        ledger, gone = self._ledger, self._stale | self._files.keys()
        remove(self._folder, self._stale)
        unpack_bundle(self._files, self._folder)
        ledger.save({entry for entry in ledger.entries if entry[0] not in gone} | _entries(self._files))
        theirs = self._folder / FILE_NAME
        if SECOND_NAME in self._files and self._scene and self._scene.path.resolve() != theirs.resolve():
            warn(f"{theirs} is not this run's scene, and stays as it is; the run's is {SECOND_NAME}", UserWarning)


def _entries(files: Mapping[str, bytes]) -> Entries:
    return {(name, hashlib.sha256(data).hexdigest()) for name, data in files.items()}


def _vouched_for(folder: Path, earlier: object) -> Entries:
    """A run of version 0.1 has no ledger, but its fingerprint covers the content of its scene and of each file."""
    with contextlib.suppress(OSError, ValueError, LookupError, AttributeError, TypeError):
        files = {FILE_NAME: (folder / FILE_NAME).read_bytes()} if earlier else {}
        scene = tomllib.loads(files[FILE_NAME].decode())
        for name in _assets_in(scene["entities"]):
            for part in parts_of(folder / name):
                copied = f"{name.rpartition('/')[0]}/{part}"
                files[copied] = (folder / copied).read_bytes()
        if fingerprint(files) == earlier:
            if tomli_w.dumps(scene).encode() != files[FILE_NAME]:  # it has gained comments, say
                del files[FILE_NAME]
            return _entries(files)
    return set()


def _assets_in(table: dict[str, Any]) -> Iterator[str]:
    for value in table.values():
        if isinstance(value, dict):
            yield from _assets_in(value)
        elif isinstance(value, str) and re.fullmatch(r"assets/[0-9]+/[^/]+", value):
            yield value
