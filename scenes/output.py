"""Where the scenes put their pictures."""

import argparse
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

import ecs_cloth as ec


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--out", type=Path, default=Path("out"), help="the folder for the pictures")
    return options


def ground_figure(world: ec.World, azimuth: float = -65) -> Any:
    """The scene, beside its cut and fill."""
    figure = plt.figure(figsize=(11, 4.5))
    figure.set_layout_engine("constrained", wspace=0.12)
    ec.plot.scene(world, color="style", elevation=35, azimuth=azimuth, ax=figure.add_subplot(121, projection="3d"))
    return ec.plot.terrain(world, change=True, ax=figure.add_subplot(122))


def save(folder: Path, **pictures: Any) -> None:
    """Each keyword is a file's name, and its value some axes of the figure to save there."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, axes in pictures.items():
        axes.figure.savefig(folder / f"{name}.png", dpi=120)
        print(f"Wrote {folder / name}.png")
