"""Where the scenes put their pictures."""

import argparse
from pathlib import Path
from typing import Any


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--out", type=Path, default=Path("out"), help="the folder for the pictures")
    return options


def save(folder: Path, **pictures: Any) -> None:
    """Each keyword is a file's name, and its value some axes of the figure to save there."""
    folder.mkdir(parents=True, exist_ok=True)
    for name, axes in pictures.items():
        axes.figure.savefig(folder / f"{name}.png", dpi=120)
        print(f"Wrote {folder / name}.png")
