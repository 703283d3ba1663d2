"""Films, and single pictures of them."""

import base64
import functools
import os
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from .. import checks
from ..core.files import atomic
from ..errors import require, warn
from ..io.outputs import publishing
from ..io.recorder import record_with
from ..io.run import Run
from ..io.source import Source, check_source, still_of
from ..io.still import FrameTaker, is_built_in
from ..render.camera import SIZE
from ..render.pinhole import check_size
from ..render.shot import CameraChoice, Shot, View
from ..world import World
from .encoding import FILMS, STILLS, write_gif, write_mp4
from .screen import SMALLEST, Screen

MOST_PICTURES = 1_000_000
MOST_GIF_FPS = 50  # browsers show a picture of under 20 ms for 100 ms
MOST_INLINE = 2**26  # bytes that a notebook is given to hold
PALETTE_SAMPLES = 5
_TAGS = {
    ".mp4": '<video controls autoplay loop muted style="max-width: 100%" src="data:video/mp4;base64,{}"></video>',
    **{f".{own}": f'<img src="data:image/{own.replace("jpg", "jpeg")};base64,{{}}">' for own in ("gif", "png", "jpg")},
}
if TYPE_CHECKING:
    _OwnPath = Path
else:
    _OwnPath = type(Path())  # Python 3.11 cannot subclass `Path` itself


class FilmPath(_OwnPath):
    """A path that plays in a notebook."""

    def _repr_html_(self) -> str | None:
        if self.suffix.lower() not in _TAGS or not self.is_file():
            return None
        if self.stat().st_size > MOST_INLINE:
            return f"This film is over {MOST_INLINE >> 20} MB, which is too much for a notebook; open its file."
        return _TAGS[self.suffix.lower()].format(base64.b64encode(self.read_bytes()).decode())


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
    elevation: float | None = None,
    azimuth: float | None = None,
    progress: bool = False,
    camera: CameraChoice = None,
    size: tuple[int, int] | None = None,
    plot: bool = True,
    frame: int | None = None,
) -> Path:
    """Write a `.gif` or an `.mp4` of a run, or of a world as it is stepped for `frames` or `seconds`.

    A `.png` or a `.jpg` is one still: of the end, or of a run's `frame`. `speed` is simulated time over the film's.
    `camera` is a `Camera`, the name of one in the scene, or a function of time that gives one; by default the scene's
    first, or else a view of the whole action. `size` is in pixels, with the `plot`. The rest is as for `scene`.
    """
    film = Film(Path(path).expanduser(), View(color, limits, camera, elevation, azimuth), size, plot, fps, speed, frame)
    return film.write(world, given=True, progress=progress, frames=frames, seconds=seconds)


