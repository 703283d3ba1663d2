"""The packaged scene: two nicked cloths are pulled until they rip, and a ball bursts through a third."""

import tempfile
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from rich.console import Console
from rich.progress import track
from rich.table import Table

from .. import plot
from ..checks import Floats
from ..components.cloth import Cloth
from ..components.colliders import SphereCollider
from ..components.fabric import Fabric
from ..components.labels import Name, Style
from ..components.materials import Drag
from ..components.motion import Motion
from ..components.pins import Pins
from ..components.tearing import Tearing
from ..core.schedule import Priority, System
from ..geometry.grid import GridShape
from ..io.outputs import check_free, publishing
from ..io.run import INDEX
from ..kernels.jit import COMPILING, on_first_compile
from ..world import World

FRAMES = 100
VIEW: dict[str, Any] = {"color": "style", "elevation": 12, "azimuth": -80}


class Pull(System):
    """Draw pins along x, each at its own speed."""

    priority = Priority.FRAME_START

    def __init__(self, speeds: dict[Pins, Floats]) -> None:
        self._speeds = speeds  # m/s, by pin

    def process(self, world: World, dt: float) -> None:
        for pins, speeds in self._speeds.items():
            pins.targets[:, 0] += speeds * dt


def shirt(x: float) -> Cloth:
    """A T-shaped pattern piece, as a triangle mesh."""
    row, column = np.mgrid[:29, :33]
    across, up = (column - 16) / 16, 1 - row / 14
    keep = ((np.abs(across) < 0.57) | (up > 0.35)) & (np.hypot(across, up - 1.05) > 0.27)
    pattern = GridShape(33, 29, (0.9, 0.8), (x - 0.45, 0, 1), (1, 0, 0), (0, 0, -1), keep)
    used, faces = np.unique(pattern.triangles, return_inverse=True)
    return Cloth.from_mesh(pattern.points[used], faces.reshape(-1, 3))


def build() -> World:
    world, speeds = World(), {}
    silk, garment = Cloth.grid(36, 44, size=(0.62, 0.8), origin=(-1.5, 0, 1)), shirt(0)
    pattern = GridShape(30, 30, (0.8, 0.8), (0.85, 0, 1), (1, 0, 0), (0, 0, -1), None)
    framed = Cloth.from_mesh(pattern.points, pattern.triangles)
    for name, cloth, fabric, pins, tearing, color in (
        ("nicked silk", silk, "silk", Pins("left", "right"), Tearing(0.15, toughness=1), "tab:green"),
        ("cotton shirt", garment, "cotton", Pins("top", "left", "right"), Tearing(0.07, toughness=1.5), "tab:orange"),
        (
            "thin film",
            framed,
            "latex",
            Pins("top", "bottom", "left", "right"),
            Tearing(0.12, toughness=0.15),
            "tab:blue",
        ),
    ):
        world.create_entity(Name(name), cloth, Fabric.preset(fabric), pins, tearing, Drag(3), Style(color))
        if cloth is not framed:
            x, _, z = pins.targets.T
            speeds[pins] = np.sign(x - x.mean()) * (0.03 * (z - 0.2) if cloth is silk else 0.02)
    silk.cut((-1.19, 0, 1.1), (-1.19, 0, 0.93))
    garment.cut((0.01, 0, 1), (0.01, 0, 0.84))
    world.create_entity(
        SphereCollider((1.25, 0.27, 0.6), 0.25, friction=0), Motion({0: (1.25, 0.27, 0.6), 1.7: (1.25, 0.02, 0.6)})
    )
    world.add_system(Pull(speeds))
    return world


def run_demo(out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()  # fail now, not after the run
    if (out / INDEX).exists():
        raise FileExistsError("it holds a run, whose history.csv this would replace")
    check_free(out, None, ("history.csv", "strain.png", "scene.png"))
    matplotlib.use("agg")
    console = Console(highlight=False)
    with on_first_compile(lambda: console.print(COMPILING)):
        world = build()
        for _ in track(range(FRAMES), "Simulating", console=console):
            world.step()

    history = world.history()
    with publishing(out, None) as staging:  # it writes the same bytes each time, so it needs no ledger
        history.to_csv(staging / "history.csv", per_cloth=True)
        for name, axes in (
            ("strain.png", plot.strain_history(world)),
            ("scene.png", plot.picture(world, **VIEW)),
        ):
            axes.figure.savefig(staging / name, dpi=150)  # type: ignore[union-attr]
    table = Table("cloth", "peak strain", "edges torn", box=None)
    for cloth in history.cloths.values():
        table.add_row(cloth.name, f"{cloth['peak_strain_before_tear'].max():.1%}", f"{cloth['broken_total'][-1]:.0f}")
    console.print(table)
    console.print(f"Wrote strain.png, scene.png and history.csv in {out}", markup=False, soft_wrap=True)
