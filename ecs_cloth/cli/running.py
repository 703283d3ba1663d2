"""The commands that go on until they are done, or are interrupted."""

from __future__ import annotations

import contextlib
import signal
import threading
import webbrowser
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ..io.running import recording
from ..io.scene import Scene
from ..kernels.jit import on_first_compile
from ..world.profile import Profile
from .tables import print_run

if TYPE_CHECKING:
    from ..plot.viewer import Window


@contextlib.contextmanager
def _interruption() -> Iterator[threading.Event]:
    """Set by Ctrl-C or a request to terminate, so that the frame can end first. A second one acts at once."""
    asked, before = threading.Event(), {kind: signal.getsignal(kind) for kind in (signal.SIGINT, signal.SIGTERM)}

    def put_back() -> None:
        for kind, handler in before.items():
            signal.signal(kind, handler)

    def note(*_: object) -> None:
        asked.set()
        put_back()

    for kind in before:
        signal.signal(kind, note)
    try:
        yield asked
    finally:
        put_back()


def run_scene(
    scene: Scene, out: Path, resume: bool, force: bool, every: int | None, interval: float, profile: bool
) -> None:
    last, console, timing = scene.frames(), Console(stderr=True, highlight=False), Profile()
    with (
        on_first_compile(lambda: console.print("Compiling for the first time; later runs start at once.")),
        recording(scene, out, resume, force, every) as (world, recorder),
        _interruption() as interrupted,
        Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar,
    ):
        if world.frame:
            console.print(f"Going on from frame {world.frame}" if world.frame < last else "The run is already complete")
        task = bar.add_task("Simulating", total=max(last, world.frame), completed=world.frame)

        def after_frame() -> bool:
            bar.advance(task)
            world._profile = timing if profile else None
            return interrupted.is_set()

        recorder.run_to(last, after_frame, interval)
    if profile:
        typer.echo(timing)
    if world.frame < last:
        typer.echo(f"Stopped after frame {world.frame} of {last}; --resume goes on from there", err=True)
        raise typer.Exit(130)
    print_run(world)
    typer.echo(f"Wrote {world.frame} frames to {out}")


def serve(window: Window, browser: bool) -> None:
    with _interruption() as interrupted:
        typer.echo(f"Showing {window.url} (Ctrl-C stops it)")
        if browser:
            threading.Thread(target=webbrowser.open, args=(window.url,), daemon=True).start()
        window.serve(interrupted)
