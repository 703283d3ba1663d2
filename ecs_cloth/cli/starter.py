"""The `new` command."""

import json
from pathlib import Path
from string import Template

import numpy as np
import typer

from ..core.files import write_whole
from ..geometry.placement import Placement
from ..geometry.reading import read_mesh
from .inspection import is_usual
from .paths import quoted, seen_from

_TEMPLATES = Path(__file__).parent / "templates"
_SHEET = """cloth = { grid = [32, 32], size = [1, 1], origin = [-0.5, 0, 1.2] }
# cloth = { file = "shirt.obj", scale = 0.01, up = "y" } # `ecs-cloth inspect shirt.obj` helps with these"""


def write_starter(folder: Path, mesh: Path | None) -> None:
    if taken := [path for name in ("scene.toml", "my_plugin.py") if (path := folder / name).exists()]:
        raise FileExistsError(f"{taken[0]} exists already; choose another folder")
    cloth, lower, upper = _SHEET, np.array([-0.5, 0, 0.2]), np.array([0.5, 0, 1.2])
    if mesh is not None:
        up = "y" if mesh.suffix.lower() in (".glb", ".gltf") else "z"
        points = read_mesh(mesh, Placement(up=up))[0].points
        longest = float(np.ptp(points, axis=0).max())
        scale, sizing = (1.0, "scale = 1") if is_usual(longest) else (1 / longest, "size = 1")
        lower, upper = points.min(axis=0) * scale, points.max(axis=0) * scale
        file = json.dumps(seen_from(folder, mesh.expanduser()), ensure_ascii=False)
        cloth = f'cloth = {{ file = {file}, {sizing}, up = "{up}" }} # check these two: many files have y up'
    middle, size = (lower + upper) / 2, float((upper - lower).max())
    start, end = ([middle[0], y, middle[2]] for y in (lower[1] - 0.2 * size, upper[1] + 0.6 * size))
    text = Template((_TEMPLATES / "scene.toml.txt").read_text("utf-8")).substitute(
        cloth=cloth,
        pins='"top"' if mesh else '["top", "bottom"]',
        start=_numbers(start),
        end=_numbers(end),
        radius=f"{0.15 * size:.3g}",
        floor=_numbers([0, 0, lower[2] - (0.2 if mesh is None else 0.4) * size]),
    )
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(folder / "scene.toml", text.encode())
    write_whole(folder / "my_plugin.py", (_TEMPLATES / "my_plugin.py.txt").read_bytes())
    scene, out = (quoted(folder / name) for name in ("scene.toml", "run"))
    typer.echo(
        f"Wrote scene.toml and my_plugin.py in {folder}. Next:\n"
        f"  ecs-cloth view {scene}\n  ecs-cloth run {scene} --out {out}\n  ecs-cloth render {out}"
    )


def _numbers(values: list[float]) -> str:
    return f"[{', '.join(f'{round(value, 4) + 0:g}' for value in values)}]"
