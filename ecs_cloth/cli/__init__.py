"""The `ecs-cloth` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import os
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ..errors import describe

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

_SceneFile = Annotated[Path, Argument(metavar="SCENE", help="A TOML scene.")]
_RunFolder = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
_Frames = Annotated[int | None, Option(min=0, help="How many frames, in place of the scene's own length.")]
_Changes = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="As sheet.tearing.threshold=0.3.")]
_ExtraStrain = Annotated[float | None, Option(help="Faster: cloth may stretch so much more; 0.02 is 2%.")]
_TESTS = "strip-tensile, grab-tensile, bias-extension, trouser-tear, ball-burst, cantilever, cusick-drape, or fit."
_Plugins = Annotated[list[str] | None, Option("--plugin", metavar="MODULE", help="A module's name, or a .py file.")]


def main() -> None:
    warnings.showwarning = lambda message, *_, **__: typer.echo(f"warning: {message}", err=True)
    os.environ["MPLBACKEND"] = "agg"
    try:
        app(prog_name="ecs-cloth")
    except Exception as error:
        if "--traceback" in sys.argv:
            raise
        typer.echo(f"error: {describe(error)}", err=True)
        sys.exit(1)


@app.callback()
def options(
    traceback: Annotated[bool, Option("--traceback", help="Show where an error arose, in full.")] = False,
) -> None:
    """Cloth that tears."""


@app.command()
def new(
    folder: Annotated[Path, Argument(help="Where to put them.")] = Path(),
    mesh: Annotated[Path | None, Option(help="Hang this mesh, and not a square sheet.")] = None,
) -> None:
    """Write a commented starter scene and plug-in."""
    from .starter import write_starter

    write_starter(folder.expanduser(), mesh)


@app.command()
def inspect(
    mesh: Annotated[Path, Argument(help="An OBJ, PLY, STL, glTF or GLB file.")],
    scale: Annotated[float, Option(help="Metres in one of the file's units.")] = 1.0,
    up: Annotated[str, Option(help="The file's up axis: x, y or z.")] = "z",
) -> None:
    """Show a mesh's size, its pieces and the repairs that it needs."""
    from .inspection import report

    typer.echo(report(mesh, scale, up))


@app.command()
def run(
    scene: _SceneFile,
    out: Annotated[Path, Option(metavar="DIR", help="The run folder.")],
    frames: _Frames = None,
    changes: _Changes = None,
    plugins: _Plugins = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint, if there is one.")] = False,
    force: Annotated[bool, Option("--force", help="Replace the run that is there.")] = False,
    every: Annotated[int | None, Option(min=1, help="Store the positions of one frame in so many.")] = None,
    checkpoint_every: Annotated[float, Option(min=0, metavar="SECONDS", help="Real time between checkpoints.")] = 5,
    profile: Annotated[
        bool, Option("--profile", help="Show the time in each system, from the second frame on.")
    ] = False,
    extra_strain: _ExtraStrain = None,
) -> None:
    """Simulate a scene into a run folder."""
    from .running import run_scene

    if resume and force:
        raise ValueError("--resume keeps the run that is there and --force replaces it; give one of them")
    changes = _with_extra_strain(changes, extra_strain)
    run_scene(
        lambda: _scene(scene, changes, plugins, frames),
        out.expanduser(),
        resume,
        force,
        every,
        checkpoint_every,
        profile,
    )


@app.command()
def plot(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="One run folder, or several to compare.")],
    out: Annotated[
        Path | None, Option(help="A .png, .pdf or .svg file. By default in the run, or comparison.png.")
    ] = None,
    column: Annotated[str | None, Option(help="A column of history.csv. By default the peak strain.")] = None,
    entity: Annotated[list[str] | None, Option(help="Only this entity.")] = None,
    against: Annotated[str | None, Option(metavar="COLUMN", help="Along the bottom, in place of time.")] = None,
) -> None:
    """Plot the strain history of a run, or of several together."""
    from .plotting import plot_runs

    _wrote(plot_runs([folder.expanduser() for folder in runs], out, column, entity, against))


