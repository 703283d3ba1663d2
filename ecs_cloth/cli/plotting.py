"""The `plot` command, and the options of `render`."""

import re
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from ..core.files import atomic, identifier
from ..io.outputs import publishing
from ..io.run import open_run
from ..plot.history import against, strain_history, usual_column
from ..render.camera import Camera
from .paths import short_names


def plot_runs(
    folders: list[Path], out: Path | None, column: str | None, entities: list[str] | None, x: str | None = None
) -> Path:
    runs, figure = [open_run(folder) for folder in folders], Figure((7.5, 4.5), layout="constrained")
    column = column or usual_column(runs)
    name = "strain" if column == "peak_strain" else identifier(column, set())
    name += "" if x is None else f"_against_{identifier(x, set())}"
    target = (out or (folders[0] / f"{name}.png" if len(runs) == 1 else Path("comparison.png"))).expanduser()
    if target.suffix.lower() not in (".png", ".pdf", ".svg", ".jpg"):
        raise ValueError(f"{target}: a plot's name must end in .png, .pdf, .svg or .jpg")
    axes = figure.add_subplot()
    for run, label in zip(runs, short_names(folders), strict=True):
        try:
            if x is None:
                strain_history(run, entities, column=column, label=label if len(runs) > 1 else None, ax=axes)
            else:
                against(run, column, x, entities, label=label if len(runs) > 1 else None, ax=axes)
        except (ValueError, KeyError) as error:
            named = str(error.args[0]).startswith(str(run.folder))
            raise ValueError(f"{run.folder}: " * (not named) + str(error.args[0])) from None
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        publishing(target.parent, target.name, given=None if out is None else target.name, runs=folders) as staging,
        atomic(staging / target.name) as draft,
    ):
        figure.savefig(draft, dpi=150)
    return target


def parse_numbers(option: str, text: str | None, example: str, kind: type = float) -> Any:
    """As many as the `example` has, apart by commas or an x."""
    if text is None:
        return None
    apart = "[,xX\N{MULTIPLICATION SIGN}]"
    try:
        if len(parts := re.split(apart, text)) == len(re.split(apart, example)):
            return tuple(map(kind, parts))
    except ValueError:
        pass
    raise ValueError(f"{option} {text}: write it as in {example}")


def parse_camera(text: str | None) -> Camera | str | None:
    if text is None or not re.fullmatch(r"[\d\s.eE+:-]*(,[\d\s.eE+:-]*)+", text):
        return text
    if text.count(":") != 1:
        raise ValueError(f"--camera {text}: write a position and a target, as in 2,-3,1:0,0,0.5")
    return Camera(*(parse_numbers("--camera", part, "2,-3,1") for part in text.split(":")))
