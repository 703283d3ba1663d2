"""Remake the pictures in the README and in docs/gallery.md."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt

import ecs_cloth as ec
from ecs_cloth.cli import demo

DOCS, OUT = Path("docs"), Path("out")

if __name__ == "__main__":
    for name in sys.argv[1:] or re.findall(r"images/(\w+)\.png", (DOCS / "gallery.md").read_text("utf-8")):
        subprocess.run([sys.executable, "-m", f"scenes.{name}", "--out", OUT], check=True)
        shutil.copy(OUT / f"{name}.png", DOCS / "images")
    world, figure = demo.build(), plt.figure(figsize=(13, 4.5), layout="constrained")
    world.run(demo.FRAMES)
    ec.plot.scene(world, elevation=32, azimuth=-75, ax=figure.add_subplot(1, 5, (1, 3), projection="3d"))
    ec.plot.strain_history(world, ax=figure.add_subplot(1, 5, (4, 5)))
    figure.savefig(DOCS / "images" / "demo.png", dpi=100)
