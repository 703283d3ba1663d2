"""Remake the pictures in the README, docs/dressing.md and docs/gallery.md, or those named."""

import contextlib
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import ecs_cloth as ec
from ecs_cloth.cli import demo

DOCS, OUT, SCENES = Path("docs"), Path("out"), Path("scenes")


def draw_demo() -> None:
    world, figure = demo.build(), plt.figure(figsize=(14, 4.5))
    world.run(demo.FRAMES)
    # 3D axes are always square, so these run off the figure to let a wide scene fill it.
    ec.plot.scene(world, **demo.VIEW, ax=figure.add_axes((0.025, -0.32, 0.53, 1.66), projection="3d"))
    ec.plot.strain_history(world, ax=figure.add_axes((0.705, 0.12, 0.285, 0.85)))
    figure.savefig(DOCS / "images" / "demo.png", dpi=100)


def draw_dressing() -> None:
    """By the code of its page."""
    page, names = (DOCS / "dressing.md").read_text("utf-8"), dict[str, Any]()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("scene.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.S)[0])
        exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    figure = plt.figure(figsize=(10, 5), layout="constrained")
    ec.plot.scene(names["world"], color="style", azimuth=40, ax=figure.add_subplot(121, projection="3d"))
    ec.plot.pattern(names["world"], "skirt", color="major_strain", ax=figure.add_subplot(122))
    figure.savefig(DOCS / "images" / "dressing.png", dpi=100)


def draw_file(path: Path) -> None:
    world, figure = ec.load_scene(path), plt.figure(figsize=(7.5, 5.5), layout="constrained")
    world.run(seconds=tomllib.loads(path.read_text("utf-8"))["world"]["seconds"])
    ec.plot.scene(world, color="style", ax=figure.add_subplot(projection="3d"))
    figure.savefig(DOCS / "images" / f"{path.stem}.png", dpi=100)


if __name__ == "__main__":
    special = {"demo": draw_demo, "dressing": draw_dressing}
    for name in sys.argv[1:] or [*special, *re.findall(r"images/(\w+)\.png", (DOCS / "gallery.md").read_text("utf-8"))]:
        if name in special:
            special[name]()
        elif (SCENES / f"{name}.py").exists():
            subprocess.run([sys.executable, "-m", f"scenes.{name}", "--out", OUT], check=True)
            shutil.copy(OUT / f"{name}.png", DOCS / "images")
        else:
            draw_file(SCENES / f"{name}.toml")