@app.command()
def render(
    run: _RunFolder,
    out: Annotated[
        Path | None, Option(help="A .gif or .mp4, or for a still a .png or .jpg. By default film.gif in the run.")
    ] = None,
    fps: float = 25,
    speed: Annotated[float, Option(help="0.25 is slow motion.")] = 1,
    color: Annotated[
        str, Option(help="strain, style, a field such as major_stress, or a plug-in's column.")
    ] = "strain",
    limits: Annotated[str | None, Option(metavar="LOW,HIGH", help="The ends of the colour bar.")] = None,
    elevation: Annotated[float | None, Option(help="Of the default view, in degrees: 22.")] = None,
    azimuth: Annotated[float | None, Option(help="Likewise: -65.")] = None,
    camera: Annotated[
        str | None, Option(metavar="NAME|X,Y,Z:X,Y,Z", help="One in the scene; or a position and a target.")
    ] = None,
    size: Annotated[str | None, Option(metavar="WxH", help="In pixels: the camera's, or 1280x720.")] = None,
    frame: Annotated[int | None, Option(help="One still, of this frame. By default still.png in the run.")] = None,
    plot: Annotated[bool, Option(help="Whether the strain plot stands beside it.")] = True,
) -> None:
    """Film a run, or take one still of it."""
    from ..io.run import open_run
    from ..kernels.jit import COMPILING, on_first_compile
    from ..plot.film import Film
    from ..render.shot import View
    from .plotting import parse_camera, parse_numbers

    opened, target = open_run(run), (out or run / ("film.gif" if frame is None else "still.png")).expanduser()
    view = View(color, parse_numbers("--limits", limits, "0,0.05"), parse_camera(camera), elevation, azimuth)
    film = Film(target, view, parse_numbers("--size", size, "1280x720", int), plot, fps, speed, frame)
    target.parent.mkdir(parents=True, exist_ok=True)
    with on_first_compile(lambda: typer.echo(COMPILING, err=True)):
        _wrote(film.write(opened, given=out is not None, progress=True))


@app.command()
def export(
    run: _RunFolder,
    out: Annotated[
        Path | None, Option(help="A file whose suffix is the format. By default in the run's export/.")
    ] = None,
    kind: Annotated[str | None, Option("--format", help="usd (the default), usda, vtk, obj, ply or glb.")] = None,
    every: Annotated[int, Option(min=1, help="Take one stored frame in so many.")] = 1,
    frame: Annotated[int | None, Option(help="Take this frame only.")] = None,
) -> None:
    """Write a run for Blender, ParaView and the like."""
    from ..io.run import open_run

    target, suffix = (out or run / "export").expanduser(), f".{(kind or 'usd').lower().lstrip('.')}"
    if not (given := bool(target.suffix) and not target.is_dir()):
        target /= f"scene{suffix}"
    elif kind and target.suffix.lower()[:4].replace("pvd", "vtk") != suffix[:4]:
        raise ValueError(f"--format is {kind}, but --out ends in {target.suffix}")
    _wrote(*open_run(run)._export(target, every, frame, given))  # noqa: SLF001


@app.command()
def view(
    source: Annotated[Path, Argument(metavar="SCENE_OR_RUN", help="A scene to play with, or a run to replay.")],
    changes: _Changes = None,
    plugins: _Plugins = None,
    port: Annotated[int, Option(min=0, max=65535, help="The next free one is used if it is taken.")] = 8080,
    paused: Annotated[bool, Option("--paused", help="Wait for Play.")] = False,
    browser: Annotated[bool, Option(help="Open a browser.")] = True,
    extra_strain: _ExtraStrain = None,
) -> None:
    """Show a scene or a run in the browser, on this machine only."""
    from ..io.run import open_run
    from ..kernels.jit import COMPILING, on_first_compile
    from ..plot.viewer import Live, Replay, Window
    from ..plot.viewer.watch import SceneFile
    from .running import serve

    changes = _with_extra_strain(changes, extra_strain)
    if (recorded := source.expanduser().is_dir()) and changes:
        raise ValueError(f"{source} is a recording, which --set cannot change, nor --extra-strain")
    file = None if recorded else SceneFile(source.expanduser(), lambda: _scene(source, changes, plugins))
    with on_first_compile(lambda: typer.echo(COMPILING, err=True)):
        serve(Window(Live(file.load()) if file else Replay(open_run(source)), port, not paused, file), browser)


