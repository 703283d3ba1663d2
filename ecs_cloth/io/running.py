"""Running a scene into a folder, afresh or from where it stopped."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from .. import checks
from ..core.memento import attributes_of
from ..errors import CheckpointWarning, FileError, warn
from ..world import World
from .archive import reading
from .bundles import SceneCopy, fingerprint
from .checkpoint import read_checkpoint
from .components import put_back
from .folder import check_chunk_names, check_not_open, claim, clear, earlier_run, refuse_own
from .plugins import plugin_digests, plugin_names
from .recorder import Recorder, Section
from .run import CHECKPOINT, SHEETS, read_index, stored_frames
from .scene import FILE_NAME, Scene
from .sheets import SavedRows


@contextlib.contextmanager
def recording(
    scene: Scene,
    folder: Path,
    resume: bool,
    force: bool,
    every: int | None,
    interruptible: Section,
    check: Callable[[World], None] | None = None,
) -> Iterator[tuple[World, Recorder]]:
    """Nothing in the folder changes until the scene has been built, and a run to resume has been found whole.

    That reading is done within `interruptible`.
    """
    with interruptible():
        world, files, last = scene.build(), scene.bundle(), scene.frames()
    if check is not None:
        check(world)
    settings = {
        "start": 0,
        "every": checks.count("every", 1 if every is None else every),
        "scene": fingerprint(files),
        "plugins": plugin_names(scene.plugins),
        "plugin_sources": plugin_digests(scene.plugins),
    }
    with claim(folder):
        existing, rows = earlier_run(folder), None
        if not existing and (folder / FILE_NAME).resolve() != scene.path.resolve():
            refuse_own(folder, FILE_NAME)
        if existing and not force:
            if not resume:
                raise FileError(f"{folder}: it holds a run already; add --resume to go on, or --force to replace it")
            index = read_index(folder)
            settings["every"] = index.get("every") if every is None else every
            _check_same(folder, index, settings)
            if (folder / CHECKPOINT).exists():
                with interruptible():
                    world, rows = _load(folder, index, scene, world)
            elif index["frame"]:
                raise FileError(f"{folder}: it has no {CHECKPOINT} to go on from; --force starts again")
        if rows is None:
            clear(folder, settings, last, scene, files)
        elif last > world.frame:
            check_chunk_names(folder, world.frame, last)
            (copy := SceneCopy(folder, settings["scene"], scene, files)).announce()
            copy.carry_out()
        yield world, Recorder(world, folder, settings, resumable=True, rows=rows)


def _check_same(folder: Path, index: dict[str, Any], settings: dict[str, Any]) -> None:
    for key, what in (("scene", "scene or --set values"), ("plugins", "plug-ins"), ("every", "--every")):
        if index.get(key) != settings[key]:
            was = "" if key == "scene" else f" ({index.get(key)})"
            raise FileError(f"{folder}: its run had other {what}{was}; use the same, or --force to start again")
    if (folder / CHECKPOINT).exists() and index.get("plugin_sources") != settings["plugin_sources"]:
        warn(f"a plug-in has been edited since frame {index['frame']} of {folder} was run", CheckpointWarning)


def _load(folder: Path, index: dict[str, Any], scene: Scene, fresh: World) -> tuple[World, dict[str, int]]:
    """The checkpoint's world and its counts of rows. Raises unless all the frames and rows before it are there."""
    world, notes = read_checkpoint(folder / CHECKPOINT, scene.plugins)
    with reading(folder / CHECKPOINT, "checkpoint"):
        world.threads, rows = fresh.threads, {name: notes["rows"][name] for name in SHEETS}
    check_not_open(folder)
    stored_frames(folder, index, world.frame)
    for name, columns in SHEETS.items():
        for _ in (saved := SavedRows(folder / name, columns, rows[name], world.frame)):
            pass
        if notes.get("names", {}).get(name, saved.names) != saved.names:  # version 0.1 did not note them
            raise FileError(
                f"{folder / name}: a name in its column 'entity' has been changed; spell it as the scene does"
            )
    # The scene's files may be elsewhere than when the checkpoint was saved.
    for entity, component in fresh.get_component(object):
        if (loaded := world.try_component(entity, type(component))) is not None:
            put_back(loaded, {name: v for name, v in attributes_of(component).items() if isinstance(v, Path)})
    return world, rows
