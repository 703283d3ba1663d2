"""Writing a run folder.

Rows and chunks are appended as the world steps. A commit puts them on the disk, then says in the index how
far they are good, then replaces the checkpoint. So a reader, or a resumed run, can ignore whatever lies beyond.
"""

import contextlib
import math
import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import checks
from ..components.tearing import EdgeTorn
from ..core.files import number_cell, text_cell
from ..world import World, state_of
from .checkpoint import warn_of_loss, write_checkpoint
from .folder import claim, clear, earlier_run, remove_leftovers, write_index
from .frames import FrameWriter
from .run import CHECKPOINT, FRAMES, SHEETS, Run
from .sheets import Sheet
from .still import FrameTaker

COMMIT_SECONDS = 5.0
COMMIT_SHARE = 0.05  # of the running time, at most
KEPT_HISTORY = 1024  # frames that a run of a scene keeps in memory, for systems that read the history
Section = Callable[[], contextlib.AbstractContextManager[object]]


def record_run(
    world: World,
    folder: str | os.PathLike[str],
    frames: int | None = None,
    seconds: float | None = None,
    every: int = 1,
    force: bool = False,
) -> Run:
    """Step the world, as `World.run` does, and write a run folder with the positions of `every` so many frames.

    An existing run is replaced only with `force`.
    """
    if not isinstance(world, World):
        raise TypeError(f"expected a World, not {world!r}")
    return record_with(None, world, folder, frames, seconds, every, force)


def record_with(
    taker: FrameTaker | None,
    world: World,
    folder: str | os.PathLike[str],
    frames: int | None,
    seconds: float | None,
    every: int,
    force: bool = False,
) -> Run:
    """`record_run`, where the `taker` chooses what the stills hold."""
    last, target = world.frame + state_of(world).frames_in(frames, seconds), Path(folder).expanduser()
    settings = {"start": world.frame, "every": checks.count("every", every)}
    with claim(target):
        if earlier_run(target) and not force:
            raise FileExistsError(f"{target} holds a run already; pass force=True to replace it")
        clear(target, settings, last)
        Recorder(world, target, settings, taker=taker).run_to(last)
    return Run(target)


class Recorder:
    """With `rows`, the counts in a checkpoint's notes, it goes on from there. Only a scene's run is `resumable`."""

    def __init__(
        self,
        world: World,
        folder: Path,
        settings: dict[str, Any],
        resumable: bool = False,
        rows: dict[str, int] | None = None,
        taker: FrameTaker | None = None,
    ) -> None:
        self._world, self._folder, self._settings, self._resumable = world, folder, settings, resumable
        if rows is not None:
            write_index(folder, settings, world.frame, rows)
            remove_leftovers(folder, world.frame)
        (folder / FRAMES).mkdir(exist_ok=True)
        self._sheets = {
            name: Sheet(folder / name, columns, (rows or {}).get(name, 0), world.frame)
            for name, columns in SHEETS.items()
        }
        self._frames, self._taker = FrameWriter(folder / FRAMES), taker or FrameTaker(stresses=True)
        self._torn: list[tuple[EdgeTorn, str]] = []
        self.whole: Section = contextlib.nullcontext  # within which this process has all of the world
        self._written = world.frame  # the frames whose rows and stills are whole
        self.checkpoint_frame, self._warned = world.frame, False
        if rows is None:
            self._frames.add(self._taker.take(world))
            self._commit()

    def run_to(
        self,
        last: int,
        stop: Callable[[], bool] = bool,
        interval: float = COMMIT_SECONDS,
        interruptible: Section = contextlib.nullcontext,
    ) -> None:
        """`stop` is asked after each frame. `interval` is the time between commits, in s.

        Each step, in which no file is written, is taken within `interruptible`.
        """
        world, due = self._world, time.monotonic() + interval
        with state_of(world).events.renewable():
            unsubscribe = world.on(
                EdgeTorn, lambda event: self._torn.append((event, state_of(world).label(event.entity)))
            )
        try:
            while world.frame < last:
                self._step(last, interruptible)
                if stop():
                    break
                if (began := time.monotonic()) >= due and world.frame < last:
                    self._commit()
                    due = (now := time.monotonic()) + max(interval, (now - began) / COMMIT_SHARE)
        finally:
            unsubscribe()
        self._commit()

    def _step(self, last: int, interruptible: Section) -> None:
        world = self._world
        try:
            with interruptible():
                world.run(1)  # which, unlike `step`, can take even a quick frame back
        except BaseException as error:
            # Keep what came before, and a frame that diverged. Unless the world is sound, the last checkpoint stays.
            with contextlib.suppress(OSError):
                if world.frame > self._written:
                    self._write_frame(last)
                self._commit(checkpoint=isinstance(error, KeyboardInterrupt) and state_of(world).is_whole)
            raise
        self._write_frame(last)

    def _write_frame(self, last: int) -> None:
        world, row = self._world, self._world.frame - 1
        common = {"frame": row, "time": number_cell(world.time)}
        cells: dict[int | None, dict[str, object]] = {None: {}}
        for (entity, column), value in state_of(world).log.measured.at(row).items():
            if not state_of(world).log.has_recorded((entity, column)):  # a user's column of the same name comes first
                cells.setdefault(entity, {})[column] = number_cell(value)
        for (entity, column), value in state_of(world).log.recorded.at(row).items():
            if not math.isnan(value):
                cells.setdefault(entity, {})[column] = number_cell(value)
        self._sheets["world.csv"].add({**common, **cells.pop(None)})
        for entity in sorted(filter(None, cells)):
            self._sheets["history.csv"].add(
                {**common, "entity": text_cell(state_of(world).label(entity)), **cells[entity]}
            )
        for event, name in self._torn:
            torn = {"entity": text_cell(name), "i": event.i, "j": event.j, "strain": number_cell(event.strain)}
            self._sheets["tears.csv"].add(
                {**torn, "frame": event.frame, "time": number_cell(state_of(world).time_after(event.frame + 1))}
            )
        self._torn.clear()
        if (world.frame - self._settings["start"]) % self._settings["every"] == 0 or world.frame == last:
            with self.whole():
                self._frames.add(self._taker.take(world))
        if self._resumable:
            state_of(world).log.forget_before(world.frame - KEPT_HISTORY)
        self._written = world.frame

    def _commit(self, checkpoint: bool = True) -> None:
        self._frames.flush()
        for sheet in self._sheets.values():
            sheet.sync()
        rows = {name: sheet.rows for name, sheet in self._sheets.items()}
        write_index(self._folder, self._settings, self._written, rows)
        if self._resumable and checkpoint:
            names = {name: sheet.names for name, sheet in self._sheets.items()}
            with self.whole():
                lost = write_checkpoint(self._world, self._folder / CHECKPOINT, {"rows": rows, "names": names})
            self.checkpoint_frame = self._world.frame
            if lost and not self._warned:
                self._warned = True
                warn_of_loss(self._folder / CHECKPOINT, lost)
