"""The packaged scene: three cloths fall on colliders, are pulled down over them, and tear."""

import tempfile
from pathlib import Path

import matplotlib
import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Table

from .. import plot
from ..components.cloth import Cloth
from ..components.colliders import CapsuleCollider, PlaneCollider, SphereCollider
from ..components.fabric import Fabric
from ..components.labels import Name, Style
from ..components.materials import Drag
from ..components.pins import Pins
from ..components.tearing import Tearing
from ..core.schedule import Priority, System
from ..geometry.grid import GridShape
from ..io.outputs import check_free, publishing
from ..io.run import INDEX
from ..kernels.jit import on_first_compile
from ..world import World

FRAMES = 180


class PullDown(System):
    """Lower every pin at a steady speed, as far as a set depth."""

    priority = Priority.FRAME_START

    def process(self, world: World, dt: float) -> None:
        for _, pins in world.get_component(Pins):
            pins.targets[:, 2] = np.maximum(pins.targets[:, 2] - 0.2 * dt, 0.1)


def shirt(center: tuple[float, float, float]) -> Cloth:
    """A T-shaped pattern piece as a triangle mesh, lying level."""
    row, column = np.mgrid[:29, :33]
    x, y = (column - 16) / 16, 1 - row / 14
    keep = ((np.abs(x) < 0.57) | (y > 0.35)) & (np.hypot(x, y - 1.05) > 0.27)
    pattern = GridShape(33, 29, (0.95, 0.85), np.add(center, (-0.475, 0.425, 0)), (1, 0, 0), (0, -1, 0), keep)
    used, faces = np.unique(pattern.triangles, return_inverse=True)
    return Cloth.from_mesh(pattern.points[used], faces.reshape(-1, 3))


def build() -> World:
    world = World()
    world.create_entity(PlaneCollider())
    world.create_entity(SphereCollider((-1.05, 0, 0.45), 0.2, friction=0.2))
    world.create_entity(SphereCollider((0, 0.05, 0.45), 0.17))
    world.create_entity(CapsuleCollider((1.05, -0.5, 0.52), (1.05, 0.5, 0.52), 0.08))

    def sheet(x: float) -> Cloth:
        return Cloth.grid(41, 41, size=(0.9, 0.9), origin=(x - 0.45, -0.45, 0.75), v=(0, 1, 0))

    garment, scarf = shirt((0, 0, 0.75)), sheet(1.05)
    for name, cloth, fabric, pins, threshold, color in (
        ("cotton sheet", sheet(-1.05), "cotton", Pins("top", "bottom", "left", "right"), 0.12, "tab:blue"),
        ("knit shirt", garment, "knit", Pins("top", "bottom", "left", "right"), 0.75, "tab:orange"),
        ("nicked silk", scarf, "silk", Pins("left", "right"), 0.28, "tab:green"),
    ):
        world.create_entity(Name(name), cloth, Fabric.preset(fabric), pins, Tearing(threshold), Drag(2), Style(color))
    scarf.cut((1.2, -0.5, 0.75), (1.2, -0.35, 0.75))
    world.add_system(PullDown())
    return world


def run_demo(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # fail now, not after the run
    if (out / INDEX).exists():
        raise FileExistsError("it holds a run, whose history.csv this would replace")
    check_free(out, None, ("history.csv", "strain.png", "scene.png"))
    matplotlib.use("agg")
    console = Console(highlight=False)
    with on_first_compile(lambda: console.print("Compiling for the first time; later runs start at once.")):
        world = build()
        for _ in track(range(FRAMES), "Simulating", console=console):
            world.step()

    history = world.history()
    with publishing(out, None) as staging:  # it writes the same bytes each time, so it needs no ledger
        history.to_csv(staging / "history.csv", per_cloth=True)
        for name, axes in (
            ("strain.png", plot.strain_history(world)),
            ("scene.png", plot.scene(world, elevation=32, azimuth=-75)),
        ):
            axes.figure.savefig(staging / name, dpi=150)  # type: ignore[union-attr]
    table = Table("cloth", "peak strain", "edges torn", box=None)
    for cloth in history.cloths.values():
        table.add_row(cloth.name, f"{cloth['peak_strain_before_tear'].max():.1%}", f"{cloth['broken_total'][-1]:.0f}")
    console.print(table)
    console.print(f"Wrote strain.png, scene.png and history.csv in {out}", markup=False, soft_wrap=True)
