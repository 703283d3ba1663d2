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
from scenes.output import save

DOCS, OUT, SCENES = Path("docs"), Path("out"), Path("scenes")


def draw_demo() -> None:
    (world := demo.build()).run(demo.FRAMES)
    figure, (view, plot) = plt.subplots(1, 2, figsize=(14, 4.2), width_ratios=(5, 2), layout="constrained")
    ec.plot.picture(world, **demo.VIEW, size=(1500, 640), ax=view)
    ec.plot.strain_history(world, ax=plot)
    figure.savefig(DOCS / "images" / "demo.png", dpi=100)


def draw_dressing() -> None:
    """By the code of its page."""
    page, names = (DOCS / "dressing.md").read_text("utf-8"), dict[str, Any]()
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("scene.toml").write_text(re.findall(r"```toml\n(.*?)```", page, re.S)[0])
        exec("".join(re.findall(r"```python\n(.*?)```", page, re.S)), names)
    figure = plt.figure(figsize=(10, 5), layout="constrained")
    ec.plot.picture(
        names["world"], color="style", elevation=12, azimuth=40, size=(800, 800), ax=figure.add_subplot(121)
    )
    ec.plot.pattern(names["world"], "skirt", color="major_strain", ax=figure.add_subplot(122))
    figure.savefig(DOCS / "images" / "dressing.png", dpi=100)


def draw_file(path: Path) -> None:
    world = ec.load_scene(path)
    world.run(seconds=tomllib.loads(path.read_text("utf-8"))["world"]["seconds"])
    save(DOCS / "images", **{path.stem: ec.plot.picture(world, color="style")})


if __name__ == "__main__":
    special = {"demo": draw_demo, "dressing": draw_dressing}
    page = (DOCS / "gallery.md").read_text("utf-8")
    for name in sys.argv[1:] or [*special, *re.findall(r"images/(\w+)\.", page)]:
        if name in special:
            special[name]()
        elif (SCENES / f"{name}.py").exists():
            subprocess.run([sys.executable, "-m", f"scenes.{name}", "--out", OUT], check=True)
            shutil.copy(OUT / f"{name}.{'gif' if f'{name}.gif' in page else 'png'}", DOCS / "images")
        else:
            draw_file(SCENES / f"{name}.toml")
