"""A film of the scene, with its strain plot beside it."""

import os
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from numpy.typing import NDArray
from PIL import Image

from .. import checks
from ..core.files import atomic
from ..errors import require, warn
from ..io.outputs import publishing
from ..io.recorder import record_run
from ..io.run import Run
from ..world import World
from .common import Source, check_source
from .history import strain_history, usual_column
from .shaded import colour_scale, draw_still, extent_of, set_stage

SIZE, DPI = (12.0, 4.8), 80  # 960 x 384 pixels, which H.264's blocks divide
MOST_GIF_PICTURES = 1500  # Pillow holds them all in memory
MOST_GIF_FPS = 50  # browsers show a picture of under 20 ms for 100 ms
_SAMPLES = 24  # stills from which the box and the colour scale are chosen
Pixels = NDArray[np.uint8]


def animate(
    world: Source,
    path: str | os.PathLike[str],
    *,
    frames: int | None = None,
    seconds: float | None = None,
    fps: float = 25,
    speed: float = 1,
    color: str = "strain",
    limits: tuple[float, float] | None = None,
    elevation: float = 22,
    azimuth: float = -65,
    progress: bool = False,
) -> Path:
    """Write a `.gif` or an `.mp4` of a run, or of a world as it is stepped for `frames` or `seconds`.

    `speed` is simulated time over the film's. The other arguments are as for `scene`.
    """
    view = {"color": color, "limits": limits, "elevation": elevation, "azimuth": azimuth}
    return film(world, Path(path).expanduser(), True, fps, speed, progress, view, frames, seconds)


def film(
    world: Source,
    path: Path,
    given: bool,
    fps: float,
    speed: float,
    progress: bool,
    view: dict[str, Any],
    frames: int | None = None,
    seconds: float | None = None,
) -> Path:
    """As `animate`. `given` says that the user chose the name."""
    write = _writer_for(path)
    check_source(world)
    if checks.positive("fps", fps) > MOST_GIF_FPS and write is _write_gif:
        warn(
            f"a GIF plays at most {MOST_GIF_FPS} pictures a second, so it gets that and not {fps:g}; or use MP4",
            UserWarning,
        )
        fps = MOST_GIF_FPS
    step = checks.positive("speed", speed) / fps
    if isinstance(world, Run) and (frames, seconds) != (None, None):
        raise TypeError("a run is filmed whole, so it takes no frames or seconds")
    runs = [world.folder] if isinstance(world, Run) else []
    with (
        publishing(path.parent, path.name, [path.name], path.name if given else None, runs) as staging,
        atomic(staging / path.name) as draft,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
    ):
        run = world
        if isinstance(run, World):
            run = record_run(run, scratch, frames, seconds, every=max(int(step / run.dt / 2), 1))
        run._still()  # raises if it has none  # noqa: SLF001
        times = run._stills.times  # noqa: SLF001
        count = int((times[-1] - times[0]) / step + 1e-6) + 1
        if count > (most := MOST_GIF_PICTURES if write is _write_gif else 1_000_000):
            raise ValueError(
                f"{path} would have {count:,} pictures, over the limit of {most:,}; raise speed, or use MP4"
            )
        chosen: Iterable[int] = (
            np.interp(times[0] + step * np.arange(count), times, np.arange(len(times))).round().astype(int)
        )
        if progress:
            from rich.console import Console
            from rich.progress import track

            chosen = track(chosen, "Drawing", console=Console(stderr=True))
        write(draft, _pictures(run, chosen, **view), fps)
    return path


def _pictures(
    run: Run, chosen: Iterable[int], color: str, limits: tuple[float, float] | None, elevation: float, azimuth: float
) -> Iterator[Pixels]:
    stills = run._stills  # noqa: SLF001
    samples = [stills[index] for index in np.unique(np.linspace(0, len(stills) - 1, _SAMPLES).astype(int))]
    extent, scale = extent_of(samples), colour_scale(samples, color, limits)
    if len(extent):  # what falls away for ever would shrink all else to a dot
        start = extent_of(samples[:1])
        reach = 1.5 * np.ptp(start, axis=0).max() if len(start) else np.inf
        extent = (
            np.clip(extent, start.min(axis=0, initial=np.inf) - reach, start.max(axis=0, initial=-np.inf) + reach)
            if len(start)
            else extent
        )
        extent = np.array([extent.min(axis=0), extent.max(axis=0)])
    column = usual_column([run])
    figure = Figure(SIZE, DPI, layout="constrained")
    canvas: Any = FigureCanvasAgg(figure)
    space: Any = figure.add_subplot(1, 5, (1, 3), projection="3d")
    set_stage(space, extent, samples[0], color, scale, elevation, azimuth)
    cursor = strain_history(run, column=column, ax=figure.add_subplot(1, 5, (4, 5))).axvline(
        stills.times[0], color="0.2", lw=1
    )
    clock = space.text2D(0.0, 0.97, "", transform=space.transAxes)
    cursor.set_animated(True)
    canvas.draw()
    backdrop = canvas.copy_from_bbox(figure.bbox)
    for index in chosen:
        still = stills[index]
        draw_still(space, still, extent, color, scale)
        cursor.set_xdata([still.time] * 2)
        clock.set_text(f"{still.time:.2f} s")
        canvas.restore_region(backdrop)
        for collection in sorted(space.collections, key=lambda artist: artist.get_zorder()):
            collection.do_3d_projection()
            figure.draw_artist(collection)
            collection.remove()
        figure.draw_artist(cursor)
        figure.draw_artist(clock)
        yield np.array(canvas.buffer_rgba())[:, :, :3].copy()


def _writer_for(path: Path) -> Callable[[Path, Iterator[Pixels], float], None]:
    if path.suffix.lower() not in (".gif", ".mp4"):
        raise ValueError(f"{path}: a film's name must end in .gif or .mp4")
    if path.suffix.lower() == ".gif":
        return _write_gif
    require("imageio_ffmpeg", "film", "an MP4 film")
    return _write_mp4


def _write_gif(path: Path, pictures: Iterator[Pixels], fps: float) -> None:
    images = [Image.fromarray(pixels).quantize(method=Image.Quantize.FASTOCTREE) for pixels in pictures]
    # A GIF counts in hundredths of a second. Rounding each picture's start, and not its length, keeps the speed.
    lengths = 10 * np.diff(np.round(np.arange(len(images) + 1) * 100 / fps).astype(int))  # ms
    images[0].save(path, save_all=True, append_images=images[1:], duration=lengths.tolist(), loop=0)


def _write_mp4(path: Path, pictures: Iterator[Pixels], fps: float) -> None:
    path = path.absolute()  # ffmpeg would take what comes before a colon for a protocol
    size = tuple(round(side * DPI) for side in SIZE)
    ffmpeg = require("imageio_ffmpeg", "film", "an MP4 film")
    encoder = ffmpeg.write_frames(str(path), size, fps=fps, quality=7, ffmpeg_log_level="error")
    encoder.send(None)
    count = 0
    try:
        for pixels in pictures:
            encoder.send(pixels)
            count += 1
    finally:
        encoder.close()
    try:  # ffmpeg's failure, on a full disk for one, does not reach us otherwise
        written = ffmpeg.count_frames_and_secs(str(path))[0]
    except RuntimeError:
        written = 0
    if written < count:
        raise OSError(f"ffmpeg wrote only {written} of {count} pictures")
