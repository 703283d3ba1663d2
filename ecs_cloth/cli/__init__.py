"""The `ecs-cloth` command."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


@app.callback()
def main() -> None:
    """Cloth that tears."""


@app.command("demo")
def demo_command(
    out: Annotated[Path, typer.Option(help="The folder for the plots and the table.")] = Path("out"),
) -> None:
    """Drop a shirt and two sheets on colliders, tear them, and plot their strain."""
    from .demo import run_demo

    try:
        run_demo(out.expanduser())
    except OSError as error:
        typer.echo(f"error: cannot write to {out}: {error.strerror or error}", err=True)
        raise typer.Exit(1) from None