@app.command()
def sweep(
    scene: _SceneFile,
    vary: Annotated[list[str], Option(metavar="KEY=A,B,C", help="With several, every combination is run.")],
    out: Annotated[Path, Option(metavar="DIR", help="For the table, the plot and the finished cases.")] = Path("sweep"),
    frames: _Frames = None,
    changes: _Changes = None,
    plugins: _Plugins = None,
    scheduler: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler.")] = None,
    workers: Annotated[int | None, Option(min=0, help="Local processes; 0 runs the cases in this one.")] = None,
    extra_strain: _ExtraStrain = None,
) -> None:
    """Run a scene for several values, and give one table and one plot."""
    from .. import sweeps
    from ..io.toml_text import parse_values
    from .tables import print_sweep

    varied = {key: parse_values(text) for key, text in _pairs("--vary", vary).items()}
    rows = sweeps.sweep(
        scene,
        varied,
        out,
        frames=frames,
        changes=_values(_with_extra_strain(changes, extra_strain)),
        plugins=plugins or (),
        scheduler=scheduler,
        workers=workers,
        progress=True,
    )
    failed = print_sweep(rows, list(varied))
    typer.echo(f"Wrote {out / 'sweep.csv'} and {out / 'sweep.png'}")
    raise typer.Exit(1 if failed else 0)


@app.command()
def lab(
    test: Annotated[str, Argument(metavar="TEST", help=_TESTS)],
    source: Annotated[
        str, Argument(metavar="FABRIC", help="A preset or a fabric's file; for fit, a file of measurements.")
    ],
    out: Annotated[Path, Option(metavar="DIR", help="For the curve and the picture, or the fabric.")] = Path("lab"),
    changes: Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="As direction=weft.")] = None,
) -> None:
    """Run a textile laboratory's test on a fabric, or fit a fabric to measurements."""
    from .laboratory import run_fit, run_test

    if test == "fit" and changes:
        raise ValueError("--set is for a test; a fit's settings are in its file")
    if test == "fit":
        report, paths = run_fit(Path(source).expanduser(), out.expanduser())
    else:
        report, paths = run_test(test, source, _values(changes), out.expanduser())
    typer.echo(report)
    _wrote(*paths)


@app.command("demo")
def demo_command(out: Annotated[Path, Option(help="The folder for the plots and the table.")] = Path("out")) -> None:
    """Rip two nicked cloths, burst a third with a ball, and plot their strain."""
    from .demo import run_demo

    try:
        run_demo(out.expanduser())
    except OSError as error:
        raise OSError(f"cannot write to {out}: {error.strerror or error}") from None


def _scene(path: Path, changes: list[str] | None, plugins: list[str] | None, frames: int | None = None) -> Any:
    from ..io.scene import Scene

    return Scene(path, plugins or ()).changed(_values(changes) | ({} if frames is None else {"world.frames": frames}))


def _with_extra_strain(changes: list[str] | None, extra_strain: float | None) -> list[str] | None:
    if extra_strain is None:
        return changes
    if "world.extra_strain" in _values(changes):
        raise ValueError("--extra-strain and --set world.extra_strain are the same setting; give one of them")
    return [*(changes or ()), f"world.extra_strain={extra_strain}"]


def _values(changes: list[str] | None) -> dict[str, Any]:
    from ..io.toml_text import parse_values

    lists = {key: parse_values(text) for key, text in _pairs("--set", changes or []).items()}
    return {key: values[0] if len(values) == 1 else values for key, values in lists.items()}


def _pairs(option: str, given: list[str]) -> dict[str, str]:
    pairs = {}
    for item in given:
        key, equals, text = item.partition("=")
        if not (key.strip() and equals and text.strip()):
            raise ValueError(f"{option} {item}: write KEY=VALUE, as in sheet.tearing.threshold=0.3")
        if option == "--vary" and key.strip() in pairs:
            raise ValueError(f"--vary {key} is given twice; list its values together")
        pairs[key.strip()] = text
    return pairs


def _wrote(*paths: Path) -> None:
    more = f" and {len(paths) - 1:,} more in its folder" * (len(paths) > 1)
    typer.echo(f"Wrote {paths[0]}{more}" if paths else "There was no cloth to write")
