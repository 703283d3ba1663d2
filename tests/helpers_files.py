"""Running the command in this process, which is quicker, and seeing what it did to a folder."""

from typer.testing import CliRunner

from ecs_cloth.cli import app

FLAP = "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n"


def invoke(*arguments, status=0):
    """Its errors are raised."""
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != ".lock"}


def plant(folder, *names):
    """Files of a user's. It returns a check that they are as they were."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my {name}")
    return lambda: all((folder / name).read_text() == f"my {name}" for name in names)
