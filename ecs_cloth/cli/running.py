"""The commands that go on until they are done, or are interrupted."""

from __future__ import annotations

import contextlib
import os
import threading
import webbrowser
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ..errors import require, warn
from ..io.running import recording
from ..io.scene import Scene
from ..kernels.jit import COMPILING, on_first_compile
from ..world import state_of
from ..world.profile import Profile
from .interruption import Interruption
from .tables import print_run

if TYPE_CHECKING:
    from ..io.ranks import Crew
    from ..plot.viewer import Window


def run_scene(
    read: Callable[[], Scene], out: Path, resume: bool, force: bool, every: int | None, interval: float, profile: bool
) -> None:
    given, crew = (out, resume, force, every, interval, profile), _crew(out)
    if crew is None:
        is_done = _run(read(), None, *given)
    elif crew.rank:
        return crew.follow(read)
    else:
        with crew.leading():
            is_done = _run(read(), crew, *given)
    if not is_done:
        raise typer.Exit(130)


def _crew(out: Path) -> Crew | None:
    """Those that `mpiexec` has started on the same run, if any."""
    if max(int(os.environ.get(name, 1)) for name in ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE")) == 1:
        return None
    try:
        mpi = require("mpi4py.MPI", "mpi", "one run across ranks")
    except ImportError as error:  # they may each have a run of their own
        warn(f"{error}. This process runs by itself", RuntimeWarning)
        return None
    from ..io.ranks import Crew

    return crew if (crew := Crew(mpi, out)).size > 1 else None


def _run(
    scene: Scene,
    crew: Crew | None,
    out: Path,
    resume: bool,
    force: bool,
    every: int | None,
    interval: float,
    profile: bool,
) -> bool:
    """False if it was interrupted."""
    last, console, timing = scene.frames(), Console(stderr=True, highlight=False), Profile()
    with (
        on_first_compile(lambda: console.print(COMPILING)),
        Interruption() as interruption,
        recording(scene, out, resume, force, every, interruption.allowed, crew.check if crew else None) as (
            world,
            recorder,
        ),
        Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar,
    ):
        if world.frame:
            console.print(f"Going on from frame {world.frame}" if world.frame < last else "The run is already complete")
        task = bar.add_task("Simulating", total=max(last, world.frame), completed=world.frame)

        def after_frame() -> bool:
            bar.advance(task)
            state_of(world).profile = timing if profile else None
            return interruption.asked.is_set()

        if crew is not None:
            crew.share(world)
            recorder.whole = crew.whole
        with contextlib.suppress(KeyboardInterrupt):
            recorder.run_to(last, after_frame, interval, interruption.allowed if crew is None else crew.stepping)
    if crew is not None:
        typer.echo(crew.summary(), nl=False)
    if profile:
        typer.echo(timing)
    if world.frame < last:
        where = "there" if recorder.checkpoint_frame == world.frame else f"frame {recorder.checkpoint_frame}"
        typer.echo(f"Stopped after frame {world.frame} of {last}; --resume goes on from {where}", err=True)
        return False
    print_run(world)
    typer.echo(f"Wrote {world.frame} frames to {out}")
    return True


def serve(window: Window, browser: bool) -> None:
    with Interruption() as interruption, contextlib.suppress(KeyboardInterrupt):
        typer.echo(f"Showing {window.url} (Ctrl-C stops it)")
        if browser:
            threading.Thread(target=webbrowser.open, args=(window.url,), daemon=True).start()
        window.serve(interruption.asked, interruption.allowed)
