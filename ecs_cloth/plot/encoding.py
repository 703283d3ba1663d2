"""Pictures into files, one at a time, so that a long film takes no more memory than a short one."""

import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import GifImagePlugin, Image

from ..errors import require

Pixels = NDArray[np.uint8]  # (h, w, 3)
STILLS, FILMS = (".png", ".jpg"), (".gif", ".mp4")
_CLUSTERED = 20_000  # colours, at most
_UNCHANGED = 255  # the index of a GIF's transparent pixels


class _Palette:
    """One for the whole film, so that nothing flickers. Pillow's own mapping has six bits, which bands shading."""

    def __init__(self, samples: Iterable[Pixels]) -> None:
        from scipy.cluster.vq import kmeans2
        from scipy.spatial import KDTree

        # Each colour counts by the root of its area, or the background would take them all.
        everything = np.concatenate([_codes(own[::2, ::2]).ravel() for own in samples])
        codes, counts = np.unique(everything, return_counts=True)
        codes = codes.repeat(np.ceil(counts**0.5).astype(int))
        colours = _colours(codes[:: len(codes) // _CLUSTERED + 1])
        start = Image.fromarray(colours[None]).quantize(_UNCHANGED - 1, Image.Quantize.MAXCOVERAGE).getpalette()
        with warnings.catch_warnings(action="ignore"):  # of a cluster that is empty, which does no harm
            means = kmeans2(
                colours * 1.0, np.reshape(start or [], (-1, 3))[: _UNCHANGED - 1] * 1.0, 20, minit="matrix"
            )[0]
        self.colours = np.vstack([means.round(), (255, 255, 255)]).astype(np.uint8)
        self._tree, self._known = KDTree(self.colours), np.full(2**24, _UNCHANGED, np.uint8)

    def indices(self, pixels: Pixels) -> Any:
        codes = _codes(pixels)
        new = np.unique(codes[self._known[codes] == _UNCHANGED])
        self._known[new] = self._tree.query(_colours(new))[1]
        return self._known[codes]


def _codes(pixels: Pixels) -> Any:
    return pixels[..., 0].astype(np.int32) << 16 | pixels[..., 1].astype(np.int32) << 8 | pixels[..., 2]


def _colours(codes: Any) -> Any:
    return np.stack([codes >> 16, codes >> 8, codes], axis=1).astype(np.uint8)


def write_gif(path: Path, pictures: Iterator[Pixels], fps: float, samples: Iterable[Pixels]) -> None:
    """Its colours come from the `samples`. Each picture holds only what has changed."""
    palette, last = _Palette(samples), None
    with path.open("wb") as file:
        for number, pixels in enumerate(pictures):
            indices = palette.indices(pixels)
            image = Image.fromarray(indices if last is None else np.where(indices == last, _UNCHANGED, indices))
            image.putpalette(palette.colours.tobytes().ljust(768, b"\0"))
            if last is None:
                file.writelines(GifImagePlugin.getheader(image, info={"loop": 0, "optimize": False})[0])
            # A GIF counts in hundredths of a second. To round each start, and not each length, keeps the speed.
            length = 10 * (round((number + 1) * 100 / fps) - round(number * 100 / fps))  # ms
            clear: dict[str, Any] = {} if last is None else {"transparency": _UNCHANGED}
            file.writelines(chunks := GifImagePlugin.getdata(image, duration=length, disposal=1, **clear))
            chunks.clear()  # Pillow keeps it in a class, which only the collector would free
            last = indices
        file.write(b";")


def write_mp4(path: Path, pictures: Iterator[Pixels], fps: float, size: tuple[int, int]) -> None:
    path = path.absolute()  # ffmpeg would take what comes before a colon for a protocol
    ffmpeg = require("imageio_ffmpeg", "film", "an MP4 film")
    encoder = ffmpeg.write_frames(str(path), size, fps=fps, quality=7, macro_block_size=2, ffmpeg_log_level="error")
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