class Film:
    """Its settings are checked before any world is stepped."""

    def __init__(
        self, path: Path, view: View, size: Any, plot: bool, fps: float, speed: float, frame: int | None
    ) -> None:
        self._path, self._view, self._frame, self._plot = path, view, frame, checks.flag("plot", plot)
        self._suffix, self._fps = path.suffix.lower(), checks.positive("fps", fps)
        if self._suffix not in FILMS + STILLS:
            raise ValueError(f"{path}: a film's name must end in .gif or .mp4, and a still's in .png or .jpg")
        if self._suffix in FILMS and frame is not None:
            raise ValueError(f"{path}: one frame is a still, whose name must end in .png or .jpg")
        if self._suffix in STILLS and (fps, speed) != (25, 1):
            raise ValueError(f"{path}: a still has no fps or speed")
        if self._suffix == ".mp4":
            require("imageio_ffmpeg", "film", "an MP4 film")
        if self._suffix == ".gif" and fps > MOST_GIF_FPS:
            limit = f"a GIF plays at most {MOST_GIF_FPS} pictures a second"
            warn(f"{limit}, so it gets that and not {fps:g}; or use MP4", UserWarning)
            self._fps = MOST_GIF_FPS
        self._step = checks.positive("speed", speed) / self._fps  # s, simulated
        self._size = None if size is None else self._fitting(size)
        view.check()
        if view.color == "style" and view.limits is not None:
            warn('limits are for a field, and do nothing with color="style"', UserWarning)

    def write(
        self, source: Source, given: bool, progress: bool, frames: int | None = None, seconds: float | None = None
    ) -> Path:
        """`given` says that the user chose the name."""
        check_source(source)
        if isinstance(source, Run) and (frames, seconds) != (None, None):
            raise TypeError("a run is filmed whole, so it takes no frames or seconds")
        if isinstance(source, World):  # what would fail after it has been stepped fails now
            Shot(source, self._view._replace(color="style"), still_of(source, self._frame))
        path, runs = self._path, [source.folder] if isinstance(source, Run) else []
        with (
            publishing(path.parent, path.name, [path.name], path.name if given else None, runs) as staging,
            atomic(staging / path.name) as draft,
            tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        ):
            if self._suffix in STILLS:
                self._write_still(source, draft, frames, seconds)
            elif isinstance(source, Run):
                self._write_film(source, draft, progress)
            else:
                every = max(int(self._step / source.dt / 2), 1)
                taker = FrameTaker(all_columns=is_built_in(self._view.color), stresses=True)
                self._write_film(record_with(taker, source, scratch, frames, seconds, every), draft, progress)
        return FilmPath(path)

    def _write_still(self, source: Source, draft: Path, frames: int | None, seconds: float | None) -> None:
        if isinstance(source, World) and (frames, seconds) != (None, None):
            if self._frame is not None:
                raise ValueError("give frame, or frames or seconds to step, but not both")
            source.run(frames, seconds)
        still = still_of(source, self._frame, self._view.color)
        shot = Shot(source, self._view, still)
        screen = Screen(source, shot, self._size_for(shot), self._plot, 2 if self._plot else None)
        Image.fromarray(screen.show(still)).save(draft, "PNG" if self._suffix == ".png" else "JPEG", quality=92)

    def _write_film(self, run: Run, draft: Path, progress: bool) -> None:
        still_of(run, None)  # raises if it has none
        stills = run._stills  # noqa: SLF001
        times = stills.times
        if (count := int((times[-1] - times[0]) / self._step + 1e-6) + 1) > MOST_PICTURES:
            raise ValueError(
                f"{self._path} would have {count:,} pictures, over the limit of {MOST_PICTURES:,}; raise speed"
            )
        indices = np.interp(times[0] + self._step * np.arange(count), times, np.arange(len(times))).round().astype(int)
        shot = Shot(run, self._view, None)
        size = self._size_for(shot)
        screen = Screen(run, shot, size, self._plot, max(2, int(np.ceil(-np.log10(self._step) - 1e-6))))
        # In slow motion one stored frame may be shown several times.
        show = functools.lru_cache(1)(lambda index: screen.show(stills[index]))
        chosen: Iterable[int] = indices
        if progress:
            from rich.console import Console
            from rich.progress import track

            chosen = track(chosen, "Drawing", console=Console(stderr=True))
        if self._suffix == ".gif":
            samples = np.unique(indices[np.linspace(0, count - 1, PALETTE_SAMPLES).astype(int)])
            write_gif(draft, map(show, chosen), self._fps, map(show, samples))
        else:
            write_mp4(draft, map(show, chosen), self._fps, size)

    def _size_for(self, shot: Shot) -> tuple[int, int]:
        if self._size is not None:
            return self._size
        width, height = shot.size or SIZE
        factor = 1 if width >= SMALLEST[0] and height >= SMALLEST[1] else -(-SIZE[1] // max(width, height))
        width, height = max(factor * width, SMALLEST[0]), max(factor * height, SMALLEST[1])
        return (width + width % 2, height + height % 2) if self._suffix == ".mp4" else (width, height)

    def _fitting(self, size: Any) -> tuple[int, int]:
        width, height = check_size("size", size)
        if width < SMALLEST[0] or height < SMALLEST[1]:
            least = "{} x {}".format(*SMALLEST)
            raise ValueError(f"size is {width} x {height} pixels, under a film's limit of {least}; use Camera.render")
        if self._suffix == ".mp4" and (width % 2 or height % 2):
            raise ValueError(f"size is {width} x {height} pixels, but an MP4's sides must be even")
        return width, height
