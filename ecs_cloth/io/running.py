"""Running a scene into a folder, afresh or from where it stopped."""

import contextlib
import hashlib
import tomllib
from collections.abc import Iterator
from pathlib import Path

from .. import checks
from ..core.memento import attributes_of
from ..errors import CheckpointWarning, FileError, warn
from ..world import World
from .archive import reading
from .checkpoint import read_checkpoint
from .components import put_back
from .plugins import plugin_digests, plugin_names
from .recorder import Recorder, claim, clear, holds_run
from .run import CHECKPOINT, SHEETS, read_index
from .scene import FILE_NAME, Scene, unpack_bundle


def fingerprint(files: dict[str, bytes]) -> str:
    """Of all in a bundle that decides a frame's result; not of how long it runs, or on how many threads."""
    scene = tomllib.loads(files[FILE_NAME].decode())
    scene["world"] = {k: v for k, v in scene["world"].items() if k not in ("frames", "seconds", "threads")}
    digest = hashlib.sha256(repr((list(scene["entities"]), _canonical(scene))).encode())
    for name in sorted(files.keys() - {FILE_NAME}):
        digest.update(hashlib.sha256(files[name]).digest())
    return digest.hexdigest()[:32]


def _follow_files(world: World, fresh: World) -> None:
    """The scene's files may be elsewhere than when the checkpoint was saved."""
    for entity, component in fresh.get_component(object):
        if (loaded := world.try_component(entity, type(component))) is not None:
            put_back(loaded, {name: v for name, v in attributes_of(component).items() if isinstance(v, Path)})


def _canonical(value: object) -> object:
    if isinstance(value, dict):
        return sorted((key, _canonical(item)) for key, item in value.items())
    if isinstance(value, list):
        return [*map(_canonical, value)]
    return int(value) if isinstance(value, float) and value.is_integer() else value


@contextlib.contextmanager
def recording(
    scene: Scene, folder: Path, resume: bool, force: bool, every: int | None
) -> Iterator[tuple[World, Recorder]]:
    """Nothing in the folder changes until the scene has been built."""
    world, files = scene.build(), scene.bundle()
    settings = {
        "start": 0,
        "every": checks.count("every", 1 if every is None else every),
        "scene": fingerprint(files),
        "plugins": plugin_names(scene.plugins),
        "plugin_sources": plugin_digests(scene.plugins),
    }
    with claim(folder):
        existing, rows = holds_run(folder), None
        if existing and not force:
            if not resume:
                raise FileError(f"{folder}: it holds a run already; add --resume to go on, or --force to replace it")
            index = read_index(folder)
            settings["every"] = index.get("every") if every is None else every
            for key, what in (("scene", "scene or --set values"), ("plugins", "plug-ins"), ("every", "--every")):
                if index.get(key) != settings[key]:
                    was = "" if key == "scene" else f" ({index.get(key)})"
                    raise FileError(f"{folder}: its run had other {what}{was}; use the same, or --force to start again")
            if (folder / CHECKPOINT).exists():
                if index.get("plugin_sources") != settings["plugin_sources"]:
                    warn(
                        f"a plug-in has been edited since frame {index['frame']} of {folder} was run", CheckpointWarning
                    )
                fresh = world
                world, notes = read_checkpoint(folder / CHECKPOINT, scene.plugins)
                with reading(folder / CHECKPOINT, "checkpoint"):
                    world.threads, rows = fresh.threads, {name: notes["rows"][name] for name in SHEETS}
                _follow_files(world, fresh)
            elif index["frame"]:
                raise FileError(f"{folder}: it has no {CHECKPOINT} to go on from; --force starts again")
        if rows is None:
            clear(folder, settings)
        if rows is None or scene.frames() > world.frame:
            unpack_bundle(files, folder)
        yield world, Recorder(world, folder, settings, resumable=True, rows=rows)
