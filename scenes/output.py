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
    _, (view, plan) = plt.subplots(1, 2, figsize=(11, 4.5), width_ratios=(3, 2), layout="constrained")
    ec.plot.picture(world, color="style", elevation=30, azimuth=azimuth, size=(1050, 720), ax=view)
    return ec.plot.terrain(world, change=True, ax=plan)


def save(folder: Path, **pictures: Any) -> None:
    """Each keyword is a file's name, and its value some axes of the figure to save there."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, axes in pictures.items():
        axes.figure.savefig(folder / f"{name}.png", dpi=120)
        print(f"Wrote {folder / name}.png")


def film(description: str | None, name: str, world: ec.World, seconds: float, camera: ec.Camera) -> None:
    (out := parser(description).parse_args().out).mkdir(parents=True, exist_ok=True)
    path = ec.plot.animate(
        world, out / f"{name}.gif", seconds=seconds, fps=15, color="style", camera=camera, plot=False
    )
    print(f"Wrote {path}")
