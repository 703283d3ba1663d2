"""Tables for the terminal."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import typer

from ..components.cloth import Cloth
from ..world import World, state_of


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Plain text, so that no name is read as markup or as a terminal's command."""
    lines = [["".join(c if c.isprintable() else " " for c in cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        typer.echo("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_run(world: World) -> None:
    rows = [
        (state_of(world).label(entity), _number(max(world.peak_strain(entity), 0), ".2%"), f"{(~cloth.live).sum()}")
        for entity, cloth in world.get_component(Cloth)
    ]
    if rows:
        print_table(("cloth", "final peak strain", "edges torn"), rows)


def print_sweep(rows: list[dict[str, Any]], varied: list[str]) -> bool:
    """Returns whether any case failed."""
    formats = {"peak_strain": ".2%", "first_tear_time": ".3f", "broken_total": ".0f", "peak_pin_force": ".3g"}
    print_table(
        (*varied, "cloth", "peak strain", "first tear (s)", "edges torn", "peak pin force (N)"),
        (
            [
                *(str(row[key]) for key in varied),
                row["entity"] or "(failed)",
                *(_number(row[k], f) for k, f in formats.items()),
            ]
            for row in rows
        ),
    )
    for kind, column in (("warning", "warnings"), ("error", "error")):
        noted = ((", ".join(f"{key}={row[key]}" for key in varied), row[column]) for row in rows if row[column])
        for case, text in dict.fromkeys(noted):
            typer.echo(f"{kind}: {case}: {text}", err=True)
    return any(row["error"] for row in rows)


def _number(value: float, form: str) -> str:
    return "-" if math.isnan(value) else format(value, form)
