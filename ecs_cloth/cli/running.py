"""The commands that go on until they are done, or are interrupted."""

from __future__ import annotations

import contextlib
import threading
import webbrowser
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ..io.running import recording
from ..io.scene import Scene
from ..kernels.jit import COMPILING, on_first_compile
from ..world import state_of
from ..world.profile import Profile
from .interruption import Interruption
from .tables import print_run

if TYPE_CHECKING:
    from ..plot.viewer import Window


def run_scene(
    scene: Scene, out: Path, resume: bool, force: bool, every: int | None, interval: float, profile: bool
) -> None:
    last, console, timing = scene.frames(), Console(stderr=True, highlight=False), Profile()
    with (
        on_first_compile(lambda: console.print(COMPILING)),
        Interruption() as interruption,
        recording(scene, out, resume, force, every, interruption.allowed) as (world, recorder),
        Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar,
    ):
        if world.frame:
            console.print(f"Going on from frame {world.frame}" if world.frame < last else "The run is already complete")
        task = bar.add_task("Simulating", total=max(last, world.frame), completed=world.frame)

        def after_frame() -> bool:
            bar.advance(task)
            state_of(world).profile = timing if profile else None
            return interruption.asked.is_set()

        with contextlib.suppress(KeyboardInterrupt):
            recorder.run_to(last, after_frame, interval, interruption.allowed)
    if profile:
        typer.echo(timing)
    if world.frame < last:
        where = "there" if recorder.checkpoint_frame == world.frame else f"frame {recorder.checkpoint_frame}"
        typer.echo(f"Stopped after frame {world.frame} of {last}; --resume goes on from {where}", err=True)
        raise typer.Exit(130)
    print_run(world)
    typer.echo(f"Wrote {world.frame} frames to {out}")


def serve(window: Window, browser: bool) -> None:
    with Interruption() as interruption, contextlib.suppress(KeyboardInterrupt):
        typer.echo(f"Showing {window.url} (Ctrl-C stops it)")
        if browser:
            threading.Thread(target=webbrowser.open, args=(window.url,), daemon=True).start()
        window.serve(interruption.asked, interruption.allowed)
