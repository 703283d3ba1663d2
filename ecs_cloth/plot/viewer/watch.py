"""Noticing that a scene has been saved."""

import contextlib
from collections.abc import Callable
from pathlib import Path

from ...io.scene import Scene
from ...world import World


class SceneFile:
    """`read` gives the scene at `path`, with whatever the command line changes in it."""

    def __init__(self, path: Path, read: Callable[[], Scene]) -> None:
        self._read, self._path, self._paths = read, path, {path}
        self._loaded = self._seen = self._stamps()

    def load(self) -> World:
        # If it fails for want of a file, that will arrive in one of these.
        folders = {self._path.parent, *self._path.parent.glob("*/")}
        self._paths |= folders
        self._loaded = self._stamps()  # first, so that a bad file is tried only once
        scene = self._read()
        self._paths = {self._path} | scene.sources()
        self._loaded = {path: self._loaded.get(path, stamp) for path, stamp in self._stamps().items()}
        return scene.build()

    def has_changed(self) -> bool:
        """It or a file that it names. True only once two looks agree, as an editor may be half way through saving."""
        last, self._seen = self._seen, self._stamps()
        return self._loaded != self._seen == last

    def _stamps(self) -> dict[Path, tuple[int, int] | None]:
        stamps: dict[Path, tuple[int, int] | None] = dict.fromkeys(self._paths)
        for path in self._paths:
            with contextlib.suppress(OSError):
                stamps[path] = (found := path.stat()).st_mtime_ns, found.st_size
        return stamps
