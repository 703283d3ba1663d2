"""Taking a folder for a run. It may hold a user's files too, and those stay as they are."""

import contextlib
import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock

from ..core.files import is_draft, write_whole
from ..errors import FileError, warn
from .archive import stamp
from .bundles import SceneCopy
from .frames import chunks_in, is_chunk, stored_apart
from .ledger import LEDGERS
from .outputs import retire_outputs
from .run import CHECKPOINT, FRAMES, INDEX, SHEETS, VERSION
from .scene import Scene


@contextlib.contextmanager
def claim(folder: Path) -> Iterator[None]:
    """Be the folder's only writer. The system frees the lock if the process is killed."""
    if folder.exists() and not folder.is_dir():
        raise FileError(f"{folder}: it is a file, not a folder")
    folder.mkdir(parents=True, exist_ok=True)
    if (path := folder / ".lock").exists() and path.stat().st_size:  # ours is empty, and taking it may empty it
        raise FileError(f"{folder}: it has a .lock of its own; choose another")
    lock = filelock.FileLock(path, timeout=0)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise FileError(f"{folder}: another run is writing to it") from None
    try:
        yield
    finally:
        lock.release()


def earlier_run(folder: Path) -> dict[str, Any]:
    """Its index, unchecked, or nothing. Raises if the folder holds someone else's files under a run's names."""
    with contextlib.suppress(OSError, ValueError, AttributeError):
        index: dict[str, Any] = json.loads((folder / INDEX).read_bytes())
        if index.get("format") == stamp("run", VERSION)["format"]:
            return index
    for name in (INDEX, CHECKPOINT, FRAMES, *SHEETS):
        refuse_own(folder, name)
    return {}


def refuse_own(folder: Path, name: str) -> None:
    if (folder / name).exists():
        raise FileError(f"{folder}: it is not a run folder, and has a {name} of its own; choose another")


def check_chunk_names(folder: Path, first: int, last: int) -> None:
    for frame, path in chunks_in(folder / FRAMES):
        if first <= frame <= last and not is_chunk(path):
            raise FileError(f"{path}: it is not a chunk of frames, and the run may need its name; move it")


def check_not_open(folder: Path) -> None:
    """On Windows a spreadsheet locks its file, which would stop the run half-way through changing the folder."""
    for path in (folder / name for name in SHEETS):
        try:
            if os.access(path, os.W_OK):
                path.open("r+b").close()
        except PermissionError:
            raise FileError(f"{path}: it is open in another program; close it there") from None


def clear(
    folder: Path, settings: dict[str, Any], last: int, scene: Scene | None = None, files: Mapping[str, bytes] = {}
) -> None:
    """Remove an earlier run's files, and no others, for a run up to frame `last`. All that can refuse comes first."""
    earlier = earlier_run(folder)
    copy = SceneCopy(folder, earlier.get("scene"), scene, files)
    check_chunk_names(folder, settings["start"], last)
    if "scene" not in earlier and scene is not None and (folder / CHECKPOINT).exists():
        raise FileError(
            f"{folder / CHECKPOINT}: the earlier run did not write it, and this one needs its name; move it"
        )
    check_not_open(folder)
    copy.announce()
    apart = list(stored_apart(folder / FRAMES))
    note = retire_outputs(folder, [path for path in apart if path.suffix != ".npz"]) if earlier else ""
    if "scene" in earlier:  # only a scene's run has a checkpoint
        (folder / CHECKPOINT).unlink(missing_ok=True)
    write_index(folder, settings, settings["start"], dict.fromkeys(SHEETS, 0))
    remove_leftovers(folder, -1)
    for path in apart:
        path.unlink()
    copy.carry_out()
    if note:
        warn(note, UserWarning)


def remove_leftovers(folder: Path, frame: int) -> None:
    """The chunks that begin after `frame`, and a killed run's drafts, but not those of a film being drawn."""
    beyond = [path for first, path in chunks_in(folder / FRAMES) if first > frame and is_chunk(path)]
    ours = (path for path in folder.iterdir() if path.suffix in (".npz", ".csv", ".json", ".toml"))
    drafts = *ours, *(folder / FRAMES).glob(".*"), *(folder / LEDGERS).glob(".*.scene")
    for path in (*beyond, *filter(is_draft, drafts)):
        path.unlink(missing_ok=True)


def write_index(folder: Path, settings: dict[str, Any], frame: int, rows: dict[str, int]) -> None:
    index = {**stamp("run", VERSION), **settings, "frame": frame, "rows": rows}
    write_whole(folder / INDEX, json.dumps(index, indent=1).encode())
